import { number, text, verbatim } from "../../../settings/fields.js";
import { defineFormat } from "../spec.js";

export const format = defineFormat({
  name: "csv",
  schema: { delimiter: verbatim(","), encoding: text("utf-8"), skipLines: number(0, { min: 0, whole: true }) },
  rules: { split: [({ split }) => split !== "" && split !== "rows" && { key: "notRows", values: { value: split } }] },
});
