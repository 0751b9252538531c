import type { Msg } from "../model/message.js";

/** Node-RED gives an expression that says `msg` the input `{ msg: input }`. With `variables`, the input stays as it is. */
export type Evaluate = (input: unknown, variables?: Record<string, unknown>) => Promise<unknown>;

/** What a pipeline needs from the program around it. */
export interface PipelineHost {
  /** Node-RED's user folder, from which the paths of schemas and maps start. */
  userDir: string;
  /** The size limit for a decrypted message. */
  maxBytes: number;
  decryptionKey?: string;
  passphrase?: string;
  /** Messages may be signed, so their content has to be taken out of them. */
  signed?: boolean;
  /** Compiles an expression, and gives it with its syntax tree. It throws if `source` is not JSONata. */
  jsonata(source: string): Evaluate & { tree: unknown };
  /** The value at a path such as `payload.id`, or undefined. It throws if `path` is not a property path. */
  property(msg: Msg, path: string): unknown;
}
