import { number, verbatim } from "../../../settings/fields.js";
import { defineFormat, encodingSchema } from "../spec.js";

export const format = defineFormat({
  name: "csv",
  schema: { delimiter: verbatim(","), ...encodingSchema, skipLines: number(0, { min: 0, whole: true }) },
  rules: { split: [({ split }) => split !== "" && split !== "rows" && { key: "notRows", values: { value: split } }] },
});
