import { FaultError, type Reason } from "./failure.js";
import { outputEncodingNamed } from "./output-encodings.js";
import { decodeLossy, encodingNamed } from "./text.js";

const BYTE_ORDER_MARK = "\uFEFF";
const ADVICE = "Replace it, or choose an encoding that has it, such as utf-8.";

export interface EncodeOptions {
  /** Whether to start with a byte order mark, in place of what the encoding says. Later pieces of a text have none. */
  marked?: boolean;
  /** The line on which this piece of a longer text starts. */
  firstLine?: number;
  /** The reason of a failure: `transform` by default. */
  reason?: Reason;
  /** What a failure tells its reader to do about a character that the encoding lacks. */
  advice?: string;
}

/**
 * Text as bytes, in an encoding that `outputEncodingNamed` knows.
 * @throws FaultError, final, for a character that the encoding lacks
 */
export function encode(text: string, encoding: string, options: EncodeOptions = {}): Buffer {
  const { firstLine = 1, reason = "transform", advice = ADVICE } = options;
  const named = outputEncodingNamed(encoding);
  if (!named) throw new FaultError({ reason, description: `Text cannot be written as ${encoding}.`, final: true });
  const { codec } = named;
  const isUnicode = codec.startsWith("utf-");
  // A mark that the text brings is no character of it. It stays a mark wherever the encoding has one.
  const bringsMark = text.startsWith(BYTE_ORDER_MARK);
  const content = bringsMark ? text.slice(1) : text;
  const whole = isUnicode && (options.marked ?? (named.marked || bringsMark)) ? BYTE_ORDER_MARK + content : content;
  const bytes = codec === "utf-8" ? Buffer.from(whole) : iconv().encode(whole, codec);
  const readBack = isUnicode ? content.toWellFormed() : readBackFrom(bytes, codec);
  if (readBack === content) return bytes;

  const { line, column, character } = firstDifference(content, readBack);
  const place = `line ${firstLine + line - 1}, column ${column}`;
  const description = isUnicode
    ? `The text has half of a character at ${place}. An earlier node has cut it in two.`
    : `The character at ${place} cannot be written in ${codec}. ${advice}`;
  const code = character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0");
  throw new FaultError({ reason, description, detail: `"${character.toWellFormed()}" (U+${code})`, final: true });
}

export const byteOrderMarkOf = (codec: string): Buffer => encode("", codec, { marked: true });

/**
 * What a receive port would read. iconv-lite silently writes a question mark for a character that the encoding lacks,
 * and for U+FFFD a byte that has no meaning.
 */
const readBackFrom = (bytes: Buffer, codec: string): string =>
  decodeLossy(bytes, encodingNamed(codec) ?? codec).replaceAll("\uFFFD", "?");

const iconv = () => require("iconv-lite") as typeof import("iconv-lite");

function firstDifference(text: string, other: string): { line: number; column: number; character: string } {
  let [at, line, column] = [0, 1, 1];
  for (const character of text) {
    if (!other.startsWith(character, at)) return { line, column, character };
    at += character.length;
    column++;
    if (character === "\n" || (character === "\r" && text[at] !== "\n")) [line, column] = [line + 1, 1];
  }
  return { line, column, character: "" };
}
