// A value as the text of one cell.
import { types } from "node:util";
import { bytesOf } from "../../../model/payload.js";
import { withoutExponent } from "../../numbers.js";

/** Gives `value` in place of a date, a database's decimal or any other object that has a form of its own in JSON. */
function simplified(value: unknown): unknown {
  if (typeof value !== "object" || value === null || types.isUint8Array(value)) return value;
  // An invalid date would give null.
  if (types.isDate(value) && Number.isNaN(value.getTime())) return Number.NaN;
  return "toJSON" in value && typeof value.toJSON === "function" ? value.toJSON() : value;
}

/** Gives nothing for what has no true form as text, such as NaN. */
export function cellOf(given: unknown): string | undefined {
  const value = simplified(given);
  if (typeof value === "string") return value;
  if (value === null || value === undefined) return "";
  // Programs that import CSV seldom read an exponent.
  if (typeof value === "number") return Number.isFinite(value) ? withoutExponent(value) : undefined;
  if (typeof value === "boolean" || typeof value === "bigint") return String(value);
  if (typeof value !== "object") return undefined;
  if (Array.isArray(value) && value.length === 0) return "";
  return bytesOf(value).toString(types.isUint8Array(value) || types.isAnyArrayBuffer(value) ? "base64" : "utf8");
}

/** Spreadsheets pass over leading space, and some take the full-width forms of these signs too. */
const FORMULA = /^[\t\r]|^\s*[=+\-@＝＋－＠]/;
/** A dash, or a negative number with any country's separators. Neither has an operator or a name to evaluate. */
const NEGATIVE = /^ *-([.,]?\d[\d.,'’ \u00A0\u202F]*([eE][+-]?\d+)?%?)?$/;

/** A comma or semicolon before an `=`, or before another sign and then a call of a function or a program. */
const SEPARATOR_BEFORE_FORMULA = /[,;](?==|[+\-@][^,;]*[(|])/g;

/**
 * An apostrophe makes a spreadsheet show what follows as text. A spreadsheet splits by its own country's separator, which
 * need not be the file's `delimiter`, and a cell may then start in the middle of a value.
 */
export function withoutFormula(cell: string, delimiter: string): string {
  const text = cell.replace(SEPARATOR_BEFORE_FORMULA, (separator) =>
    separator === delimiter ? separator : `${separator}'`,
  );
  return FORMULA.test(text) && !NEGATIVE.test(text) ? `'${text}` : text;
}
