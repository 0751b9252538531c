import type { Fault } from "../model/failure.js";
import { COST, costOfObject } from "../model/heap.js";
import type { Msg } from "../model/message.js";

/** A document that has been parsed and validated, before its values are promoted. */
export interface ParsedDocument {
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
  whole(msg: Msg): Promise<ParsedDocument>;
  parts(msg: Msg): AsyncIterable<ParsedDocument[]>;
  part(msg: Msg): Promise<ParsedDocument>;
  close(): void;
}

/** A chunk of parts ends at this many, or this many characters. */
export const CHUNK_PARTS = 500;
export const CHUNK_SIZE = 1024 * 1024;

/** What the parts of an interchange of this size may hold together. Each repeats what it inherits from the whole. */
export const maxTotalPartSize = (size: number): number => Math.max(2 ** 30, 32 * size);

/** The heap that a CSV row takes. */
export function costOfRow(row: object): number {
  const cells = Object.values(row) as string[];
  const texts = cells.reduce((sum, { length }) => sum + (length > 1 ? COST.text + length : 0), 0);
  return COST.slot + costOfObject(Object.keys(row)) + texts;
}
