// Makes each record a row: an object by column name, or else a fault and the text that an operator can correct.
import type { Fault } from "../../../model/failure.js";
import { COST, costOfObject } from "../../../model/heap.js";
import { setOwn } from "../../set-own.js";
import type { ReadRow } from "../rows/task.js";
import { isBlank, type CsvRecord } from "./records.js";

const BROKEN = {
  unclosed: "A quoted value is not closed: its last quote is missing, or the file is cut off.",
  misplaced: "The row has a quote out of place. In a value that starts with a quote, each other one must be doubled.",
};

export class RowMaker {
  private readonly emptyRowHeap: number;

  /**
   * A record may have empty cells after the last of `names`, unless it `isShifted`. `heading` is put before the text
   * of a record that fails, so that it can be read again without its file.
   */
  constructor(
    private readonly names: string[],
    private readonly isShifted: (record: CsvRecord) => boolean,
    private readonly heading: string,
  ) {
    // The numbered names come first in an object, so its cost is taken from one.
    const keys = Object.keys(Object.fromEntries(names.map((name) => [name, ""])));
    this.emptyRowHeap = COST.slot + costOfObject(keys);
  }

  /** With a `doubt`, the record fails even if it fits. */
  row(record: CsvRecord, doubt?: string): ReadRow {
    const { cells, line, broken } = record;
    if (broken) return this.failed(record, BROKEN[broken]);
    if (doubt) return this.failed(record, doubt);
    if (cells.length < this.names.length || this.isShifted(record)) return this.misfit(record);
    const value: Record<string, string> = {};
    let heap = this.emptyRowHeap;
    let column = 0;
    for (const cell of cells) {
      const name = this.names[column++];
      if (name) setOwn(value, name, cell);
      else if (!isBlank(cell)) return this.misfit(record);
      if (cell.length > 1) heap += COST.text + cell.length;
    }
    return { value, line, heap };
  }

  private misfit(record: CsvRecord): ReadRow {
    const { length } = record.cells;
    const advice =
      length < this.names.length
        ? "Check its quotes and delimiters. A footer can be left out with skipLastLines."
        : "A value that holds the delimiter must be in quotes.";
    const named = this.names.filter(Boolean).length;
    return this.failed(record, `The row has ${length} values where ${named} columns are named. ${advice}`);
  }

  private failed({ text, line }: CsvRecord, description: string): ReadRow {
    const value = this.heading + text;
    const fault: Fault = { reason: "malformed", description };
    return { value, line, fault, heap: COST.text + value.length };
  }
}
