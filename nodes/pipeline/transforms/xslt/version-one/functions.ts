// The JavaScript functions that a rewritten XSLT 1.0 map calls. Saxon finds them among the globals of the worker thread.
import { numberFormatter, type DecimalFormat } from "./format-number.js";
import { toNumber } from "./numbers.js";

export function versionOneFunctions(formats: DecimalFormat[], onError: (error: unknown) => void) {
  const format = numberFormatter(formats);
  const esbFormatNumber: typeof format = (...args) => {
    try {
      return format(...args);
    } catch (error) {
      onError(error);
      throw error;
    }
  };
  return { esbNumber: toNumber, esbFormatNumber };
}

/** The XPath that calls one of them. */
export const callOf = (name: keyof ReturnType<typeof versionOneFunctions>, ...args: string[]): string =>
  `Q{http://saxonica.com/ns/globalJS}${name}(${args.join(", ")})`;
