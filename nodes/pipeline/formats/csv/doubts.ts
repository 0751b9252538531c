// Records that are well formed, and yet are hardly meant as rows. Each function gives the description of such a record's
// failure.
import { isDecimal, isEndMark, isNumber, isTotalLabel } from "./cells.js";
import type { Dialect } from "./quotes.js";
import { isBlank, type CsvRecord } from "./records.js";

function amountOf(cell: string, decimalMark: string): number {
  if (!isNumber(cell)) return 0;
  const [whole = "", fraction = ""] = cell.split(decimalMark).map((part) => part.replace(/\D/g, ""));
  return Number(`0${whole}.${fraction}0`) * (/[-−(]/.test(cell) ? -1 : 1);
}

/** Whether most of the numbers in `last` are the sums of their columns, with either decimal mark. */
function addsUp(last: CsvRecord, rows: Iterable<CsvRecord>): boolean {
  const columns = [...last.cells.keys()].filter((column) => isNumber(last.cells[column] ?? ""));
  const readings = [".", ","].map((mark) => ({ mark, sums: columns.map((column) => ({ column, rest: 0 })) }));
  const hasLabel = !isBlank(last.cells[0] ?? "");
  let rowsAbove = 0;
  for (const { cells, line } of rows) {
    // Short rows fail by themselves. Passing them keeps the work in proportion to the text, however wide the last row is.
    if (cells.length < columns.length) continue;
    const isAbove = line !== last.line;
    // Where other rows start empty too, a last one that does is nothing special.
    if (isAbove && !hasLabel && cells.slice(0, 2).every(isBlank)) return false;
    if (isAbove) rowsAbove++;
    for (const { mark, sums } of readings) {
      for (const sum of sums) sum.rest += (isAbove ? 1 : -1) * amountOf(cells[sum.column] ?? "", mark);
    }
  }
  const isEven = ({ rest }: { rest: number }): boolean => Math.abs(rest) < 0.005;
  // A few whole numbers may add up by chance.
  const fewestRows = hasLabel || last.cells.some(isDecimal) ? 1 : 5;
  return rowsAbove >= fewestRows && readings.some(({ sums }) => 2 * sums.filter(isEven).length > sums.length);
}

/**
 * Totals have a label or nothing before them. So may a row, such as that of a customer called Total, and only the sums
 * tell the two apart. `rows` are all those of the file. A row that was kept without its file is judged by its looks.
 */
export function doubtAboutLast(last: CsvRecord, rows?: Iterable<CsvRecord>): string | undefined {
  const [first = "", ...others] = last.cells.filter((cell) => !isBlank(cell));
  const isUnlabelled = last.cells.slice(0, 2).every(isBlank) && isNumber(first);
  const looksLikeTotals = others.every(isNumber) && (isUnlabelled || (others.length > 0 && isTotalLabel(first)));
  const isFooter = looksLikeTotals ? !rows || addsUp(last, rows) : others.length === 0 && isEndMark(first);
  return isFooter ? "The row looks like a footer, such as totals. Leave it out with skipLastLines." : undefined;
}

const shapeOf = (cell = ""): string => cell.replace(/\p{L}+/gu, "a").replace(/\d+/g, "0");

/**
 * An unclosed quote and a later inch mark make good CSV together, in which the rows between them are one value. Unlike
 * those of an address or a note, its lines all start alike, and have a row's delimiters with no space after them.
 */
export function doubtAboutLines({ cells, text }: CsvRecord, { delimiter, spaced }: Dialect): string | undefined {
  if (cells.length < 2 || !(text.includes("\n") || text.includes("\r"))) return undefined;
  const shape = shapeOf(cells[0]);
  // One delimiter on each line is too easily chance, unless there are ids and an inch mark as well.
  if (cells.length === 2 && !(shape.includes("0") && /\d"/.test(text))) return undefined;
  for (const [line] of text.matchAll(/[^\r\n]+/g)) {
    const pieces = line.split(delimiter, cells.length + 1);
    const isProse = !spaced && pieces.some((piece) => piece.startsWith(" "));
    if (isProse || pieces.length !== cells.length || shapeOf(pieces[0]) !== shape) return undefined;
  }
  return "A quoted value runs over lines that look like rows, so its last quote seems to be missing.";
}
