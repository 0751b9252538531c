import { defineFormat } from "../spec.js";

export const format = defineFormat({ name: "xml", hasXPath: true, hasEnvelope: true });
