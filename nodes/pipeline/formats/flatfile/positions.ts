// Positions in a positional record count UTF-16 units, as .NET does, or bytes if the schema says so.
import { encode } from "../../../model/encode.js";

/** How many bytes a character takes, by its code point. */
export type ByteWidth = (codePoint: number) => number;

const inUtf8: ByteWidth = (code) => (code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4);

export function byteWidthIn(encoding: string): ByteWidth {
  if (encoding.startsWith("utf-8")) return inUtf8;
  if (encoding.startsWith("utf-16")) return (code) => (code < 0x10000 ? 2 : 4);
  const known = new Map<number, number>();
  const measure = (code: number): number => {
    try {
      return encode(String.fromCodePoint(code), encoding).length;
    } catch {
      // A file that was saved again as Unicode may have characters that its code page lacks. Each stands for one.
      return 1;
    }
  };
  return (code) => {
    if (code < 0x80) return 1;
    const width = known.get(code) ?? measure(code);
    known.set(code, width);
    return width;
  };
}

export function bytesIn(text: string, widthOf: ByteWidth): number {
  let bytes = 0;
  for (const character of text) bytes += widthOf(character.codePointAt(0) ?? 0);
  return bytes;
}

/** Where the last whole character within `bytes` from `from` ends, and the bytes left. It is past the end if the text is too short. */
export function afterBytes(text: string, from: number, bytes: number, widthOf: ByteWidth): [end: number, left: number] {
  let [at, left] = [from, bytes];
  while (left > 0) {
    const code = text.codePointAt(at);
    if (code === undefined) return [at + left, 0];
    const width = widthOf(code);
    if (width > left) break;
    left -= width;
    at += code > 0xffff ? 2 : 1;
  }
  return [at, left];
}
