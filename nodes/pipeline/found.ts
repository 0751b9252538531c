import type { Fault } from "../model/failure.js";
import type { Msg } from "../model/message.js";

/** A document that has been parsed and validated, before its values are promoted. */
export interface Found {
  payload: unknown;
  type?: string;
  /** For XML: what each XPath promotion selected, by its place in the `promote` list. */
  selected?: unknown[];
  /** For XML: the document as an object, where one was asked for. */
  object?: unknown;
  /** Where a part stands in its interchange, such as "Document 3" or "Line 4". */
  place?: string;
  fault?: Fault;
}

/** The stages that depend on the format. `whole` and `part` throw a document's fault; `parts` gives it. */
export interface Reader {
  whole(msg: Msg): Promise<Found>;
  parts(msg: Msg): AsyncIterable<Found[]>;
  part(msg: Msg): Promise<Found>;
  close(): void;
}

/** A chunk of parts ends at this many, or this many characters. */
export const CHUNK_PARTS = 500;
export const CHUNK_SIZE = 1024 * 1024;
