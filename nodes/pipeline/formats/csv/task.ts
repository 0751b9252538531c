import { pipeline } from "node:stream";
import { CsvError, parse, type Parser } from "csv-parse";
import { COST, costOfNames, costOfObject, Footprint } from "../../../model/heap.js";
import { malformed } from "../../faults.js";
import { CHUNK_PARTS, CHUNK_SIZE, maxTotalPartSize } from "../../reader.js";
import type { SchemaFiles } from "../../source-file.js";
import { bufferOf, decode, occurrences } from "../../text.js";
import type { Task } from "../../threads/task.js";
import { setOwn } from "../../set-own.js";
import { ENCODING_ADVICE, type LabelledRaw } from "../encoding.js";

export interface CsvSpec {
  delimiter: string;
  skipLines: number;
  /** Schemas for the table as a whole, which is checked after its last row has been given. */
  tableSchemas?: SchemaFiles;
}

export interface Row {
  /** A row that does not fit the header is the list of its cells. */
  value: Record<string, string> | string[];
  line: number;
  problem?: string;
}

/** The bytes of heap that a row takes. */
export function costOfRow(row: object): number {
  const cells = Object.values(row) as string[];
  const texts = cells.reduce((sum, { length }) => sum + (length > 1 ? COST.text + length : 0), 0);
  return COST.slot + costOfObject(Object.keys(row)) + texts;
}

interface Line {
  cells: string[];
  line: number;
}

const DELIMITERS = { ",": "commas", ";": "semicolons", "\t": "tabs", "|": "vertical bars" };
const SET_SKIP_LINES = "If a title stands above the header, set skipLines to the number of lines before the header.";
const QUOTE_ADVICE =
  "Check the delimiter setting. A value with a quote in it must be in quotes, with that quote doubled.";
/** The first bytes of .xlsx and .xls files, in hexadecimal. */
const WORKBOOK = /^(504b0304|d0cf11e0)/;
/** How many rows are looked at to judge the header. */
const SAMPLE_ROWS = 10;

const SLICE_BYTES = 16_384;

/** The parser gives a row only once it has all of its cells, so those of a very long one are counted on their way in. */
function* slices(bytes: Buffer, delimiter: string, parser: Parser): Generator<Buffer> {
  let row = { after: -1, footprint: new Footprint("malformed", "A row of the CSV") };
  for (let at = 0; at < bytes.length; at += SLICE_BYTES) {
    const slice = bytes.subarray(at, at + SLICE_BYTES);
    const { records } = parser.info;
    if (records === row.after) row.footprint.add(occurrences(slice, delimiter) * COST.list + slice.length);
    else row = { after: records, footprint: new Footprint("malformed", "A row of the CSV") };
    yield slice;
  }
}

function countOf(pattern: RegExp, text: string): number {
  let count = 0;
  while (pattern.test(text)) count++;
  return count;
}

const LINE_END = /\r\n?|\n/g;
const FILLED_LINE = /[^\r\n]+/g;

/** Every row repeats the column names, so a small file with long ones is huge once it is copied or stored. */
function checkNames(namesLength: number, text: string): void {
  const most = maxTotalPartSize(text.length);
  if (namesLength * text.length <= most || namesLength * countOf(FILLED_LINE, text) <= most) return;
  throw malformed(
    `The CSV is too large as rows: each repeats ${namesLength} characters of column names. Shorten the names, or check the delimiter and skipLines settings.`,
  );
}

async function* linesOf(text: string, { delimiter, skipLines }: CsvSpec): AsyncGenerator<Line> {
  // The skipped lines are not CSV, and may hold a lone quote.
  const lineEnd = /\r\n?|\n|$/g;
  for (let skipped = 0; skipped < skipLines && lineEnd.lastIndex < text.length; skipped++) lineEnd.exec(text);
  // Windows' copy command and older exports end a file with Ctrl-Z.
  const table = text.slice(lineEnd.lastIndex, text.endsWith("\x1A") ? -1 : undefined);
  // A header with a space after every delimiter shows that the spaces are not part of the values.
  const [, ...later] = /.+/.exec(table)?.[0].split(delimiter, CHUNK_SIZE) ?? [];
  const ltrim = delimiter.trim() !== "" && later.length > 0 && later.every((name) => name.startsWith(" "));
  const parser = parse({ delimiter, ltrim, record_delimiter: ["\r\n", "\n", "\r"], relax_column_count: true });
  // The callback can ignore errors: they destroy the parser too, and so are thrown by the loop below.
  pipeline(slices(Buffer.from(table), delimiter, parser), parser, () => {});
  let line = skipLines + 1;
  try {
    for await (const cells of parser as AsyncIterable<string[]>) {
      if (cells.some((cell) => cell.trim() !== "")) yield { cells, line };
      line += cells.reduce((lines, cell) => lines + countOf(LINE_END, cell), 1);
    }
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    const description =
      error.code === "CSV_QUOTE_NOT_CLOSED"
        ? "The CSV ends inside a quoted value: it is cut off, or a quote is not closed."
        : `The CSV has a quote out of place at line ${Number(error.lines) + skipLines}. ${QUOTE_ADVICE}`;
    throw malformed(description, error.message);
  }
}

/** The column names, unless the first lines show that the settings do not fit the file. */
function namesOf([header, ...rows]: Line[], delimiter: string): string[] {
  if (!header) throw malformed("The CSV is empty: it has no header line. If it has one, check skipLines.");
  const names = header.cells.map((cell) => cell.trim());
  const refuse = (problem: string): Error => malformed(`The CSV header at line ${header.line} ${problem}`);
  if (/^sep=/i.test(names[0] ?? ""))
    throw refuse("is Excel's sep= line. Set skipLines to 1, and the delimiter to match.");
  if (names.length === 1) {
    const holds = (other: string) => (line: Line) => line.cells.some((cell) => cell.includes(other));
    const other = Object.entries(DELIMITERS).find(
      ([other]) => other !== delimiter && (holds(other)(header) || rows.filter(holds(other)).length > rows.length / 2),
    );
    const wider = rows.length > 0 && rows.every(({ cells }) => cells.length > 1);
    if (other && (holds(other[0])(header) || !wider)) {
      throw refuse(
        `gives one column, and the file seems to use ${other[1]}. Change the delimiter setting. ${SET_SKIP_LINES}`,
      );
    }
    if (rows.some(({ cells }) => cells.length > 1))
      throw refuse(`has one column, and rows have more. ${SET_SKIP_LINES}`);
  }
  const unnamed = names.findIndex((name, column) => name === "" && rows.some(({ cells }) => cells[column]?.trim()));
  if (unnamed >= 0) throw refuse(`has no name for column ${unnamed + 1}. ${SET_SKIP_LINES}`);
  const seen = new Set<string>();
  const repeated = names.findIndex((name) => name !== "" && seen.size === seen.add(name).size);
  if (repeated >= 0) throw refuse(`repeats an earlier name in column ${repeated + 1}. ${SET_SKIP_LINES}`);
  while (names.at(-1) === "") names.pop();
  if (rows.length > 1 && rows.filter((row) => rowOf(names, row).problem).length > Math.max(1, rows.length * 0.7)) {
    throw refuse(`has ${names.length} columns, which does not fit the rows. Check the delimiter. ${SET_SKIP_LINES}`);
  }
  return names;
}

function rowOf(names: string[], { cells, line }: Line): Row {
  const value: Record<string, string> = {};
  let fits = cells.length >= names.length;
  for (const [column, cell] of cells.entries()) {
    const name = names[column];
    if (name) setOwn(value, name, cell);
    else if (cell.trim() !== "") fits = false;
  }
  if (fits) return { value, line };
  const problem = `The row has ${cells.length} values where the header names ${names.filter(Boolean).length}.`;
  return { value: cells, line, problem: `${problem} Check its quotes, and the delimiter and skipLines settings.` };
}

export async function open(spec: CsvSpec): Promise<Task<LabelledRaw, Row[]>> {
  const set = spec.tableSchemas && new (await import("../json/schema.js")).JsonSchemaSet(spec.tableSchemas, true);
  return {
    async *run({ raw, labels }) {
      if (typeof raw !== "string" && WORKBOOK.test(bufferOf(raw).toString("hex", 0, 4))) {
        throw malformed("The document is a workbook or a ZIP file, where CSV was expected. Save the sheet as CSV.");
      }
      const text = decode(raw, labels, ENCODING_ADVICE);
      const nul = text.indexOf("\0");
      if (nul >= 0) {
        const line = countOf(LINE_END, text.slice(0, nul)) + 1;
        throw malformed(`The CSV has a NUL character at line ${line}. If it is UTF-16, change the encoding setting.`);
      }
      let names: string[] | undefined;
      let lines: Line[] = [];
      let namesLength = 0;
      let size = 0;
      const table: unknown[] = [];
      const footprint = new Footprint("malformed", "The CSV");
      const takeChunk = (): Row[] => {
        const known = names ?? namesOf(lines.slice(0, SAMPLE_ROWS + 1), spec.delimiter);
        if (!names) checkNames((namesLength = known.reduce((sum, name) => sum + name.length, 0)), text);
        const rows = lines.slice(names ? 0 : 1).map((line) => rowOf(known, line));
        for (const { value } of set ? rows : []) {
          // Each row counts twice, since validation makes a copy of the table.
          footprint.add(2 * costOfRow(value));
          table.push(value);
        }
        names = known;
        lines = [];
        size = 0;
        return rows;
      };
      for await (const line of linesOf(text, spec)) {
        lines.push(line);
        size += namesLength + line.cells.length * COST.slot;
        if (!names) footprint.add(line.cells.length * COST.list + costOfNames(line.cells.length));
        if (names ? lines.length >= CHUNK_PARTS || size >= CHUNK_SIZE : lines.length > SAMPLE_ROWS) yield takeChunk();
      }
      const rest = takeChunk();
      if (rest.length > 0) yield rest;
      set?.check(table);
    },
  };
}
