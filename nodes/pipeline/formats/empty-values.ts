// Why a JSONata split selects nothing: because the interchange has no documents, or because the path is wrong.
import { isRecord } from "../../model/message.js";
import { faultOrRethrow } from "../faults.js";
import { isRaw } from "../text.js";

const isObject = (value: unknown): value is Record<string, unknown> => isRecord(value) && !isRaw(value);
const memberOf = (value: unknown, name: string): unknown =>
  isObject(value) && Object.hasOwn(value, name) ? value[name] : undefined;

/** The values at a path, which goes through lists as in JSONata. A list at its end is one value. */
const valuesAt = (value: unknown, path: string[]): unknown[] =>
  path
    .reduce((values, name) => values.flat().map((one) => memberOf(one, name)), [value])
    .filter((one) => one !== undefined);

const isEmptyList = (value: unknown): boolean => Array.isArray(value) && value.length === 0;

/** Whether the path leads to lists that are there and empty, or passes through such. */
export const meetsEmptyList = (value: unknown, path: string[]): boolean =>
  [...path.keys(), path.length].some((length) => {
    const values = valuesAt(value, path.slice(0, length));
    return values.length > 0 && values.every(isEmptyList);
  });

function holdsNamesake(containers: unknown[], name: string): boolean {
  const values = new Set(containers);
  for (const value of values) {
    for (const [key, member] of isObject(value) || Array.isArray(value) ? Object.entries(value) : []) {
      if (typeof member !== "object" || member === null) continue;
      if (key.toLowerCase() === name.toLowerCase() && !isEmptyList(member)) return true;
      values.add(member);
    }
  }
  return false;
}

/** Whether the object that should hold the documents is there, and has none under another case or further down. */
export function hasContainer(value: unknown, path: string[]): boolean {
  const name = path.at(-1);
  const containers = valuesAt(value, path.slice(0, -1)).flat().filter(isObject);
  if (containers.length === 0) return false;
  return name === undefined || valuesAt(containers, [name]).length > 0 || !holdsNamesake(containers, name);
}

function withValueAt(value: unknown, [name, ...rest]: string[], replacement: unknown): unknown {
  if (name === undefined) return replacement;
  if (Array.isArray(value)) return value.map((item) => withValueAt(item, [name, ...rest], replacement));
  return isObject(value) ? { ...value, [name]: withValueAt(memberOf(value, name), rest, replacement) } : value;
}

/**
 * Whether a schema accepts the interchange and describes a list at the path. One that does not know the path says the
 * same of a list there as of any other value.
 */
export function schemaAllowsNone(validate: (value: unknown) => void, interchange: unknown, path: string[]): boolean {
  const complaintAbout = (value: unknown): string | undefined => {
    try {
      validate(value);
      return undefined;
    } catch (error) {
      return faultOrRethrow(error).description;
    }
  };
  // Documents that are there were left out by a condition, of which a schema says nothing.
  if (
    valuesAt(interchange, path)
      .flat()
      .some((value) => value !== null)
  )
    return false;
  const [ofList, ofOther] = [[], true].map((value) => complaintAbout(withValueAt(interchange, path, value)));
  return ofList !== ofOther && complaintAbout(interchange) === undefined;
}
