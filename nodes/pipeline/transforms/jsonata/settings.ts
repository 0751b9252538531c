import { defineKind, sourceRules, sourceSchema } from "../spec.js";

export const kind = defineKind({
  name: "jsonata",
  schema: sourceSchema,
  rules: sourceRules,
  input: "any",
  languageOf: () => "jsonata",
});
