import { decode } from "../pipeline/text.js";
import { HttpError } from "./route.js";

const WRITERS: Record<string, (text: string) => Buffer> = {
  "utf-8": (text) => Buffer.from(text),
  "utf-16le": (text) => Buffer.from(text, "utf16le"),
  "utf-16be": (text) => Buffer.from(text, "utf16le").swap16(),
};

/** Node reads every encoding but writes only Unicode, so a code page is written by turning its reader around. */
function writeCodePage(encoding: string, text: string): Buffer {
  const bytes = new Map<string, number>();
  for (let byte = 0; byte < 256; byte++) {
    bytes.set(new TextDecoder(encoding).decode(Uint8Array.of(byte), { stream: true }), byte);
  }
  bytes.delete("\uFFFD");
  return Buffer.from(
    Array.from(text, (character) => {
      const byte = bytes.get(character);
      if (byte !== undefined) return byte;
      throw new HttpError(
        400,
        `"${character}" cannot be saved in this body's encoding, ${encoding}. Send a whole file.`,
      );
    }),
  );
}

/** Writes text as `original` is written: as its byte order mark says, or else in `encoding`. */
export function encodeLike(original: Buffer, encoding: string, text: string): Buffer {
  for (const write of Object.values(WRITERS)) {
    const mark = write("\uFEFF");
    if (mark.equals(original.subarray(0, mark.length))) return write(`\uFEFF${text}`);
  }
  // Fails with the pipeline's own words if the encoding is not known.
  decode(new Uint8Array(0), encoding, "Send a whole file.");
  const name = new TextDecoder(encoding).encoding;
  return WRITERS[name]?.(text) ?? writeCodePage(name, text);
}
