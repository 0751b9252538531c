// A payload as lines of values.
import { nextSlice, sliceIsSpent } from "../../time-slice.js";
import { ColumnFinder, valueAt } from "./columns.js";
import { cannotWrite, hasMembers, rowsOf, type Members, type Rows } from "./rows.js";

export interface Table {
  /** The columns' names. A list of lists has none of its own. */
  names: readonly string[];
  length: number;
  valuesAt(index: number): readonly unknown[];
}

function tableOfLists({ items }: Rows, names: readonly string[]): Table {
  const valuesAt = (index: number): readonly unknown[] => {
    const values = items[index];
    if (!Array.isArray(values)) throw cannotWrite(`row ${index + 1} is not a list, as the first is.`);
    if (names.length === 0) return values;
    if (values.length <= names.length) return names.map((_, column) => values[column]);
    throw cannotWrite(`row ${index + 1} has ${values.length} values, and the columns setting names ${names.length}.`);
  };
  return { names, length: items.length, valuesAt };
}

/** It works in time slices, since copying a large payload to a worker would stall as long. @throws FaultError */
export async function tableOf(payload: unknown, names: readonly string[]): Promise<Table> {
  const rows = rowsOf(payload, names);
  const { items } = rows;
  if (Array.isArray(items[0])) return tableOfLists(rows, names);

  const rowAt = (index: number): Members => {
    const row = rows.rowOf(items[index]);
    if (hasMembers(row)) return row;
    throw cannotWrite(`row ${index + 1} is not an object. Rows must be all objects, or all lists.`);
  };
  const finder = new ColumnFinder(rows.isDocument);
  for (let index = 0; index < items.length; index++) {
    while (sliceIsSpent()) await nextSlice();
    finder.add(rowAt(index), index + 1);
  }
  if (rows.mayBeEmpty && names.length > 0 && !finder.hasAny(names)) return { names, length: 0, valuesAt: () => [] };
  const columns = finder.columns(names);
  return {
    names: columns.map(({ name }) => name),
    length: columns.length > 0 ? items.length : 0,
    valuesAt(index) {
      const row = rowAt(index);
      return columns.map(({ path }) => path && valueAt(row, path));
    },
  };
}
