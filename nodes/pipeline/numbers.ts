const DECIMAL = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;

export const isNumber = (text: string): boolean => DECIMAL.test(text);

const digitsOf = (text: string): string => /[1-9](\d*[1-9])?/.exec(text.replace(/e.*|\./gi, ""))?.[0] ?? "";

/** Whether a double keeps every digit of this number. */
export function isSafeNumber(text: string): boolean {
  const value = Number(text);
  if (/^[+-]?\d+$/.test(text)) return Number.isSafeInteger(value);
  return Number.isFinite(value) && digitsOf(String(value)) === digitsOf(text);
}
