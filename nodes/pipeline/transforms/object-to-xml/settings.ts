import { defineKind } from "../spec.js";

export const kind = defineKind({ name: "object-to-xml", input: "object" });
