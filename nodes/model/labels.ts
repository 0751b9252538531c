// What says which encoding a document is in, and which of those labels counts.
import { isUtf8 } from "node:buffer";
import { hash } from "node:crypto";
import { types } from "node:util";
import { isRecord, recordIn, requestHeader, type Msg } from "./message.js";
import { decodeStrict, encodingNamed } from "./text.js";

export const charsetIn = (contentType = ""): string | undefined => /;\s*charset="?([\w.:-]+)/i.exec(contentType)?.[1];

/**
 * Where a message notes the charset of bytes that we have written. A node may replace those and leave the note, so it has
 * their digest. It is not in `msg.esb`, which is stored apart from the payload.
 */
const CHARSET_NOTE = "_esbCharset";

/** Where a message notes the Content-Type that its sender gave, with the digest of the payload that it was given for. */
const CONTENT_TYPE_NOTE = "_esbContentType";

/** A media type with any parameters, in characters that every protocol's header can carry. */
const CONTENT_TYPE = /^[\w!#$&^.+-]+\/[\w!#$&^.+-]+[ \t]*(;[\t -~]*)?$/;

const digestOf = (content: Uint8Array | string): string => hash("sha1", content, "base64");

const isContent = (payload: unknown): payload is Uint8Array | string =>
  typeof payload === "string" || types.isUint8Array(payload);

/** Whether the message came by a request that names another charset than UTF-8. */
function namesOtherCharset(msg: Msg): boolean {
  const charset = charsetIn(requestHeader(msg, "content-type"));
  return charset !== undefined && encodingNamed(charset) !== "utf-8";
}

/** A source calls this with what its sender said of the payload. Anything but a media type is ignored. */
export function noteContentType(msg: Msg, contentType: unknown): void {
  if (typeof contentType !== "string" || !CONTENT_TYPE.test(contentType) || !isContent(msg.payload)) return;
  msg[CONTENT_TYPE_NOTE] = { contentType, digest: digestOf(msg.payload) };
}

/** The Content-Type that the payload came with, if it is unchanged. */
export function sentContentTypeOf({ payload, [CONTENT_TYPE_NOTE]: note }: Msg): string | undefined {
  if (!isRecord(note) || !isContent(payload) || note.digest !== digestOf(payload)) return undefined;
  return CONTENT_TYPE.test(String(note.contentType)) ? String(note.contentType) : undefined;
}

/** Gives the message a payload. `charset` is that of text which has been written as bytes. */
export function setPayload(msg: Msg, payload: unknown, charset?: string): void {
  if (charset && types.isUint8Array(payload)) msg[CHARSET_NOTE] = { charset, digest: digestOf(payload) };
  else if (msg[CHARSET_NOTE] !== undefined && payload !== msg.payload) delete msg[CHARSET_NOTE];
  msg.payload = payload;
}

/**
 * The message without its payload, and without what is noted of that. A request whose body has been replaced gets a blank
 * digest, by which that is still known of a batch's rows.
 */
export function withoutContent(msg: Msg): Msg {
  const { payload, [CHARSET_NOTE]: _charset, [CONTENT_TYPE_NOTE]: _contentType, ...rest } = msg;
  if (namesOtherCharset(msg) && (!types.isUint8Array(payload) || isReplaced(msg, payload)))
    rest.req = { ...recordIn(msg.req), bodyDigest: "" };
  return rest;
}

/** The charset in which we wrote the payload, if it is still those bytes. */
export function writtenCharsetOf({ payload, [CHARSET_NOTE]: note }: Msg): string | undefined {
  if (!isRecord(note) || !types.isUint8Array(payload)) return undefined;
  return note.digest === digestOf(payload) ? String(note.charset) : undefined;
}

/**
 * `http in` leaves no note, so a request that names another charset than UTF-8 is stored with this digest of its body.
 * It is blank for a body that came as text, since any bytes have then been made by the flow.
 */
export function bodyDigestOf(req: Record<string, unknown>): string | undefined {
  const { body, bodyDigest } = req;
  if (!isContent(body)) return typeof bodyDigest === "string" ? bodyDigest : undefined;
  if (!namesOtherCharset({ req })) return undefined;
  return typeof body === "string" ? "" : digestOf(body);
}

/** Whether the bytes are known not to be the request's, or an operator's correction of those. */
function isReplaced(msg: Msg, bytes: Uint8Array): boolean {
  if (msg[CONTENT_TYPE_NOTE] !== undefined) {
    const sent = sentContentTypeOf(msg);
    // The note of XML that a port has decoded also fits the UTF-8 of that text.
    return sent === undefined || charsetIn(sent) === "utf-8";
  }
  const digest = bodyDigestOf(recordIn(msg.req));
  if (digest !== undefined) return digest !== digestOf(bytes);
  // A batch keeps neither of those for its members, but a reply to it has a status.
  if (msg.statusCode !== undefined) return true;
  return Number(requestHeader(msg, "content-length") ?? bytes.length) !== bytes.length;
}

const EAST_ASIAN = /^(gbk|gb18030|big5|shift_jis|euc-)/;

/** A short text in these, such as a name, often passes for UTF-8 with letters of two bytes. Their own letters have three there. */
const mayBeEastAsian = (bytes: Uint8Array, encoding = ""): boolean =>
  EAST_ASIAN.test(encoding) && !bytes.some((byte) => byte >= 0xe0) && decodeStrict(bytes, encoding) !== undefined;

/**
 * The charset of a payload's bytes. The one that we wrote them in outdates the request's. Bytes that have replaced the
 * request's may be a part of those, or something else, such as a reply. So its charset counts only if they are not UTF-8.
 */
export function charsetOf(msg: Msg): string | undefined {
  const written = writtenCharsetOf(msg);
  if (written !== undefined) return written;
  const { payload } = msg;
  const charset = charsetIn(requestHeader(msg, "content-type") ?? sentContentTypeOf(msg));
  if (!charset || !types.isUint8Array(payload) || encodingNamed(charset) === "utf-8") return charset;
  if (!isReplaced(msg, payload) || encodingOf(payload, { setting: "utf-8", charset }) !== "utf-8") return charset;
  const isReply = msg.statusCode !== undefined;
  return !isReply && mayBeEastAsian(payload, encodingNamed(charset)) ? charset : undefined;
}

/** Matches an XML declaration up to its encoding, and then that encoding. */
export const DECLARED_ENCODING = /^(\s*<\?xml\s[^>]*?encoding\s*=\s*["'])([^"'>]*)/;

export const declaredEncodingOf = (bytes: Uint8Array): string | undefined =>
  DECLARED_ENCODING.exec(Buffer.from(bytes.subarray(0, 200)).toString("latin1"))?.[2];

const BYTE_ORDER_MARKS = { efbbbf: "utf-8", fffe: "utf-16le", feff: "utf-16be" };

/** The encoding that a byte order mark names. */
export function markedEncodingOf(bytes: Uint8Array): string | undefined {
  const start = Buffer.from(bytes.subarray(0, 3)).toString("hex");
  return Object.entries(BYTE_ORDER_MARKS).find(([mark]) => start.startsWith(mark))?.[1];
}

/** All that says which encoding a document is in: each a name or the number of a code page, or blank. They may disagree. */
export interface Labels {
  /** The port's `encoding`. */
  setting?: string;
  /** What the document says of itself, as in an XML declaration. */
  declared?: string;
  /** That of the Content-Type which it came with. */
  charset?: string;
  /** That of a flat-file schema. */
  codePage?: string;
}

/**
 * The encoding to read the bytes in, or nothing if the label that counts is not known. A byte order mark wins. Then comes
 * UTF-8, if a label names it and the bytes fit, since other text hardly ever does. Then comes the first other label.
 */
export function encodingOf(bytes: Uint8Array, { setting, declared, charset, codePage }: Labels): string | undefined {
  const marked = markedEncodingOf(bytes);
  if (marked) return marked;
  // A code page describes a partner's files, and not one that an editor has saved again. So the port's default counts too.
  const ofPort = setting || (codePage && "utf-8");
  const named = [ofPort, declared, charset, codePage].flatMap((label) => (label ? [encodingNamed(label)] : []));
  const others = named.filter((name) => name !== "utf-8");
  if (others.length === 0) return "utf-8";
  const [other] = others;
  // Latin letters in UTF-16 would pass for UTF-8, with a NUL beside each. So would ISO-2022-JP, with its Escapes.
  const isLookalike = other?.startsWith("utf-16") ? bytes.includes(0) : other === "iso-2022-jp" && bytes.includes(0x1b);
  return named.includes("utf-8") && !isLookalike && isUtf8(bytes) ? "utf-8" : other;
}
