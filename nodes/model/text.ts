// Bytes as text, in an encoding that is given by its name or by the number of its code page.
import { TextDecoder } from "node:util";
import { isDosCodePage, withCodePageNamed } from "./code-pages.js";

/** Node reads these. It lacks the DOS code pages and misreads a few others, so iconv-lite, which writes them, reads the rest. */
const READ_BY_NODE = /^(utf-8|utf-16[lb]e|iso-2022-jp|x-mac-cyrillic)$/;

const iconv = (): typeof import("iconv-lite") => require("iconv-lite");

/**
 * The one name of the encoding that `label` stands for, if it can be read. Names are those of the Encoding Standard, which
 * takes ISO-8859-1 for windows-1252 as senders do. ASCII is kept apart from that, so that other bytes fail in it.
 */
export function encodingNamed(label: string): string | undefined {
  const name = withCodePageNamed(label);
  if (/^(us-)?ascii$/.test(name)) return "us-ascii";
  if (name === "utf-8-bom") return "utf-8";
  if (isDosCodePage(name)) return name;
  try {
    return new TextDecoder(name).encoding;
  } catch {
    return undefined;
  }
}

/** The text, with U+FFFD for each byte that does not fit. */
export function decodeLossy(bytes: Uint8Array, encoding: string): string {
  if (READ_BY_NODE.test(encoding)) return new TextDecoder(encoding).decode(bytes);
  const text = iconv().decode(bytes, encoding);
  if (!encoding.startsWith("windows-")) return text;
  // Windows and the Encoding Standard read an unassigned byte below 0xA0 as that control character, and iconv-lite does not.
  return text.replaceAll("\uFFFD", (unfit, at: number) => {
    const byte = bytes[at] ?? 0xff;
    return byte < 0xa0 ? String.fromCharCode(byte) : unfit;
  });
}

/** The text, or nothing if a byte does not fit. `encoding` is what `encodingNamed` gave. */
export function decodeStrict(bytes: Uint8Array, encoding: string): string | undefined {
  if (!READ_BY_NODE.test(encoding)) {
    const text = decodeLossy(bytes, encoding);
    return text.includes("\uFFFD") ? undefined : text;
  }
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    return undefined;
  }
}

// oxlint-disable-next-line no-control-regex -- EDI and HL7 use the other control characters as separators.
const BINARY = /[\0-\x08\x0E-\x19]/;

/** Whether what has been decoded is no text after all. The Ctrl-Z that ends a DOS file and a printer's Escape are text. */
export const looksBinary = (decoded: string): boolean => BINARY.test(decoded);
