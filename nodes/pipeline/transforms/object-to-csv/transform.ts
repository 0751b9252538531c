import { stringify } from "csv-stringify/sync";
import { csvNoteOf } from "../../../model/csv-payload.js";
import { encode } from "../../../model/encode.js";
import { Footprint } from "../../../model/heap.js";
import { isPlainUtf8, outputEncodingNamed } from "../../../model/output-encodings.js";
import { occurrences } from "../../text.js";
import { nextSlice, sliceIsSpent } from "../../time-slice.js";
import type { OpenTransform } from "../transform.js";
import { cellOf, withoutFormula } from "./cells.js";
import { cannotWrite } from "./rows.js";
import type { kind } from "./settings.js";
import { tableOf, type Table } from "./table.js";

/** About how many characters are written between two looks at the time. */
const PIECE_LENGTH = 65_536;
/** The text is held in pieces and then as a whole, and some of it at two bytes a character. */
const HEAP_PER_CHARACTER = 3;

const newFootprint = (): Footprint => new Footprint("transform", "The payload, written as CSV,");

function cellsAt(table: Table, index: number): string[] {
  return Array.from(table.valuesAt(index), (value, column) => {
    const cell = cellOf(value);
    if (cell !== undefined) return cell;
    const problem = `row ${index + 1}, column ${column + 1} is NaN, infinite, an invalid date or a function.`;
    throw cannotWrite(problem, table.names[column] && `The column is "${table.names[column]}".`);
  });
}

/** The table's lines, a few at a time. */
function* piecesOf(table: Table, header: boolean): Generator<(readonly string[])[]> {
  // Rows that each have keys of their own make a vast table of empty cells, which is refused before it is begun.
  newFootprint().add(HEAP_PER_CHARACTER * table.length * table.names.length);
  const footprint = newFootprint();
  let lines = header ? [table.names] : [];
  let length = 0;
  for (let index = 0; index < table.length; index++) {
    const cells = cellsAt(table, index);
    const size = cells.reduce((sum, cell) => sum + cell.length + 1, 1);
    footprint.add(HEAP_PER_CHARACTER * size);
    lines.push(cells);
    if ((length += size) < PIECE_LENGTH) continue;
    yield lines;
    [lines, length] = [[], 0];
  }
  yield lines;
}

export const open: OpenTransform<typeof kind> = async (settings) => {
  const { columns, formulas } = settings;
  const encoding = settings.encoding || "utf-8";
  // A tab cannot be typed into a form, so it may be spelled out.
  const delimiter = /^(\\t|tab)$/i.test(settings.delimiter) ? "\t" : settings.delimiter;
  const staysText = isPlainUtf8(encoding);
  const charset = staysText ? undefined : outputEncodingNamed(encoding)?.charset;

  function textOf(lines: (readonly string[])[]): string {
    const records = formulas ? lines : lines.map((cells) => cells.map((cell) => withoutFormula(cell, delimiter)));
    const options = { delimiter, record_delimiter: "\r\n", quote_record_delimiter: true };
    // Readers pass over an empty line, so a row of one empty cell needs quotes.
    if (!lines.some((cells) => cells.length === 1 && cells[0] === "")) return stringify(records, options);
    return records.map((cells) => stringify([cells], { ...options, quoted_empty: cells.length === 1 })).join("");
  }

  return {
    async apply(msg) {
      const table = await tableOf(msg.payload, columns);
      const header = settings.header && table.names.length > 0;
      const texts: string[] = [];
      const buffers: Buffer[] = [];
      let firstLine = 1;
      for (const lines of piecesOf(table, header)) {
        const text = textOf(lines);
        // Text that stays text is encoded too, so that half a character fails here, where its place is known.
        const bytes = encode(text, encoding, firstLine > 1 ? { firstLine, marked: false } : {});
        if (staysText) texts.push(text);
        else buffers.push(bytes);
        firstLine += occurrences(text, "\n");
        while (sliceIsSpent()) await nextSlice();
      }
      const payload = staysText ? texts.join("") : Buffer.concat(buffers);
      return { payload, charset, context: { Csv: csvNoteOf(payload, { encoding, delimiter, header }) } };
    },
    close() {},
  };
};
