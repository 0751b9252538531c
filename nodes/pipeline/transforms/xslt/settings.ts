import { choice, list, msgPath, record, required, text, verbatim, type Settings } from "../../../settings/fields.js";
import { defineKind, sourceRules, sourceSchema } from "../spec.js";

/** `type` is that of a Node-RED typed input. */
export const parameterSchema = {
  name: required(text()),
  value: msgPath(verbatim(), ({ type }) => type === "msg"),
  type: choice("str", "num", "bool", "msg", "flow", "global", "env", "jsonata"),
};
export type Parameter = Settings<typeof parameterSchema>;

/** JavaScript in the place of a function that the map has in C#, or calls on a .NET object. Without code it is missing. */
export const functionSchema = { name: required(text()), code: verbatim() };
export type MapFunction = Settings<typeof functionSchema>;

/** A function that a map calls, and for which `functions` must have code. */
export interface NeededFunction {
  /** An entry may have any of these names. The first is the plainest. */
  names: string[];
  /** Its text in the map, which is empty for a method of a .NET object. */
  source: string;
  parameters: string[];
}

export const kind = defineKind({
  name: "xslt",
  schema: { ...sourceSchema, parameters: list(record(parameterSchema)), functions: list(record(functionSchema)) },
  rules: sourceRules,
});
