import { defineFormat } from "../spec.js";

export const format = defineFormat({ name: "json", hasEnvelope: true });
