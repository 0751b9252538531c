import { defineFormat } from "../spec.js";

export const format = defineFormat({
  name: "none",
  parses: false,
  parsedGrowth: 0,
  hasSchemas: false,
  hasEnvelope: true,
  rules: { schemas: [({ schemas }) => schemas.length > 0 && { key: "needsFormat" }] },
});
