import { encode, encodingExists } from "iconv-lite";
import { decodeWith } from "../model/text.js";
import { decode, markedEncodingOf } from "../pipeline/text.js";
import { HttpError } from "./route.js";

/** Writes text as `original` is written: as its byte order mark says, or else in `encoding`. */
export function encodeLike(original: Buffer, encoding: string, text: string): Buffer {
  const marked = markedEncodingOf(original);
  // Fails with the pipeline's own words if the encoding is not known.
  decode(new Uint8Array(0), marked ?? encoding, "Send a whole file.");
  const reader = new TextDecoder(marked ?? encoding, { ignoreBOM: true });
  const name = reader.encoding;
  // `encode` would silently write a question mark for a character that the encoding lacks.
  const fits = (character: string): boolean =>
    encodingExists(name) && decodeWith(reader, encode(character, name)) === character;
  const unfit = [...new Set(text)].find((character) => !fits(character));
  if (unfit === undefined) return encode(text, name, { addBOM: marked !== undefined });
  throw new HttpError(400, `"${unfit}" cannot be saved in this body's encoding, ${name}. Send a whole file.`);
}
