import { hash } from "node:crypto";
import { FaultError } from "../../model/failure.js";
import { bodyDigestOf } from "../../model/labels.js";
import { isRecord, MIB, type Msg } from "../../model/message.js";
import { encode, OverLimitError, UnstorableError } from "../../store/codec.js";
import type { Operation } from "../../store/operations.js";

/** The property that ties a message on the wires to its run. */
export const RUN_TOKEN = "_esbRun";

const SECRET_HEADERS = new Set(["authorization", "proxy-authorization", "cookie", "x-api-key"]);

export class TooLargeError extends FaultError {
  /** `bytes` is absent if encoding was given up at the limit, so that the size is not known. */
  constructor(bytes: number | undefined, maxBytes: number) {
    const size = (bytes: number): string => `${Number((bytes / MIB).toPrecision(3))} MiB`;
    const description = `The message is ${bytes === undefined ? "" : `${size(bytes)}, `}over the broker's maxMessageSize of ${size(maxBytes)}.`;
    super({ reason: "flow-error", description, final: true });
  }
}

/** A live request holds a socket and the sender's credentials. Only what describes it is stored. */
function reduceRequest(req: unknown): unknown {
  if (!isRecord(req) || !isRecord(req.headers)) return req;
  const headers: Record<string, unknown> = {};
  for (const name of Object.keys(req.headers))
    if (!SECRET_HEADERS.has(name.toLowerCase())) headers[name] = req.headers[name];
  const { method, originalUrl, url, params, query, files } = req;
  const reduced = { method, url: originalUrl ?? url, params, query, headers, files };
  const bodyDigest = bodyDigestOf(req);
  return bodyDigest === undefined ? reduced : { ...reduced, bodyDigest };
}

/** @throws FaultError that gives the path of what cannot be stored */
export function encodeStorable(value: unknown, maxBytes?: number): Uint8Array {
  try {
    return encode(value, maxBytes);
  } catch (error) {
    if (error instanceof OverLimitError && error.limit === maxBytes) throw new TooLargeError(undefined, maxBytes);
    if (!(error instanceof UnstorableError)) throw error;
    const description = `The message cannot be stored: ${error.message}. Remove or convert that property first.`;
    throw new FaultError({ reason: "flow-error", description, final: true });
  }
}

/** A stored body, and the members that it was decoded to. */
export interface DecodedBody {
  bytes: Uint8Array;
  members: Msg;
}

/** A longer text would be kept in memory to the end of its run, even if the flow has replaced it. */
const LARGEST_REMEMBERED = 64 * 1024;

/** Remembers a message that has just been decoded, unless it holds an object, which a flow could change in place. */
export function rememberBody(bytes: Uint8Array, msg: Msg): DecodedBody | undefined {
  if (bytes.length > LARGEST_REMEMBERED) return undefined;
  for (const key in msg) if (typeof msg[key] === "object" && msg[key] !== null) return undefined;
  return { bytes, members: { ...msg } };
}

function hasSameMembers(msg: Msg, members: Msg): boolean {
  const [keys, before] = [Object.keys(msg), Object.keys(members)];
  return (
    keys.length === before.length && keys.every((key, at) => key === before[at] && Object.is(msg[key], members[key]))
  );
}

/**
 * A snapshot of a message, without what belongs to one run or one connection. One that is still as its `source` was is
 * not encoded again.
 * @throws FaultError
 */
export function encodeBody(msg: Msg, maxBytes: number, source?: DecodedBody): Uint8Array {
  const { payload } = msg;
  const leastSize = typeof payload === "string" || Buffer.isBuffer(payload) ? payload.length : 0;
  if (leastSize > maxBytes) throw new TooLargeError(leastSize, maxBytes);

  const kept: Msg = {};
  for (const key of Object.keys(msg)) {
    if (key === "req") kept.req = reduceRequest(msg.req);
    else if (key !== "_msgid" && key !== "esb" && key !== "res" && key !== RUN_TOKEN) kept[key] = msg[key];
  }
  const body = source && hasSameMembers(kept, source.members) ? source.bytes : encodeStorable(kept, maxBytes);
  if (body.length > maxBytes) throw new TooLargeError(body.length, maxBytes);
  return body;
}

/** For a message that has been decoded from its stored body. */
export const payloadDigestOf = ({ payload }: Msg): string => hash("sha256", encode(payload), "base64");

/** The size of all the bodies that these operations insert. */
export function bodyBytesIn(operations: Operation[]): number {
  let bytes = 0;
  for (const each of operations) if (each.op === "insert") bytes += each.body.length;
  return bytes;
}
