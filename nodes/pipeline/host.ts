import type { Msg } from "../model/message.js";

export type Evaluate = (input: unknown) => Promise<unknown>;

/** What a pipeline needs from the program around it. */
export interface PipelineHost {
  /** Relative paths start here. */
  userDir: string;
  /** The most that a decrypted message may hold. */
  maxBytes: number;
  decryptionKey?: string;
  passphrase?: string;
  /** Throws if `source` is not JSONata. */
  jsonata(source: string): Evaluate;
  /** Undefined where the path leads nowhere. Throws if `path` is not a property path. */
  property(msg: Msg, path: string): unknown;
}
