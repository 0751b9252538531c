import { choice, list, msgPath, record, required, text, verbatim, type Settings } from "../../../settings/fields.js";
import { defineKind, sourceRules, sourceSchema } from "../spec.js";

/** `type` is that of a Node-RED typed input. */
export const parameterSchema = {
  name: required(text()),
  value: msgPath(verbatim(), ({ type }) => type === "msg"),
  type: choice("str", "num", "bool", "msg", "flow", "global", "env", "jsonata"),
};
export type Parameter = Settings<typeof parameterSchema>;

export const kind = defineKind({
  name: "xslt",
  schema: { ...sourceSchema, parameters: list(record(parameterSchema)) },
  rules: sourceRules,
});
