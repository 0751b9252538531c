// Numbers to and from text, as XSLT 1.0 has them. Where processors differ, this follows libxslt.

/** An exponent is not XPath 1.0, but libxslt reads one, and senders write them. A plus sign and INF are no numbers. */
const NUMBER = /^[ \t\r\n]*-?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?[ \t\r\n]*$/i;

/** XPath 1.0's number(), of a value as Saxon hands it to JavaScript. An empty node set is null, and a date is text. */
export function toNumber(value: string | number | boolean | null): number {
  if (typeof value === "string") return NUMBER.test(value) ? Number(value) : NaN;
  return Number(value ?? NaN);
}

const PLAIN = new Intl.NumberFormat("en-US", { useGrouping: false, maximumSignificantDigits: 15 });

/** A number as XPath 1.0 writes it: a million is never 1.0E6. Like libxslt, it keeps 15 digits of a fraction. */
export function versionOneNumber(value: number): string {
  if (Number.isSafeInteger(value) || !Number.isFinite(value)) return String(value);
  const text = PLAIN.format(Number(value.toPrecision(15)));
  // From 1 to 10 libxslt writes one more. That is left off where it is only binary noise, as in 8.299999999999999.
  return /^-?[1-9]\.\d{13,}$/.test(text) ? value.toPrecision(16).replace(/0+$/, "") : text;
}
