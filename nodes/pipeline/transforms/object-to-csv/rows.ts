// Finds the rows in a payload. xml-to-object gives a list only for an element that repeats, so a document with one row
// has another shape than one with many, and both must give the same columns.
import { types } from "node:util";
import { isRecord } from "../../../model/message.js";
import { failure } from "../../faults.js";

export type Members = Record<string, unknown>;

export const cannotWrite = (problem: string, detail?: string): Error =>
  failure("transform", `The payload cannot be written as CSV: ${problem}`, detail);

/** Whether it is an object whose keys are all that it holds, unlike a Date, a Map or a database's decimal. */
export const hasMembers = (value: unknown): value is Members =>
  isRecord(value) && Object.prototype.toString.call(value) === "[object Object]" && typeof value.toJSON !== "function";

export interface Rows {
  items: readonly unknown[];
  /** The row that an item stands for. */
  rowOf(item: unknown): unknown;
  /** The rows come from a document, in which `@name` is an attribute. */
  isDocument: boolean;
  /** The only row is a root with nothing but attributes, which may as well be a document that has no rows. */
  mayBeEmpty?: boolean;
}

const itself = (item: unknown): unknown => item;
export const isBlank = (value: unknown): boolean =>
  value === null || (typeof value === "string" && value.trim() === "");
const isAttribute = ([key]: [string, unknown]): boolean => key.startsWith("@");
const isSchemaHint = ([key]: [string, unknown]): boolean => /^@(schemaLocation|noNamespaceSchemaLocation)$/.test(key);
const isNested = (value: unknown): boolean => hasMembers(value) || Array.isArray(value);

/** How far down rows are looked for. It also ends the search in an object that holds itself. */
const DEEPEST_ROWS = 8;

function onlyEntryOf(value: unknown): [string, unknown] | undefined {
  const [entry, other] = hasMembers(value) ? Object.entries(value) : [];
  return other ? undefined : entry;
}

/** The rows of the element `name`, or of the one that it only wraps. `shared` is repeated in each. */
function rowsIn(name: string, value: unknown, columns: readonly string[], shared?: Members, depth = 0): Rows {
  const inner = onlyEntryOf(value);
  // A column whose path starts at the only child shows that this element is a row, and no wrapper.
  const isRow = inner && hasMembers(inner[1]) && columns.some((column) => column.startsWith(`${inner[0]}.`));
  if (inner && isNested(inner[1]) && !isRow && depth < DEEPEST_ROWS)
    return rowsIn(...inner, columns, shared, depth + 1);
  const rowOf = (item: unknown): unknown => {
    if (Array.isArray(item)) return item;
    if (!hasMembers(item)) return isBlank(item) ? { ...shared } : { ...shared, [name]: item };
    if (!Object.hasOwn(item, "#text")) return shared ? { ...shared, ...item } : item;
    const { "#text": text, ...rest } = item;
    return { ...shared, [Object.hasOwn(rest, name) ? "#text" : name]: text, ...rest };
  };
  return { items: Array.isArray(value) ? value : [value], rowOf, isDocument: true };
}

interface List {
  path: string[];
  items: unknown[];
}

/** The lists of records in `value`. With `orSingle`, each nested record counts too, as it may be a list of one. */
function listsIn(value: unknown, orSingle = false, depth = 0): List[] {
  if (Array.isArray(value)) return value.some(hasMembers) ? [{ path: [], items: value }] : [];
  if (!hasMembers(value) || depth > DEEPEST_ROWS) return [];
  const below = Object.entries(value).flatMap(([key, inner]) =>
    listsIn(inner, orSingle, depth + 1).map(({ path, items }) => ({ path: [key, ...path], items })),
  );
  return orSingle && depth > 0 ? [{ path: [], items: [value] }, ...below] : below;
}

function replaced(value: unknown, [key, ...rest]: string[], item: unknown): unknown {
  if (key === undefined || !hasMembers(value)) return item;
  return { ...value, [key]: replaced(value[key], rest, item) };
}

/** A column that names a line's value without its path would stay empty, and the lines would be left out. */
function checkPaths(root: Members, columns: readonly string[]): void {
  const has = (record: unknown, name: string): boolean =>
    hasMembers(record) && (Object.hasOwn(record, name) || Object.hasOwn(record, `@${name}`));
  for (const { path, items } of listsIn(root, true)) {
    const inList = (column: string): string => [...path, column].join(".");
    const meant = columns.find((name) => !has(root, name) && has(items[0], name) && !columns.includes(inList(name)));
    if (meant === undefined) continue;
    const problem = `the column "${meant}" is inside another element, so it needs its path. Correct the columns setting.`;
    throw cannotWrite(problem, `The path is ${inList(meant)}.`);
  }
}

/** A root such as an order with its lines gives a row for each line, with the order's other values in all of them. */
function rowsOfRecord(root: Members, columns: readonly string[]): Rows {
  const isWanted = ({ path }: List): boolean =>
    columns.length === 0 || columns.some((column) => column.startsWith(`${path.join(".")}.`));
  checkPaths(root, columns);
  const [list, other] = listsIn(root).filter(isWanted);
  if (!list) return { items: [root], rowOf: itself, isDocument: true };
  if (!other) return { items: list.items, rowOf: (item) => replaced(root, list.path, item), isDocument: true };
  throw cannotWrite(
    "it has several lists of records, and a table has one. Name the columns of one list, or map the document first.",
    `Two of the lists are ${list.path.join(".")} and ${other.path.join(".")}.`,
  );
}

function rowsOfDocument(name: string, root: Members, columns: readonly string[]): Rows {
  const entries = Object.entries(root).filter((entry) => !isSchemaHint(entry));
  const attributes = entries.filter(isAttribute);
  const [child, other] = entries.filter((entry) => !isAttribute(entry));
  if (child && !other && (isNested(child[1]) || attributes.length === 0)) {
    // The root's name keeps its attributes apart from the rows' own.
    const shared = attributes.map(([key, value]) => [`${name}.${key.slice(1)}`, value]);
    const rows = rowsIn(...child, columns, shared.length > 0 ? Object.fromEntries(shared) : undefined);
    return isBlank(child[1]) ? { ...rows, items: [] } : rows;
  }
  if (entries.length === 0) return { items: [], rowOf: itself, isDocument: true };
  return { ...rowsOfRecord(Object.fromEntries(entries), columns), mayBeEmpty: !child || (!other && isBlank(child[1])) };
}

/** @throws FaultError */
export function rowsOf(payload: unknown, columns: readonly string[]): Rows {
  if (Array.isArray(payload)) return { items: payload, rowOf: itself, isDocument: false };
  if (!hasMembers(payload)) {
    const isUnparsed = typeof payload === "string" || types.isUint8Array(payload);
    const advice = isUnparsed ? " Read it first: XML with a transform of the kind xml-to-object." : "";
    throw cannotWrite(`it must be a list of rows, or an object.${advice}`);
  }
  const [name, root] = onlyEntryOf(payload) ?? [];
  const oneRow = { items: [payload], rowOf: itself, isDocument: false };
  // Columns that start at the top show that the payload is itself the row.
  const isFromTop = (column: string): boolean => column === name || (hasMembers(root) && column.startsWith(`${name}.`));
  if (name === undefined || (columns.length > 0 && columns.every(isFromTop))) return oneRow;
  if (Array.isArray(root)) return rowsIn(name, root, columns);
  if (hasMembers(root)) return rowsOfDocument(name, root, columns);
  return isBlank(root) ? { ...oneRow, items: [] } : oneRow;
}
