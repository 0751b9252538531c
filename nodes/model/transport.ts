import type { Fault } from "./failure.js";
import type { Properties, Reply } from "./message.js";

/** What a send port asks a transport to deliver. A batch has an array payload. */
export interface Delivery {
  /** The same on every attempt. */
  id: string;
  payload: unknown;
  type?: string;
  properties: Properties;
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
  /** Is the same for messages that may share a batch. @throws FaultError if the message cannot be addressed */
  addressOf(delivery: Delivery): string;
  /** Never rejects. `signal` aborts at the port's timeout and when the port stops. */
  send(delivery: Delivery, signal: AbortSignal): Promise<DeliveryOutcome>;
  close(): Promise<void>;
}

const RETRIED_STATUSES = new Set([401, 408, 425, 429]);

/** What an HTTP status means for a delivery; undefined is success. */
export function faultOfStatus(status: number, retryAfter: unknown, now: number): Fault | undefined {
  if (status >= 200 && status < 300) return undefined;
  const description = `The destination answered with HTTP status ${status}.`;
  if (status < 500 && !RETRIED_STATUSES.has(status)) return { reason: "transport", description, final: true };
  const fault: Fault = { reason: "transport", description, retryAfter: secondsUntil(retryAfter, now) };
  return status === 429 || (status === 503 && fault.retryAfter) ? { ...fault, throttled: true } : fault;
}

/** `Retry-After` holds either seconds or a date. */
function secondsUntil(header: unknown, now: number): number | undefined {
  if (typeof header !== "string" && typeof header !== "number") return undefined;
  const text = String(header).trim();
  const seconds = /^\d+(\.\d+)?$/.test(text) ? Number(text) : (Date.parse(text) - now) / 1000;
  return seconds > 0 ? seconds : undefined;
}
