// Cuts CSV text into records of cells with csv-parse, a batch at a time.
import { parse } from "csv-parse/sync";
import { COST, Footprint } from "../../../model/heap.js";
import { occurrences } from "../../text.js";
import { countLineEnds, startOfNextLine } from "./lines.js";
import { quoteChecker, type CheckedRecord, type Dialect } from "./quotes.js";

export interface CsvRecord extends Omit<CheckedRecord, "clean"> {
  cells: string[];
  /** The line that it starts on. */
  line: number;
}

const BATCH_SIZE = 16_384;

export const isBlank = (cell: string): boolean => cell.trim() === "";

function cellsOf(batch: CheckedRecord[], { delimiter, spaced }: Dialect): string[][] {
  const bytes = Buffer.from(batch.map(({ clean }) => `${clean}\n`).join(""));
  // The parser gives a row only once it has all of its cells, so those of a very long one are counted first.
  if (bytes.length > 4 * BATCH_SIZE) {
    new Footprint("malformed", "A row of the CSV").add(occurrences(bytes, delimiter) * COST.list);
  }
  return parse(bytes, {
    delimiter,
    ltrim: spaced,
    record_delimiter: "\n",
    relax_column_count: true,
    relax_quotes: true,
  });
}

/** The records that hold a value. `firstLine` is the number of the text's first line in its file. */
export function* recordsOf(table: string, dialect: Dialect, firstLine: number): Generator<CsvRecord, void> {
  const checkAt = quoteChecker(table, dialect);
  let line = firstLine;
  for (let at = 0; at < table.length;) {
    const batch: CheckedRecord[] = [];
    for (const end = Math.min(at + BATCH_SIZE, table.length); at < end;) {
      // Files that were joined end to end keep the byte order mark of each.
      if (table[at] === "\uFEFF") at++;
      const record = checkAt(at);
      batch.push(record);
      at = startOfNextLine(table, at + record.text.length);
    }
    const parsed = cellsOf(batch, dialect);
    for (const [index, { text, hasBareQuote, broken }] of batch.entries()) {
      const cells = parsed[index] ?? [];
      if (broken || !cells.every(isBlank)) yield { cells, line, text, hasBareQuote, broken };
      line += 1 + countLineEnds(text);
    }
  }
}
