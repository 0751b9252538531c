// The columns of a table whose rows are objects. A nested value's column is named by its path, as in `address.city`.
import { MAX_DEPTH } from "../../faults.js";
import { cannotWrite, hasMembers, isBlank, type Members } from "./rows.js";

export interface Column {
  name: string;
  /** The keys that lead to its value. A column that no row has, has none. */
  path?: string[];
}

/** What the rows have at one path. */
class Place {
  readonly children = new Map<string, Place>();
  hasValue = false;
  /** The first row that has a list here. */
  listRow?: number;
}

/** It is the most columns that Excel has, and bounds the work that is done in one step. */
const MOST_KEYS = 16_384;

/** An XML element that has attributes in one row and none in another has its text in one column. */
const TEXT = "#text";

const isEmpty = (value: unknown): boolean =>
  value === null || value === undefined || value === "" || (Array.isArray(value) && value.length === 0);

/** The path of a column of values ends in `#text`, which of anything but an object is that value itself. */
export function valueAt(row: Members, path: string[]): unknown {
  let value: unknown = row;
  for (const key of path) {
    if (hasMembers(value)) value = Object.hasOwn(value, key) ? value[key] : undefined;
    else if (key !== TEXT) return undefined;
  }
  return value;
}

interface Found extends Required<Column> {
  /** Its name with every `@` kept, and with none. */
  spellings: string[];
  /** It is a nested object, whose members have columns of their own. */
  isGroup: boolean;
  /** Some row has an object here with more than attributes, which is written whole if the setting names the column. */
  wholePath?: string[];
  /** The first row in which a list stands in the way of this path. */
  listRow?: number;
  /** The first row that has a list in this column. */
  ownListRow?: number;
}

/** For a column that no row seems to have: the first row with a list that may hold it. */
function listRowAbove(name: string, known: Map<string, Found>): number | undefined {
  const parts = name.split(".");
  const rows = parts.map((_, index) => known.get(parts.slice(0, index).join("."))?.ownListRow);
  return rows.find((row) => row !== undefined);
}

const looseName = (name: string): string => name.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");

/** Is shown every row, and then gives the columns, so that a key which only a late row has gets one too. */
export class ColumnFinder {
  private readonly root = new Place();
  private keys = 0;

  constructor(private readonly isDocument: boolean) {}

  add(row: Members, number: number, place = this.root, depth = 0): void {
    if (depth > MAX_DEPTH) throw cannotWrite(`row ${number} is nested more than ${MAX_DEPTH} levels, or holds itself.`);
    for (const key of Object.keys(row)) {
      const value = row[key];
      const child = key === TEXT && depth > 0 ? place : this.childOf(place, key);
      if (hasMembers(value) && child !== place) this.add(value, number, child, depth + 1);
      else if (!isEmpty(value) && !(this.isDocument && isBlank(value))) {
        child.hasValue = true;
        if (Array.isArray(value)) child.listRow ??= number;
      }
    }
  }

  /** Whether the rows have any of these columns. */
  hasAny(names: readonly string[]): boolean {
    return [...this.found()].some(({ spellings }) => spellings.some((spelling) => names.includes(spelling)));
  }

  /** The columns that are named, or else all, in the order in which the rows first have them. @throws FaultError */
  columns(names: readonly string[]): Column[] {
    const found = [...this.found()];
    const byName = new Map<string, Found[]>();
    const bySpelling = new Map(found.flatMap((column) => column.spellings.map((name) => [name, column] as const)));
    for (const column of found) byName.set(column.name, [...(byName.get(column.name) ?? []), column]);
    const wanted = names.length > 0 ? names : found.filter(({ isGroup }) => !isGroup).map(({ name }) => name);
    const unused = new Map(found.map(({ name }) => [looseName(name), name]));
    for (const name of wanted) if (byName.has(name) || bySpelling.has(name)) unused.delete(looseName(name));

    const columns = wanted.map((name): Column => {
      const [column = bySpelling.get(name), twin] = byName.get(name) ?? [];
      if (twin) throw cannotWrite("two values would share a column. Rename one.", `The column is "${name}".`);
      const listRow = column ? column.listRow : listRowAbove(name, bySpelling);
      if (listRow !== undefined) {
        const advice = "Map it first, so that each of its entries is a row or a column.";
        throw cannotWrite(`row ${listRow} has a list where a column takes one value. ${advice}`, `It is "${name}".`);
      }
      const similar = column ? undefined : unused.get(looseName(name));
      if (similar === undefined) return { name, path: (names.length > 0 && column?.wholePath) || column?.path };
      throw cannotWrite(
        `no row has the column "${name}", but one is spelled nearly so. Correct the columns setting.`,
        `The rows have "${similar}".`,
      );
    });
    if (found.length === 0 || columns.some(({ path }) => path)) return columns;
    const offered = found.slice(0, 50).map(({ name }) => name);
    throw cannotWrite(
      "no row has any of the columns. Correct the columns setting.",
      `They have ${offered.join(", ")}.`,
    );
  }

  private childOf(place: Place, key: string): Place {
    let child = place.children.get(key);
    if (child) return child;
    if (++this.keys > MOST_KEYS) throw cannotWrite(`its rows have more than ${MOST_KEYS} different keys.`);
    place.children.set(key, (child = new Place()));
    return child;
  }

  private *found(place = this.root, above: string[] = [], prefix = "", listRow?: number): Generator<Found> {
    for (const [key, child] of place.children) {
      const path = [...above, key];
      const bare = key.replace(/^@/, "");
      // A header that starts with @ would be taken for a formula.
      const name = prefix + (this.isDocument && !place.children.has(bare) ? bare : key);
      const spellings = [path.map((part) => part.replace(/^@/, "")).join("."), path.join(".")];
      const isGroup = child.children.size > 0 && !child.hasValue;
      const wholePath = [...child.children.keys()].some((inner) => !inner.startsWith("@")) ? path : undefined;
      yield {
        name,
        path: isGroup ? path : [...path, TEXT],
        wholePath,
        spellings,
        isGroup,
        listRow,
        ownListRow: child.listRow,
      };
      yield* this.found(child, path, `${name}.`, listRow ?? child.listRow);
    }
  }
}
