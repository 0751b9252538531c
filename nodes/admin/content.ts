// A payload as text for an operator, and the edited text as a payload of the same kind.
import { types } from "node:util";
import type { Broker } from "../engine/broker/broker.js";
import { ReceivePort } from "../engine/receive/receive-port.js";
import type { Msg } from "../model/message.js";
import { openJson } from "../pipeline/formats/json/reader.js";
import { bufferOf, charsetOf, decode, looksLikeXml, type Labels } from "../pipeline/text.js";
import { xmlText } from "../pipeline/formats/xml/parse.js";
import { chosenEncodingOf } from "../settings/pipeline.js";
import type { StoredMessage } from "../store/driver.js";
import { bytesOf } from "../model/payload.js";
import type { Content } from "./answers.js";
import { encodeLike } from "./encoding.js";
import { portOf } from "./query.js";
import { restoreTypes } from "./restore-types.js";
import { HttpError } from "./route.js";

/** A body of up to these sizes still fits, once edited, into the 5 MB of JSON that Node-RED takes. */
const LONGEST_TEXT = 1_000_000;
const LONGEST_BINARY = 65_536;

// oxlint-disable-next-line no-control-regex -- EDI and HL7 use the other control characters as separators.
const BINARY = /[\0-\x08\x0E-\x1A]/;

/** The encoding in which the message's port is set to read bytes, if it has such a setting. */
export function portEncodingOf(broker: Broker, message: StoredMessage): string | undefined {
  const port = portOf(broker, message.queue);
  return port instanceof ReceivePort ? chosenEncodingOf(port.settings) : undefined;
}

const labelsOf = (msg: Msg, setting: string | undefined): Labels => ({ setting, charset: charsetOf(msg) });

/** Reads bytes as the pipeline would. Gives nothing for those that are not text. */
function readText(bytes: Uint8Array, msg: Msg, portEncoding: string | undefined): string | undefined {
  try {
    const text = looksLikeXml(bytes) ? xmlText(bytes, charsetOf(msg)) : decode(bytes, labelsOf(msg, portEncoding), "");
    return BINARY.test(text) ? undefined : text;
  } catch {
    return undefined;
  }
}

export function kindOf(payload: unknown): Content["kind"] {
  if (types.isUint8Array(payload)) return "bytes";
  return typeof payload === "string" || payload === undefined ? "text" : "value";
}

export function contentOf(msg: Msg, portEncoding: string | undefined): Content {
  const { payload } = msg;
  const bytes = bytesOf(payload);
  const size = bytes.length;
  const kind = kindOf(payload);
  const text = kind === "bytes" ? readText(bytes, msg, portEncoding) : bytes.toString();
  if (text === undefined) {
    const hex = bytes.toString("hex", 0, LONGEST_BINARY);
    return { kind, format: "hex", size, text: hex, cut: size > LONGEST_BINARY };
  }
  const looksLikeJson = kind === "value" || /^\s*[[{]/.test(text.slice(0, 1000));
  const format = looksLikeJson ? "json" : looksLikeXml(text) ? "xml" : "text";
  return { kind, format, size, text: text.slice(0, LONGEST_TEXT), cut: text.length > LONGEST_TEXT };
}

/** A code editor has line ends of its own. Where the original has one kind throughout, that kind stays. */
function withLineEndsOf(original: string, text: string): string {
  const [only, other] = new Set(original.match(/\r\n?|\n/g));
  return only && !other ? text.replace(/\r\n?|\n/g, only) : text;
}

function fromHex(text: string): Buffer {
  const digits = text.replace(/\s/g, "");
  const bytes = Buffer.from(digits, "hex");
  if (bytes.length * 2 === digits.length) return bytes;
  throw new HttpError(400, `Byte ${bytes.length + 1} is not a pair of hexadecimal digits.`);
}

async function valueOf(json: string | Buffer, original: unknown): Promise<unknown> {
  const reader = await openJson();
  try {
    return restoreTypes(original, (await reader.whole({ payload: json })).payload);
  } finally {
    reader.close();
  }
}

/** The edited text, for a payload that was bytes. XML becomes UTF-8 and says so, since that can hold whatever was typed. */
export function bytesFromText(msg: Msg, portEncoding: string | undefined, text: string): Buffer {
  const original = bufferOf(msg.payload as Uint8Array);
  if (!looksLikeXml(text)) return encodeLike(original, labelsOf(msg, portEncoding), text);
  // The request that it came with may name another charset, which a byte order mark overrides.
  const mark = /^utf-?8$/i.test(charsetOf(msg) ?? "utf-8") ? "" : "\uFEFF";
  return Buffer.from(mark + xmlText(text));
}

/** `text` is what `contentOf` gave, edited. @throws HttpError, or FaultError for bad JSON */
export async function payloadFromText(msg: Msg, portEncoding: string | undefined, text: string): Promise<unknown> {
  const { kind, format, cut, text: original } = contentOf(msg, portEncoding);
  if (cut) throw new HttpError(409, "This body is shown cut short, so it cannot be edited as text. Send a whole file.");
  if (kind === "value") return valueOf(text, msg.payload);
  if (format === "hex") return fromHex(text);
  const edited = withLineEndsOf(original, text);
  return kind === "text" ? edited : bytesFromText(msg, portEncoding, edited);
}

/** `file` is the downloaded body, edited. @throws FaultError if it is not the text or JSON that the original was */
export async function payloadFromFile({ payload }: Msg, file: Buffer): Promise<unknown> {
  const kind = kindOf(payload);
  if (kind !== "text") return kind === "bytes" ? file : valueOf(file, payload);
  return looksLikeXml(file) ? xmlText(file) : decode(file, {}, "Save it as UTF-8.");
}
