import { malformed } from "../../faults.js";
import { maxTotalPartSize } from "../../reader.js";
import { openRowsTask, type ReadRow, type RowsSpec } from "../rows/task.js";
import { chooseDelimiter, DELIMITERS } from "./delimiter.js";
import { doubtAboutLast, doubtAboutLines } from "./doubts.js";
import { checkColumns, checkFirstLine, checkFirstRow, namesOf } from "./header.js";
import { countLineEnds } from "./lines.js";
import { isBlank, recordsOf, type CsvRecord } from "./records.js";
import { RowMaker } from "./rows.js";
import { fits, sampleOf, type Sample } from "./sample.js";
import { tableOf, textOf, type CsvOptions } from "./table.js";

type CsvSpec = RowsSpec & CsvOptions;

/** Every row repeats the column names, so a small file with long ones is huge once it is copied or stored. */
function checkSizeOfNames(names: string[], text: string): void {
  const length = names.reduce((sum, name) => sum + name.length, 0);
  const most = maxTotalPartSize(text.length);
  if (length * text.length <= most || length * countLineEnds(text) <= most) return;
  throw malformed(
    `The CSV is too large as rows: each repeats ${length} characters of column names. Shorten the names, or check the delimiter and skipLines settings.`,
  );
}

/**
 * Empty cells after the last column are trailing delimiters, of which spreadsheets write more in some rows than in others.
 * But a delimiter in a value gives one too, if the last column is empty. That shows in a value that starts with a space,
 * as in `Doe, J`, or in one that has moved into a column that the other rows never fill.
 */
function shiftTest({ header, rows, width }: Sample): (record: CsvRecord) => boolean {
  const fitting = rows.filter((row) => fits(row, width));
  const lengths = fitting.map(({ cells }) => cells.length).toSorted((a, b) => a - b);
  const usual = Math.max(header?.cells.length ?? width, lengths[(lengths.length - 1) >> 1] ?? 0);
  const usualRows = fitting.filter(({ cells }) => cells.length <= usual);
  const fillsLast = ({ cells }: CsvRecord): boolean => !isBlank(cells[width - 1] ?? "");
  const hasLeadingSpace = ({ cells }: CsvRecord): boolean => cells.slice(1).some((cell) => /^ \S/.test(cell));
  if (usualRows.every(fillsLast)) return () => false;
  const signs = [fillsLast, hasLeadingSpace].filter((sign) => !usualRows.some(sign));
  return (record) => record.cells.length > usual && signs.some((sign) => sign(record));
}

/** Paged reports and joined files have their header again among the rows. Names that are all numbers could be a row. */
function repetitionTest({ header, width }: Sample, columns: string[]): (record: CsvRecord) => boolean {
  const names = header?.cells.map((cell) => cell.trim()) ?? columns;
  if (width < 2 || !names.some((name) => /\p{L}/u.test(name))) return () => false;
  return (record) => record.cells.every((cell, column) => cell.trim() === (names[column] ?? "")) && fits(record, width);
}

/** The delimiter of a kept row that has no `sep=` line. */
const impliedDelimiter = (header: string | undefined, { delimiter }: CsvOptions): string | undefined =>
  delimiter || DELIMITERS.find((one) => header?.includes(one));

/** What a failed row is kept under: its header, and a `sep=` line if nothing else shows the delimiter. */
function headingOf({ header, delimiter }: Sample, options: CsvOptions): string {
  const sep = impliedDelimiter(header?.text, options) === delimiter ? "" : `sep=${delimiter}\n`;
  return header ? `${sep}${header.text}\n` : sep;
}

/** With `header` set to `yes`, the lines are taken as they are. `footerDoubt` is given for the last record. */
function doubtAbout(
  record: CsvRecord,
  sample: Sample,
  { header }: CsvOptions,
  footerDoubt?: () => string | undefined,
): string | undefined {
  if (header === "yes") return undefined;
  if (header === "no") return doubtAboutLines(record, sample);
  const doubt = doubtAboutLines(record, sample) ?? footerDoubt?.();
  return doubt && `${doubt} If it is meant as it is, set header to yes.`;
}

function* rowsOfFile(text: string, spec: CsvSpec): Generator<ReadRow> {
  if (isBlank(text) && spec.allowEmpty) return;
  if (isBlank(text)) throw malformed("The CSV is empty. A port that splits can accept that, with allowEmpty.");
  const table = tableOf(text, spec.skipLines, spec.skipLastLines);
  const sample = chooseDelimiter(table, spec);
  const isAuto = spec.header === "auto";
  if (!sample.header && spec.header !== "no") {
    if (spec.allowEmpty) return;
    throw malformed("The CSV has no header line. If it has one, check skipLines and skipLastLines.");
  }
  if (isAuto) checkFirstLine(sample);
  checkColumns(sample);
  // A schema knows better what a row is, and can refuse that one alone.
  if (isAuto && !spec.schemas) checkFirstRow(sample);
  const names = namesOf(sample, spec.columns);
  checkSizeOfNames(names, table.text);

  const maker = new RowMaker(names, shiftTest(sample), headingOf(sample, spec));
  const repeatsHeader = repetitionTest(sample, spec.columns);
  function* records(): Generator<CsvRecord> {
    for (const record of recordsOf(table.text, sample, table.firstLine)) {
      if (record.line !== sample.header?.line && !repeatsHeader(record)) yield record;
    }
  }
  let previous: CsvRecord | undefined;
  for (const record of records()) {
    if (previous) yield maker.row(previous, doubtAbout(previous, sample, spec));
    previous = record;
  }
  const last = previous;
  if (last)
    yield maker.row(
      last,
      doubtAbout(last, sample, spec, () => doubtAboutLast(last, records())),
    );
}

/** Reads what was kept of a failed row. Unless it has been corrected, it fails as it did in its file. */
function keptRow(text: string, spec: CsvSpec): ReadRow {
  const table = tableOf(text);
  const firstLine = spec.header === "no" ? undefined : /.+/.exec(table.text)?.[0];
  const delimiter = table.declared ?? impliedDelimiter(firstLine, spec);
  const sample = delimiter ? sampleOf(table, delimiter, spec) : chooseDelimiter(table, spec);
  const [record, next] = sample.rows;
  if (!record || sample.header?.broken || (next && !record.broken)) {
    const under = spec.header === "no" ? "" : " under its header line";
    throw malformed(`The text must be one row${under}. If it has several, resubmit it once for each.`);
  }
  const isShifted = ({ cells }: CsvRecord): boolean => cells.length > (sample.header?.cells.length ?? sample.width);
  const maker = new RowMaker(namesOf(sample, spec.columns), isShifted, "");
  return maker.row(
    record,
    doubtAbout(record, sample, spec, () => doubtAboutLast(record)),
  );
}

export const open = (spec: CsvSpec) =>
  openRowsTask(spec, (input) => (input.isKeptRow ? [keptRow(textOf(input), spec)] : rowsOfFile(textOf(input), spec)));
