import type { Csv } from "./csv-payload.js";
import type { Fault } from "./failure.js";
import type { Properties, Reply } from "./message.js";

/** What a send port asks a transport to deliver. A batch has an array payload, unless it is of CSV tables and so one table. */
export interface Delivery {
  /** The same on every attempt. */
  id: string;
  payload: unknown;
  type?: string;
  /** The Content-Type that the payload came with, if it is unchanged. `mediaTypeOf` gives the one to send. */
  contentType?: string;
  /** The `SOAPAction` of the request that brought such a payload. */
  soapAction?: string;
  /** The payload is a table that `object-to-csv` has written. */
  csv?: Csv;
  /** Its `msg.topic`, which may be anything. A batch has one only if all its members agree. */
  topic?: unknown;
  /** What fills templates and macros. For an error message they include those of the message that failed. */
  properties: Properties;
  /** What is true of the delivery itself: not of the message that an error message is about, or of some of a batch. */
  ownProperties?: Properties;
  party?: string;
  /** When the port stored it, in epoch milliseconds: the same on every attempt. */
  createdAt: number;
  /** An earlier attempt may have got through: it failed, was abandoned, or ended in a crash. */
  repeated: boolean;
}

/** No fault means delivered. A refusal can have both: the fault, and the answer for a two-way caller. */
export interface DeliveryOutcome {
  fault?: Fault;
  reply?: Reply;
}

export interface Transport {
  /** Where messages go, without credentials or content. */
  readonly location: string;
  /** Its destinations reply to each delivery, so a success without a `reply` has lost it. */
  readonly expectsReply?: boolean;
  /** `addressOf` needs the delivery's `topic`, for which each message must be decoded. */
  readonly readsTopic?: boolean;
  /** What the port must tell its user that it cannot know of a delivery. The `kind` is a key of the status texts. */
  readonly warnings?: { kind: "mqttVersion"; text: string }[];
  /** Is the same for messages that may share a batch. @throws FaultError if the message cannot be addressed */
  addressOf(delivery: Delivery): string;
  /** Never rejects. `signal` aborts at the port's timeout and when the port stops. `hasTimedOut` tells which. */
  send(delivery: Delivery, signal: AbortSignal): Promise<DeliveryOutcome>;
  close(): Promise<void>;
}

/** The reason with which a signal aborts when the time is up. It is that of `AbortSignal.timeout`. */
export const timeIsUp = (): DOMException => new DOMException("The time is up.", "TimeoutError");

export const hasTimedOut = ({ reason }: AbortSignal): boolean =>
  reason instanceof DOMException && reason.name === "TimeoutError";
