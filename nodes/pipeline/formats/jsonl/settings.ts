import { splitsIntoRows } from "../rows/rules.js";
import { defineFormat, encodingSchema } from "../spec.js";

export const format = defineFormat({ name: "jsonl", schema: encodingSchema, rules: { split: [splitsIntoRows] } });
