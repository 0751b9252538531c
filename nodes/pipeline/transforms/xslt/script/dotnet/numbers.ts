// Numbers as .NET Framework reads, writes and rounds them in the invariant culture.
import { trim } from "./text.js";

export const INT_MIN = -(2 ** 31);
export const INT_MAX = 2 ** 31 - 1;
const DIGITS = 15;

/** Thousands separators may stand anywhere after the first digit and before the point, so "1,5" is fifteen. */
const NUMBER = /^[\t-\r ]*[+-]?(?:\d[\d,]*(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?[\t-\r ]*$/i;
const SYMBOLS = new Set(["NaN", "Infinity", "-Infinity"]);

/** As Double.TryParse: gives nothing for text that is no number, or one that is too large. */
export function parseDouble(text: string): number | undefined {
  if (!NUMBER.test(text)) return SYMBOLS.has(trim(text)) ? Number(trim(text)) : undefined;
  const value = Number(text.replaceAll(",", ""));
  return Number.isFinite(value) ? value : undefined;
}

/** As Double.ToString: 15 digits, with an exponent from 1E+15 up and below 0.0001. */
export function formatDouble(value: number): string {
  if (!Number.isFinite(value)) return String(value);
  const rounded = value.toExponential(DIGITS - 1);
  const [digits = "", exponent = ""] = rounded.split("e");
  if (Number(exponent) > -5 && Number(exponent) < DIGITS) return String(Number(rounded));
  return `${Number(digits)}E${exponent.charAt(0)}${exponent.slice(1).padStart(2, "0")}`;
}

/** As the cast `(int)`, which gives the smallest int for whatever does not fit. */
export function castToInt(value: number): number {
  const whole = Math.trunc(value);
  return whole >= INT_MIN && whole <= INT_MAX ? whole : INT_MIN;
}

export function roundHalfToEven(value: number): number {
  const nearest = Math.round(value);
  return nearest - value === 0.5 && nearest % 2 !== 0 ? nearest - 1 : nearest;
}

/** As Math.Round, which scales in binary: 2.675 is a little less than it looks. Gives nothing where that throws. */
export function round(value: number, decimals: number): number | undefined {
  if (decimals < 0 || decimals > DIGITS) return undefined;
  const scale = Number(`1e${decimals}`);
  return Math.abs(value) < 1e16 ? roundHalfToEven(value * scale) / scale : value;
}
