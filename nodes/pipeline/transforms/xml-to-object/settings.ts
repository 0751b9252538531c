import { list, required, text } from "../../../settings/fields.js";
import { defineKind } from "../spec.js";

export const kind = defineKind({ name: "xml-to-object", schema: { arrays: list(required(text())) } });
