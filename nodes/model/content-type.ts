// The Content-Type with which a payload goes out, through any transport that has a place for one.
import { types } from "node:util";
import { charsetIn, declaredEncodingOf, markedEncodingOf, noteContentType, sentContentTypeOf } from "./labels.js";
import type { Msg } from "./message.js";
import { outputEncodingNamed } from "./output-encodings.js";
import { bytesOf } from "./payload.js";
import { SOAP, soapVersionOf } from "./soap.js";
import type { Delivery } from "./transport.js";

const XML_TYPE = /^[^;]*[/+]xml\s*(;|$)/i;

/** This has room for a licence in a comment, and for a root that declares a hundred namespaces. */
const START_LENGTH = 16_384;

function formOf(payload: unknown): "text" | "bytes" | "value" {
  if (typeof payload === "string") return "text";
  return types.isUint8Array(payload) || types.isAnyArrayBuffer(payload) ? "bytes" : "value";
}

/**
 * Gives the message the payload that a format has read from it. XML that has only been decoded keeps its Content-Type,
 * but not its charset: a node that makes bytes of the text writes UTF-8.
 */
export function setReadPayload(msg: Msg, payload: unknown): void {
  const contentType = typeof payload === "string" && payload !== msg.payload ? sentContentTypeOf(msg) : undefined;
  msg.payload = payload;
  if (contentType && XML_TYPE.test(contentType)) noteContentType(msg, withCharset(contentType, "utf-8"));
}

/** XML in UTF-16 that has no byte order mark shows its byte order in its first `<`. */
export const unicodeOf = (bytes: Buffer): string | undefined =>
  markedEncodingOf(bytes) ?? { "3c00": "utf-16le", "003c": "utf-16be" }[bytes.toString("hex", 0, 2)];

/** The beginning of text or bytes that may be XML, in which the markup is right whatever the encoding. Else it is empty. */
export function xmlStartOf(payload: unknown): string {
  const form = formOf(payload);
  // Whatever the encoding, XML starts with a space, a `<` or a byte order mark, and so with no letter or bracket.
  const first = form === "bytes" ? bytesOf(payload)[0] : undefined;
  if (form === "value" || (first !== undefined && first > 0x3c && first < 0xef)) return "";
  const startUpTo = (length: number): string => {
    if (typeof payload === "string") return payload.slice(0, length).trimStart();
    const bytes = bytesOf(payload).subarray(0, length);
    const unicode = unicodeOf(bytes);
    return (unicode ? new TextDecoder(unicode).decode(bytes) : bytes.toString("latin1")).trimStart();
  };
  return startUpTo(256).startsWith("<") ? startUpTo(START_LENGTH) : "";
}

/** The charset that bytes give themselves, by a byte order mark or as XML. */
function ownCharsetOf(bytes: Buffer): string | undefined {
  const marked = markedEncodingOf(bytes);
  const named = marked ? marked.replace(/[lb]e$/, "") : (unicodeOf(bytes) ?? declaredEncodingOf(bytes));
  return named && /^[\w.:-]+$/.test(named) ? named.toLowerCase() : undefined;
}

/** A payload that an operator has corrected is still of the type that it came with, though perhaps in another charset. */
export function noteAfterEdit(edited: Msg, contentType: string | undefined): void {
  const charset = formOf(edited.payload) === "bytes" ? ownCharsetOf(bytesOf(edited.payload)) : undefined;
  noteContentType(edited, contentType && charset ? withCharset(contentType, charset) : contentType);
}

/** A Content-Type from elsewhere says what the text is, but only `charset` says how it is written. */
export function withCharset(contentType: string, charset: string): string {
  const given = charsetIn(contentType);
  if (given === undefined) return charset === "utf-8" ? contentType : `${contentType}; charset=${charset}`;
  if (outputEncodingNamed(given)?.charset === charset) return contentType;
  return contentType.replace(/(;\s*charset="?)[\w.:-]+/i, `$1${charset}`);
}

/**
 * The Content-Type of a payload, whose text is written in `charset`. An unchanged one keeps its sender's, unless it is a
 * SOAP envelope that a service would refuse for that. One with a `type` must still look like XML, since a transform may
 * have changed it.
 */
export function mediaTypeOf(
  { payload, type, csv, contentType }: Pick<Delivery, "payload" | "type" | "csv" | "contentType">,
  charset = "utf-8",
): string {
  const form = formOf(payload);
  if (csv) return `text/csv; charset=${form === "text" ? charset : outputEncodingNamed(csv.encoding)?.charset}`;
  const start = xmlStartOf(payload);
  const version = soapVersionOf(start);
  if (version && !contentType?.toLowerCase().startsWith(SOAP[version].mediaType)) {
    const written = form === "text" ? charset : (charsetIn(contentType) ?? ownCharsetOf(bytesOf(payload)) ?? "utf-8");
    return `${SOAP[version].mediaType}; charset=${written}`;
  }
  if (contentType) return form === "bytes" ? contentType : withCharset(contentType, charset);
  if (form === "value") return withCharset("application/json", charset);
  const isXml = start.startsWith(type ? "<" : "<?xml");
  if (form === "text") return `${isXml ? "application/xml" : "text/plain"}; charset=${charset}`;
  return isXml ? "application/xml" : "application/octet-stream";
}
