import { types } from "node:util";
import type { PropertyValue } from "../model/message.js";
import { isNumber, isSafeNumber, withoutExponent } from "./numbers.js";

const ISO_DATE = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?))? ?(Z|[+-]\d\d(?::?\d\d)?)?$/i;
/** A smaller number is not taken for a date, since it could as well be seconds, or a day written as 20240131. */
const LEAST_EPOCH_MS = 1e11;
const BOOLEANS = new Map([
  ["true", true],
  ["1", true],
  ["false", false],
  ["0", false],
]);

function parseDate(text: string): Date | undefined {
  const [, day, time = "00:00", zone = "Z"] = ISO_DATE.exec(text) ?? [];
  // Date would read 30 February as a day in March.
  if (!day || new Date(day).toJSON()?.slice(0, 10) !== day) return undefined;
  return new Date(`${day}T${time}${zone.length === 3 ? `${zone}:00` : zone.toUpperCase()}`);
}

function toDate(value: unknown): Date | undefined {
  let date: Date | undefined;
  if (typeof value === "string") date = parseDate(value.trim());
  else if (types.isDate(value) || (typeof value === "number" && value >= LEAST_EPOCH_MS)) date = new Date(+value);
  return date && !Number.isNaN(date.getTime()) ? date : undefined;
}

function toNumber(value: unknown): number | undefined {
  if (typeof value === "number") return Number.isFinite(value) ? value : undefined;
  if (typeof value !== "string" && typeof value !== "bigint") return undefined;
  const text = String(value).trim();
  // A fraction may be rounded. A whole number may be an id, which would be a different id if it lost digits.
  const fits = isNumber(text) && (isSafeNumber(text) || (text.includes(".") && Math.abs(Number(text)) < 2 ** 53));
  return fits ? Number(text) : undefined;
}

function toText(value: unknown): string | undefined {
  if (typeof value === "string") return value;
  if (types.isDate(value)) return toDate(value)?.toISOString();
  if (typeof value === "number") return Number.isNaN(value) ? undefined : withoutExponent(value);
  return typeof value === "object" || typeof value === "function" ? undefined : String(value);
}

const toBoolean = (value: unknown): boolean | undefined => BOOLEANS.get(toText(value)?.trim().toLowerCase() ?? "");

/** The types of promoted properties. `convert` gives undefined for a value that does not fit; `wanted` says what does. */
export const PROPERTY_TYPES = {
  string: { convert: toText, wanted: "a single value" },
  number: { convert: toNumber, wanted: "a number such as 1234.5, of at most 15 digits" },
  boolean: { convert: toBoolean, wanted: "true, false, 1 or 0" },
  date: { convert: toDate, wanted: "a date such as 2024-01-31 or 2024-01-31T09:30:00Z" },
} satisfies Record<string, { convert(value: unknown): PropertyValue | undefined; wanted: string }>;
