import type { Fault } from "./failure.js";
import type { Msg, Properties } from "./message.js";

/** One business document, as the flow will see it. */
export interface Document {
  payload: unknown;
  type?: string;
  /** Only what the port's `promote` list gave. */
  properties: Properties;
}

/** A document cut from an interchange. One with a `fault` did not pass validation or promotion. */
export interface Part extends Document {
  fault?: Fault;
  /** With a `fault`: where it stands in its interchange, such as "Document 3". */
  place?: string;
}

/**
 * A receive port's stages: decrypt, parse, split, validate, promote. Bad input is thrown as a FaultError.
 * No method changes the message that it is given.
 */
export interface Pipeline {
  /** Every stage, for a port that does not split. It answers without a promise when no stage has to wait. */
  read(msg: Msg): Document | Promise<Document>;
  /**
   * Every stage, for a port that splits: the parts in document order, a chunk at a time. Unless the port is
   * `recoverable`, a bad part is thrown, possibly after earlier chunks.
   */
  split(msg: Msg): AsyncIterable<Part[]>;
  /** Validates and promotes a payload that `split` gave earlier. A fault names `place`. */
  readPart(msg: Msg, place?: string): Promise<Document>;
  /** The fingerprint of the decryption key, if there is one. */
  readonly keyId?: string;
  close(): Promise<void>;
}
