// A payload as a send port writes it, in the port's encoding.
import { types } from "node:util";
import type { Csv } from "./csv-payload.js";
import { encode } from "./encode.js";
import { outputEncodingNamed, type OutputEncoding } from "./output-encodings.js";
import { bytesOf, jsonOf } from "./payload.js";
import { declaring } from "./xml-declaration.js";

export interface Body {
  bytes: Buffer;
  /** Nothing is known of the encoding of bytes that are only passed on. */
  encoding?: OutputEncoding;
  csv?: Csv;
}

const AT_PORT = { reason: "transport" } as const;

function encodeDeclared(text: string, name: string, charset: string): Buffer {
  const declared = declaring(text, charset);
  try {
    return encode(declared, name, AT_PORT);
  } catch (error) {
    // A new declaration moves the columns of the first line, and the failure must give those of the stored text.
    if (declared !== text) encode(text, name, AT_PORT);
    throw error;
  }
}

/** Bytes stay as they are, and anything but text becomes JSON. @throws FaultError, final */
export function bodyOf({ payload, csv }: { payload: unknown; csv?: Csv }, name: string): Body {
  if (payload === undefined || types.isUint8Array(payload) || types.isAnyArrayBuffer(payload)) {
    return { bytes: bytesOf(payload), encoding: csv && outputEncodingNamed(csv.encoding), csv };
  }
  const encoding = outputEncodingNamed(name);
  const text = typeof payload === "string" ? payload : jsonOf(payload);
  const bytes = csv || !encoding ? encode(text, name, AT_PORT) : encodeDeclared(text, name, encoding.charset);
  return { bytes, encoding, csv };
}
