// How values travel to PostgreSQL and back.
import { createHash } from "node:crypto";

const NUL = "\u0000";
const MARK = "\u0001";

/** PostgreSQL's text cannot hold NUL. This spelling keeps the order of texts. */
export function toText(text: string): string {
  return text
    .replaceAll(MARK, `${MARK}\u0002`)
    .replaceAll(NUL, MARK + MARK)
    .toWellFormed();
}

export function fromText(text: string): string {
  return text.replaceAll(MARK + MARK, NUL).replaceAll(`${MARK}\u0002`, MARK);
}

export const toOptionalText = (text: string | null | undefined): string | null => (text == null ? null : toText(text));
export const fromOptionalText = (text: string | null): string | null => (text === null ? null : fromText(text));

/** An index takes short texts only, so a long term is stored as its digest, after a mark that `toText` never gives. */
export function toTerm(term: string): string {
  return term.length <= 200 ? toText(term) : `${MARK}#${createHash("sha256").update(term).digest("base64")}`;
}

const BYTEA_OID = 17;

/** A bytea[] in binary form. As text it would be twice the size and be parsed, which adds a fifth to the store's work. */
export function byteaArray(items: (Uint8Array | undefined)[]): Buffer {
  const array = Buffer.allocUnsafe(items.reduce((size, item) => size + 4 + (item?.length ?? 0), 20));
  let at = 0;
  const [dimensions, hasNulls, firstIndex] = [1, 1, 1];
  for (const word of [dimensions, hasNulls, BYTEA_OID, items.length, firstIndex]) at = array.writeInt32BE(word, at);
  for (const item of items) {
    at = array.writeInt32BE(item?.length ?? -1, at);
    if (item) array.set(item, at);
    at += item?.length ?? 0;
  }
  return array;
}

/** Bytes are read as base64, since the largest body in hex would be too long for a string. */
export const fromBase64 = (text: string): Buffer => Buffer.from(text, "base64");

/** Times travel in JSON, which has no infinity. */
export const toTime = (time: number): number => Math.min(Math.max(time, 0), Number.MAX_SAFE_INTEGER);
