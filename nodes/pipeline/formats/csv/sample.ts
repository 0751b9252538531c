// The first records of a table, as one delimiter reads them. The delimiter and the header are judged by these.
import { CHUNK_SIZE } from "../../reader.js";
import type { Dialect } from "./quotes.js";
import { isBlank, recordsOf, type CsvRecord } from "./records.js";
import type { CsvOptions, Table } from "./table.js";

export interface Sample extends Dialect {
  /** Missing if the table has none, or is empty. */
  header?: CsvRecord;
  rows: CsvRecord[];
  /** How many values a row must have. */
  width: number;
}

const SAMPLE_ROWS = 100;
/** Long rows end the sample early. */
const SAMPLE_SIZE = 65_536;

/** The number of cells, without the empty ones that trailing delimiters make. */
export const filledWidth = ({ cells }: CsvRecord): number => cells.findLastIndex((cell) => !isBlank(cell)) + 1;

export const fits = (record: CsvRecord, width: number): boolean =>
  !record.broken && record.cells.length >= width && filledWidth(record) <= width;

/** A header with a space after every delimiter shows that the spaces are not part of the values. */
function isSpaced(text: string, delimiter: string): boolean {
  const [, ...later] = /.+/.exec(text)?.[0].split(delimiter, CHUNK_SIZE) ?? [];
  return !/^\s/.test(delimiter) && later.length > 0 && later.every((name) => name.startsWith(" "));
}

export function sampleOf({ text, firstLine }: Table, delimiter: string, options: CsvOptions): Sample {
  const hasHeader = options.header !== "no";
  const dialect = { delimiter, spaced: hasHeader && isSpaced(text, delimiter) };
  const rows: CsvRecord[] = [];
  let size = 0;
  for (const record of recordsOf(text, dialect, firstLine)) {
    size += record.text.length;
    if (rows.push(record) > SAMPLE_ROWS || (size > SAMPLE_SIZE && rows.length > 1)) break;
  }
  const header = hasHeader ? rows.shift() : undefined;
  return { ...dialect, header, rows, width: header ? filledWidth(header) : options.columns.length };
}
