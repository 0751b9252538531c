// Turns a payload into text, and says what to change where an earlier node has parsed or damaged it.
import { isAscii } from "node:buffer";
import { types } from "node:util";
import { heapIsFull, needsTooMuchMemory } from "../model/heap.js";
import { bytesLostIn, isDamagedBody, KEEP_BYTES } from "../model/http-in.js";
import { encodingOf, type Labels } from "../model/labels.js";
import { isRecord, MIB, requestHeader, type Msg } from "../model/message.js";
import { decodeLossy, decodeStrict } from "../model/text.js";
import { malformed } from "./faults.js";

/** A document that has not been parsed yet. */
export type Raw = string | Uint8Array;

export const isRaw = (payload: unknown): payload is Raw => typeof payload === "string" || types.isUint8Array(payload);

export const bufferOf = (raw: Raw): Buffer =>
  typeof raw === "string" ? Buffer.from(raw) : Buffer.from(raw.buffer, raw.byteOffset, raw.length);

/** How often `part` is in `text`. Splitting or matching would build a list, which may be many times the text. */
export function occurrences(text: string | Buffer, part: string): number {
  let count = 0;
  for (let at = text.indexOf(part); at >= 0; at = text.indexOf(part, at + part.length)) count++;
  return count;
}

/** The text, without its byte order mark. With no label it is UTF-8. `advice` ends the failure's text. */
export function decode(raw: Raw, labels: Labels, advice: string): string {
  if (typeof raw === "string") return raw.startsWith("\uFEFF") ? raw.slice(1) : raw;
  if (raw.length > MIB && heapIsFull(raw.length * (isAscii(raw) ? 1 : 2))) {
    throw needsTooMuchMemory("malformed", "The document");
  }
  const encoding = encodingOf(raw, labels);
  if (!encoding) throw malformed(`The document names an encoding that is not known. ${advice}`, JSON.stringify(labels));
  const text = decodeStrict(raw, encoding);
  if (text !== undefined) return text;
  const [fitting = ""] = decodeLossy(raw, encoding).split("\uFFFD", 1);
  throw malformed(`The document is not ${encoding} text, at line ${occurrences(fitting, "\n") + 1}. ${advice}`);
}

/** The media type alone. Failures quote it, and the rest of the header could be any text of the sender's. */
export const contentTypeOf = (msg: Msg): string | undefined =>
  /^[\w.+-]{1,40}\/[\w.+-]{1,80}/.exec(requestHeader(msg, "content-type") ?? "")?.[0].toLowerCase();

/** The failure for a payload that should be text or bytes and is not. `expected` names the format. */
export function notText(msg: Msg, expected: string): Error {
  const { payload } = msg;
  if (payload === undefined || payload === null || requestHeader(msg, "content-length") === "0") {
    return malformed(`The payload is empty, where ${expected} was expected.`);
  }
  const found = typeof payload === "object" ? "an object" : `a ${typeof payload}`;
  const contentType = contentTypeOf(msg);
  const advice = contentType
    ? `It was sent with the Content-Type ${contentType}: send it with one that fits. Or: ${KEEP_BYTES}`
    : "Give it as text or a Buffer, with no parser before it; over HTTP, with a Content-Type that fits.";
  return malformed(`The payload is ${found}, where ${expected} was expected. ${advice}`);
}

/** Whether an earlier node has read other bytes as UTF-8. */
function isDamaged(msg: Msg, text: string): boolean {
  if (text.startsWith("\uFFFD") || text[1] === "\0" || text[0] === "\0") return true;
  // A document with a type has been through this check, and is no longer the request's body.
  if (!isRecord(msg.req) || msg.esb?.type !== undefined || !isDamagedBody(msg, text)) return false;
  const lost = bytesLostIn(msg, text);
  // After a port, the flow may have made the text. Damage adds at most two bytes for each U+FFFD.
  const isOtherText = lost > 3 || lost < -2 * occurrences(text, "\uFFFD");
  return !(msg.esb && isOtherText);
}

/** The payload as text or bytes, provided that no earlier node has parsed or damaged it. */
export function rawOf(msg: Msg, expected: string): Raw {
  const { payload } = msg;
  if (!isRaw(payload)) throw notText(msg, expected);
  if (typeof payload !== "string" || !isDamaged(msg, payload)) return payload;
  const advice = isRecord(msg.req) ? KEEP_BYTES : "Have the node that reads it give a Buffer.";
  throw malformed(`An earlier node read this document as UTF-8, which it is not, and has damaged it. ${advice}`);
}

/** Whether `<` comes first, after any byte order mark and space, in any encoding. */
export function looksLikeXml(payload: unknown): payload is Raw {
  if (!isRaw(payload)) return false;
  const start = typeof payload === "string" ? payload.slice(0, 1000) : bufferOf(payload).toString("latin1", 0, 1000);
  return /^[\s\uFFFD\xEF\xBB\xBF\xFE\xFF]*</.test(start.replaceAll("\0", ""));
}
