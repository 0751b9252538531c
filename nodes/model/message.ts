import type { Failure } from "./failure.js";

export type PropertyValue = string | number | boolean | Date;
export type Properties = Record<string, PropertyValue>;

/** The properties that the bus promotes itself, besides those of an error message. */
export const BUS_PROPERTIES = [
  "ReceivePortName",
  "ReceiveLocationName",
  "MessageType",
  "InboundTransportLocation",
  "SourceFileName",
  "FormField",
  "Party",
];

/** Routes trust such a property, so a sender cannot set it. */
export const isBusProperty = (name: string): boolean =>
  BUS_PROPERTIES.includes(name) || name.startsWith("ErrorReport.") || name === "__proto__";

export type SystemMessage = "Error" | "EndDialog" | "DialogTimer";

/** `msg.esb.dialog`: one side of a dialog. */
export interface DialogRef {
  handle: string;
  id: string;
  group: string;
  service: string;
  farService: string;
  contract: string;
  system?: SystemMessage;
}

/** `msg.esb.group`: the group of an aggregator that a message came of. */
export interface GroupSummary {
  key: unknown;
  size: number;
  /** The names of the parts, or the numbers of the documents, that did not come. */
  missing: (string | number)[];
}

/** `msg.esb`: what a flow can see of a stored message. */
export interface Esb {
  id: string;
  trace: string;
  port: string;
  attempt: number;
  type?: string;
  properties: Properties;
  context: Record<string, unknown>;
  party?: string;
  failure?: Failure;
  outcome?: "ack" | "nack";
  dialog?: DialogRef;
  group?: GroupSummary;
}

/** A Node-RED message. Any node may have changed or removed `esb`. */
export interface Msg {
  _msgid?: string;
  payload?: unknown;
  esb?: Partial<Esb>;
  [property: string]: unknown;
}

/** A destination's answer. */
export interface Reply {
  statusCode?: number;
  contentType?: string;
  payload: unknown;
  /** The destination has not done what was asked. The adapter that read the reply decides that. */
  declines?: true;
  /** Where the payload is bytes that we have written: their charset, and their note if they are a table. */
  written?: { charset: string; csv?: object };
}

/** What a two-way caller gets from a destination that has nothing to say, such as a folder. */
export const NO_CONTENT: Reply = { statusCode: 204, payload: "" };

export const MIB = 1024 * 1024;

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export const isPlainObject = (value: unknown): value is Record<string, unknown> =>
  isRecord(value) && Object.getPrototypeOf(value) === Object.prototype;

/** The value if it is a record, and otherwise an empty one. */
export const recordIn = (value: unknown): Record<string, unknown> => (isRecord(value) ? value : {});

/** A header of the HTTP request that brought the message. `name` is in lower case. */
export function requestHeader({ req }: Msg, name: string): string | undefined {
  const value = isRecord(req) && isRecord(req.headers) ? req.headers[name] : undefined;
  return typeof value === "string" ? value : undefined;
}
