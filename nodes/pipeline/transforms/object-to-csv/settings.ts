import { checked, flag, list, required, text, verbatim, type Field } from "../../../settings/fields.js";
import { optionalOutputEncoding } from "../../../settings/output-encoding.js";
import { defineKind } from "../spec.js";

/** A receive port's `header` is `yes` or `no`, so those words are taken here too. */
const header: Field<boolean> = {
  initial: true,
  parse: (raw, name) => raw === "yes" || (raw !== "no" && flag(true).parse(raw, name)),
};

export const kind = defineKind({
  name: "object-to-csv",
  input: "object",
  schema: {
    columns: checked(list(required(text())), (names) => new Set(names).size < names.length && { key: "columnTwice" }),
    delimiter: checked(verbatim(","), (delimiter) => /["\r\n]/.test(delimiter) && { key: "notDelimiter" }),
    encoding: optionalOutputEncoding,
    header,
    formulas: flag(),
  },
});
