import { checked, choice, list, number, required, text, verbatim } from "../../../settings/fields.js";
import { requiredIf } from "../../../settings/rules.js";
import { splitsIntoRows } from "../rows/rules.js";
import { defineFormat, encodingSchema } from "../spec.js";

export const format = defineFormat({
  name: "csv",
  schema: {
    delimiter: checked(verbatim(), (delimiter) => /["\r\n]/.test(delimiter) && { key: "notDelimiter" }),
    header: choice("auto", "yes", "no"),
    columns: list(required(text())),
    ...encodingSchema,
    skipLines: number(0, { min: 0, whole: true }),
    skipLastLines: number(0, { min: 0, whole: true }),
  },
  rules: {
    split: [splitsIntoRows],
    header: [({ header, columns }) => header === "auto" && columns.length > 0 && { key: "headerWithColumns" }],
    columns: [({ header, columns }) => requiredIf(header === "no" && columns.length === 0)],
  },
});
