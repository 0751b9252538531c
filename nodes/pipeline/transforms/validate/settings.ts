import { defineKind, sourceRules, sourceSchema } from "../spec.js";

export const kind = defineKind({
  name: "validate",
  schema: sourceSchema,
  rules: sourceRules,
  languageOf: (schema) => (schema.trimStart().startsWith("{") ? "json" : "xml"),
  keepsReason: true,
});
