// Records that are well formed, and yet are hardly meant as rows. Each function gives the description of such a record's
// failure. They count only where `header` is `auto`, so that the other choices can take a file as it is.
import { isEndMark, isNumber, isNumberOrDate, isTotalLabel } from "./cells.js";
import { isBlank, type CsvRecord } from "./records.js";

const OR_KEEP = "If it is meant as it is, set header to yes.";

/** Totals have a label, or else stand below their columns with nothing before them. `rows` show whether that is unusual. */
export function doubtAboutLast({ cells, line }: CsvRecord, rows: CsvRecord[]): string | undefined {
  const [first = "", ...others] = cells.filter((cell) => !isBlank(cell));
  const startsEmpty = (row: string[]): boolean => row.slice(0, 2).every(isBlank);
  const isUnlabelled =
    startsEmpty(cells) && isNumber(first) && rows.every((row) => row.line === line || !isBlank(row.cells[0] ?? ""));
  const isTotals = others.every(isNumber) && (isUnlabelled || (others.length > 0 && isTotalLabel(first)));
  if (!isTotals && !(others.length === 0 && isEndMark(first))) return undefined;
  return `The row looks like a footer, such as totals. Leave it out with skipLastLines. ${OR_KEEP}`;
}

/** An unclosed quote and a later inch mark make good CSV together, in which the rows between them are one value. */
export function doubtAboutLines({ cells, text }: CsvRecord, delimiter: string): string | undefined {
  if (cells.length < 3 || !text.includes("\n")) return undefined;
  for (const [line] of text.matchAll(/[^\r\n]+/g)) {
    const pieces = line.split(delimiter, cells.length + 1);
    if (pieces.length !== cells.length || !isNumberOrDate(pieces[0] ?? "")) return undefined;
  }
  return `A quoted value runs over lines that look like rows, so its last quote seems to be missing. ${OR_KEEP}`;
}
