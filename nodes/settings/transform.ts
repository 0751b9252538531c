import { choice, expanded, list, msgPath, record, required, text, verbatim, type Settings } from "./fields.js";
import type { Rules } from "./rules.js";

/** `type` is that of a Node-RED typed input. */
export const parameterSchema = {
  name: required(text()),
  value: msgPath(verbatim(), ({ type }) => type === "msg"),
  type: choice("str", "num", "bool", "msg", "flow", "global", "env", "jsonata"),
};

export const transformSchema = {
  name: text(),
  kind: choice("jsonata", "xslt", "xml-to-object", "object-to-xml", "validate"),
  source: verbatim(),
  file: expanded(text()),
  forType: text(),
  arrays: list(required(text())),
  parameters: list(record(parameterSchema)),
};
export type TransformSettings = Settings<typeof transformSchema>;

export const KINDS_WITH_SOURCE: readonly TransformSettings["kind"][] = ["jsonata", "xslt", "validate"];

export const transformRules: Rules<TransformSettings> = {
  source: [
    ({ kind, source, file }) =>
      KINDS_WITH_SOURCE.includes(kind) && file === "" && source.trim() === "" && { key: "needsSource" },
  ],
};
