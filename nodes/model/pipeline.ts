import type { Fault } from "./failure.js";
import type { Msg, Properties, PropertyValue } from "./message.js";

/** One business document, as the flow will see it. */
export interface Document {
  payload: unknown;
  type?: string;
  /** Only what the port's `promote` list gave. */
  properties: Properties;
}

/**
 * What an envelope gave its documents, by the name of the property. Each document keeps this, since the envelope is gone
 * when an operator resumes or edits it. `rank` counts the promotions of that name that come before the one that gave it.
 */
export type EnvelopeValues = Record<string, { value: PropertyValue; rank: number }>;

export const envelopeProperties = (values: EnvelopeValues): Properties =>
  Object.fromEntries(Object.entries(values).map(([name, { value }]) => [name, value]));

/** A document cut from an interchange. One with a `fault` did not pass validation or promotion. */
export interface Part extends Document {
  fault?: Fault;
  /** With a `fault`: where it stands in its interchange, such as "Document 3". */
  place?: string;
  envelope?: EnvelopeValues;
}

/**
 * A receive port's stages: decrypt, parse, split, validate, promote. Bad input is thrown as a FaultError.
 * No method changes the message that it is given.
 */
/** A document's promoted values or, if it cannot be parsed, the numbers in its text. */
export type Scanned = Properties | string[];

export interface Pipeline {
  /** Every stage, for a port that does not split. It answers without a promise when no stage has to wait. */
  read(msg: Msg): Document | Promise<Document>;
  /**
   * Every stage, for a port that splits: the parts in document order, a chunk at a time. Unless the port is
   * `recoverable`, a bad part is thrown, possibly after earlier chunks.
   */
  split(msg: Msg): AsyncIterable<Part[]>;
  /** Validates and promotes a payload that `split` gave earlier, with its `envelope`. A fault names its `place`. */
  readPart(msg: Msg, origin?: Pick<Part, "place" | "envelope">): Promise<Document>;
  /**
   * What can be promoted from each of a message's documents, valid or not, a chunk at a time. With `origin` the message is a
   * part, as for `readPart`. It throws only for what cannot be decrypted, parsed or split.
   */
  scan(msg: Msg, origin?: Pick<Part, "place" | "envelope">): AsyncIterable<Scanned[]>;
  /** Whether it promotes this property from the document alone, and not from its envelope or the rest of `msg`. */
  isFromDocument(property: string, msg: Msg): boolean;
  /** The fingerprint of the decryption key, if there is one. */
  readonly keyId?: string;
  /** The code page that the port's flat-file schemas name. */
  readonly codePage?: string;
  close(): Promise<void>;
}

/** The party whose good signature a message has, or why it has none: `unauthorized`, or `decrypt` if it cannot be opened. */
export type Verdict = { party: string; fault?: undefined } | { party?: undefined; fault: Fault };

/** A receive port's `signerKeys`. */
export interface Signers {
  /** Judges signatures and keys as of `date`, in epoch milliseconds. */
  verify(msg: Msg, date: number): Promise<Verdict>;
  close(): void;
}
