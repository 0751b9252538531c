// What brokers say to each other, as docs/protocol.md describes it, and the checks on what comes in.
import type { DialogError, Ending } from "../../model/dialog.js";
import { isRecord, type Properties } from "../../model/message.js";
import type { Lineage } from "../message/meta.js";
import type { Role } from "./side.js";

/** One message on its way. */
export interface Parcel extends Lineage {
  id: string;
  trace: string;
  type?: string;
  properties: Properties;
  context?: Record<string, unknown>;
  body: Buffer;
}

export interface DialogHeader {
  sender: Role;
  fromService: string;
  contract: string;
  /** The number of the first parcel. */
  first: number;
  /** The target may not know the dialog yet. */
  opens: boolean;
  /** Milliseconds, since two brokers' clocks need not agree. */
  lifeLeft?: number;
  /** The sender's side ends after these parcels. */
  ending?: Ending;
}

/** The next messages of one dialog or, without `dialog`, of one lane of a send port. */
export interface Envelope {
  id: string;
  service: string;
  instance?: string;
  /** The instances that it has left, its origin first. */
  via: string[];
  /** The instances that a reply has still to be handed to. */
  path?: string[];
  parcels: Parcel[];
  dialog?: DialogHeader;
  /** The parcels are to arrive as one message, with an array of their payloads. */
  batch?: boolean;
}

/** The first `count` parcels are stored. The rest never will be: because of `error`, or else because that side has ended. */
export interface Stored {
  is: "stored";
  instance: string;
  count: number;
  error?: DialogError;
}

/** No acknowledgement: the sender keeps the messages. */
export interface Kept {
  is: "kept";
  why: string;
}

export type Verdict = Stored | Kept;

export type Request = { is: "deliver"; envelopes: Envelope[] } | { is: "principal" } | { is: "wake" };

export const kept = (why: string): Kept => ({ is: "kept", why });

type Test = (value: unknown) => boolean;

const text: Test = (value) => typeof value === "string";
const name: Test = (value) => typeof value === "string" && value.isWellFormed() && !value.includes("\0");
const uuid: Test = (value) => typeof value === "string" && /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/.test(value);
const flag: Test = (value) => typeof value === "boolean";
const count: Test = (value) => Number.isSafeInteger(value) && (value as number) >= 0;
const among =
  (...options: unknown[]): Test =>
  (value) =>
    options.includes(value);
const maybe =
  (test: Test): Test =>
  (value) =>
    value === undefined || test(value);
const listOf =
  (test: Test): Test =>
  (value) =>
    Array.isArray(value) && value.every(test);

function shape(members: Record<string, Test>): Test {
  const tests = Object.entries(members);
  return (value) => isRecord(value) && tests.every(([key, test]) => test(value[key]));
}

const error = maybe(shape({ code: Number.isSafeInteger, description: text }));

const parcel = shape({
  id: uuid,
  trace: uuid,
  type: maybe(text),
  properties: isRecord,
  context: maybe(isRecord),
  body: Buffer.isBuffer,
  hops: count,
  party: maybe(text),
  level: among(undefined, "dead-letter", "error"),
  failedAt: maybe(text),
  sealedFor: maybe(text),
  fromNotice: maybe(flag),
});

const dialog = shape({
  sender: among("initiator", "target"),
  fromService: name,
  contract: name,
  first: (value) => count(value) && value !== 0,
  opens: flag,
  lifeLeft: maybe(count),
  ending: maybe(shape({ error })),
});

const envelope = shape({
  id: uuid,
  service: name,
  instance: maybe(name),
  via: (value) => listOf(name)(value) && (value as unknown[]).length > 0,
  path: maybe(listOf(name)),
  parcels: listOf(parcel),
  dialog: maybe(dialog),
  batch: maybe(flag),
});

const requests = [
  shape({ is: among("deliver"), envelopes: listOf(envelope) }),
  shape({ is: among("principal", "wake") }),
];
const verdicts = [
  shape({ is: among("stored"), instance: name, count, error }),
  shape({ is: among("kept"), why: text }),
];

export const isRequest = (value: unknown): value is Request => requests.some((test) => test(value));

export function isVerdictOn({ parcels }: Envelope, value: unknown): value is Verdict {
  if (!verdicts.some((test) => test(value))) return false;
  const verdict = value as Verdict;
  return verdict.is === "kept" || verdict.count <= parcels.length;
}
