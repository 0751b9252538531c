import type { TextDecoder } from "node:util";

/** Some releases of Node take a short cut for windows-1252 that garbles the euro sign, except when streaming. */
export const decodeWith = (decoder: TextDecoder, bytes: Uint8Array): string =>
  decoder.decode(bytes, { stream: decoder.encoding === "windows-1252" });
