// A payload as text for an operator, and the edited text as a payload of the same kind.
import { types } from "node:util";
import { withLineEndsOf } from "../model/line-ends.js";
import type { Msg } from "../model/message.js";
import { bytesOf } from "../model/payload.js";
import { openJson } from "../pipeline/formats/json/reader.js";
import { xmlText } from "../pipeline/formats/xml/parse.js";
import { decode, looksLikeXml } from "../pipeline/text.js";
import type { Content } from "./answers.js";
import { restoreTypes } from "./restore-types.js";
import { HttpError } from "./route.js";
import { bytesLike, holdsLines, textIn, type Reading } from "./stored-text.js";

/** A body of up to these sizes still fits, once edited, into the 5 MB of JSON that Node-RED takes. */
const LONGEST_TEXT = 1_000_000;
const LONGEST_BINARY = 65_536;

export function kindOf(payload: unknown): Content["kind"] {
  if (types.isUint8Array(payload)) return "bytes";
  return typeof payload === "string" || payload === undefined ? "text" : "value";
}

function layoutOf(text: string): Content["format"] {
  // JSON Lines, or a log, has a second value at the start of a line.
  if (/^\s*[[{]/.test(text.slice(0, 1000))) return /^[^\n]*[}\]]\r?\n[[{]/.test(text) ? "text" : "json";
  return looksLikeXml(text) ? "xml" : "text";
}

export function contentOf(msg: Msg, reading: Reading): Content {
  const bytes = bytesOf(msg.payload);
  const size = bytes.length;
  const kind = kindOf(msg.payload);
  const read = kind === "bytes" ? textIn(msg, reading, bytes) : { text: bytes.toString() };
  if (!read)
    return { kind, format: "hex", size, text: bytes.toString("hex", 0, LONGEST_BINARY), cut: size > LONGEST_BINARY };
  const { text } = read;
  const format = kind === "value" ? "json" : holdsLines(msg, reading) ? "text" : layoutOf(text);
  return { kind, format, size, ...read, text: text.slice(0, LONGEST_TEXT), cut: text.length > LONGEST_TEXT };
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

/** `text` is what `contentOf` gave, edited. @throws HttpError or FaultError */
export async function payloadFromText(msg: Msg, reading: Reading, text: string): Promise<unknown> {
  const { kind, format, cut, text: original } = contentOf(msg, reading);
  if (cut) throw new HttpError(409, "This body is shown cut short, so it cannot be edited as text. Send a whole file.");
  if (kind === "value") return valueOf(text, msg.payload);
  if (format === "hex") return fromHex(text);
  const edited = withLineEndsOf(original, text);
  if (kind === "bytes") return bytesLike(msg, reading, bytesOf(msg.payload), edited);
  // A code editor drops the byte order mark that text may start with.
  return original.startsWith("\uFEFF") ? edited.replace(/^\uFEFF?/, "\uFEFF") : edited;
}

/** `file` is the downloaded body, edited. @throws FaultError if it is not the text or JSON that the original was */
export async function payloadFromFile({ payload }: Msg, { readsLines }: Reading, file: Buffer): Promise<unknown> {
  const kind = kindOf(payload);
  if (kind !== "text") return kind === "bytes" ? file : valueOf(file, payload);
  return !readsLines && looksLikeXml(file) ? xmlText(file) : decode(file, {}, "Save it as UTF-8.");
}
