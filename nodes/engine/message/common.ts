// A group or a batch is one message made of several. Besides their payloads it has only what is true of them all, so
// that no member is ever taken for another.
import { isDeepStrictEqual } from "node:util";
import { isPlainObject } from "../../model/message.js";

/** The value, if both are the same. */
export const agreed = <T>(a: T, b: T): T | undefined => (a === b || isDeepStrictEqual(a, b) ? a : undefined);

/** What both have alike, at any depth of plain objects. */
export function inCommon<T extends object>(a: T, b: T): T {
  const alike = Object.entries(a).flatMap(([name, value]: [string, unknown]) => {
    const other: unknown = Reflect.get(b, name);
    if (isPlainObject(value) && isPlainObject(other)) return [[name, inCommon(value, other)]];
    return isDeepStrictEqual(value, other) ? [[name, value]] : [];
  });
  return Object.fromEntries(alike) as T;
}
