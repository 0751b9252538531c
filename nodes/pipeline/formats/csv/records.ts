// Cuts CSV text into records. A library's parser stops at the first bad quote, or reads on into the next rows without a
// word. This one marks the record, keeps its text, and goes on with the next.
import { COST, Footprint } from "../../../model/heap.js";

export interface Dialect {
  delimiter: string;
  /** The spaces after a delimiter are not part of the value. */
  spaced: boolean;
}

export interface CsvRecord {
  cells: string[];
  /** The line that it starts on. */
  line: number;
  /** The record as it was typed, without its line end. */
  text: string;
  /** A value has a quote without being in quotes, as in `24" screen`. That is read as typed. */
  hasBareQuote: boolean;
  /** Why its cells cannot be told apart. */
  broken?: "unclosed" | "misplaced";
}

const [LF, CR, SPACE, QUOTE, EQUALS, BOM] = [0x0a, 0x0d, 0x20, 0x22, 0x3d, 0xfeff];
const LINE_END = /\r\n?|\n/g;
/** A record with more cells than this has them counted against the heap, this many at a time. */
const MANY_CELLS = 16_384;
/** The most lines that are searched for the rest of a broken value. */
const LONGEST_BROKEN_VALUE = 20;

export function countLineEnds(text: string): number {
  let count = 0;
  while (LINE_END.test(text)) count++;
  return count;
}

const isLineEnd = (code: number): boolean => code === LF || code === CR;

export function endOfLine(text: string, from: number): number {
  let at = from;
  while (at < text.length && !isLineEnd(text.charCodeAt(at))) at++;
  return at;
}

/** `end` is where a line ends. */
export const startOfNextLine = (text: string, end: number): number => end + (text.startsWith("\r\n", end) ? 2 : 1);

export const isBlank = (cell: string): boolean => cell.trim() === "";

class Scanner {
  at = 0;

  constructor(
    private readonly text: string,
    private readonly dialect: Dialect,
  ) {}

  /** Reads the record at `at`, and stops at its line end. */
  record(line: number): CsvRecord {
    const { text } = this;
    // Files that were joined end to end keep the byte order mark of each.
    if (text.charCodeAt(this.at) === BOM) this.at++;
    const start = this.at;
    const record: CsvRecord = { cells: [], line, text: "", hasBareQuote: false };
    let footprint: Footprint | undefined;
    for (;;) {
      if (record.cells.push(this.cell(record)) % MANY_CELLS === 0) {
        (footprint ??= new Footprint("malformed", "A row of the CSV")).add(MANY_CELLS * COST.list);
      }
      if (this.at === text.length || isLineEnd(text.charCodeAt(this.at))) break;
      this.at += this.dialect.delimiter.length;
    }
    record.text = text.slice(start, this.at);
    return record;
  }

  private cell(record: CsvRecord): string {
    const { text, dialect } = this;
    const first = this.afterSpaces(this.at);
    // Exports write `="007"` so that a spreadsheet keeps the zeros.
    const opening = text.charCodeAt(first) === EQUALS ? first + 1 : first;
    if (text.charCodeAt(opening) === QUOTE) return this.quoted(opening, record);
    const lead = dialect.delimiter.charCodeAt(0);
    let end = first;
    for (; end < text.length; end++) {
      const code = text.charCodeAt(end);
      if (code === QUOTE) record.hasBareQuote = true;
      else if (isLineEnd(code) || (code === lead && text.startsWith(dialect.delimiter, end))) break;
    }
    const value = text.slice(dialect.spaced ? first : this.at, end);
    this.at = end;
    return value;
  }

  private quoted(opening: number, record: CsvRecord): string {
    const { text } = this;
    const firstQuote = text.indexOf('"', opening + 1);
    let closing = firstQuote;
    while (closing >= 0 && text.charCodeAt(closing + 1) === QUOTE) closing = text.indexOf('"', closing + 2);
    if (closing >= 0 && this.endsCell(closing + 1)) {
      this.at = this.afterSpaces(closing + 1);
      const value = text.slice(opening + 1, closing);
      return closing === firstQuote ? value : value.replaceAll('""', '"');
    }
    const lineEnd = endOfLine(text, opening);
    record.broken = closing >= 0 && closing < lineEnd ? "misplaced" : "unclosed";
    this.at = this.endOfBroken(lineEnd);
    return "";
  }

  /**
   * A broken record ends with its line, unless a quote that only closes comes soon after. The lines up to that one may be
   * the rest of its value, and so must not be taken for rows.
   */
  private endOfBroken(lineEnd: number): number {
    const { text } = this;
    let atCellStart = true;
    for (let at = lineEnd, lines = 0; at < text.length && lines <= LONGEST_BROKEN_VALUE; at++) {
      const code = text.charCodeAt(at);
      if (code === QUOTE && atCellStart) break;
      if (code === QUOTE && this.endsCell(at + 1)) return endOfLine(text, at);
      if (isLineEnd(code) && !text.startsWith("\r\n", at)) lines++;
      if (isLineEnd(code) || text.endsWith(this.dialect.delimiter, at + 1)) atCellStart = true;
      else if (code !== SPACE && code !== EQUALS) atCellStart = false;
    }
    return lineEnd;
  }

  private afterSpaces(from: number): number {
    let at = from;
    while (this.text.charCodeAt(at) === SPACE && !this.text.startsWith(this.dialect.delimiter, at)) at++;
    return at;
  }

  private endsCell(from: number): boolean {
    const { text } = this;
    const at = this.afterSpaces(from);
    return at === text.length || isLineEnd(text.charCodeAt(at)) || text.startsWith(this.dialect.delimiter, at);
  }
}

/** The records that hold a value. `firstLine` is the number of the text's first line in its file. */
export function* recordsOf(text: string, dialect: Dialect, firstLine: number): Generator<CsvRecord, void> {
  const scanner = new Scanner(text, dialect);
  for (let line = firstLine; scanner.at < text.length; scanner.at = startOfNextLine(text, scanner.at)) {
    const record = scanner.record(line);
    line += 1 + countLineEnds(record.text);
    if (record.broken || !record.cells.every(isBlank)) yield record;
  }
}
