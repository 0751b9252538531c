import { encode, encodingExists } from "iconv-lite";
import { decodeStrict } from "../model/text.js";
import { encodingOf, markedEncodingOf, type Labels } from "../model/labels.js";
import { HttpError } from "./route.js";

/** Writes text as `original` is written. */
export function encodeLike(original: Buffer, labels: Labels, text: string): Buffer {
  const name = encodingOf(original, labels);
  if (!name) throw new HttpError(400, "This body names an encoding that is not known. Send a whole file.");
  // `encode` would silently write a question mark for a character that the encoding lacks.
  const fits = (character: string): boolean =>
    encodingExists(name) && decodeStrict(encode(character, name), name) === character;
  const unfit = [...new Set(text)].find((character) => !fits(character));
  if (unfit === undefined) return encode(text, name, { addBOM: markedEncodingOf(original) !== undefined });
  throw new HttpError(400, `"${unfit}" cannot be saved in this body's encoding, ${name}. Send a whole file.`);
}
