import { expanded, text } from "../../../settings/fields.js";
import { requiredIf } from "../../../settings/rules.js";
import { defineFormat, encodingSchema } from "../spec.js";

/** The schemas of what stands before and after the bodies, for reading and for writing. */
export const framingSchema = { headerSchema: expanded(text()), trailerSchema: expanded(text()) };

export const format = defineFormat({
  name: "flatfile",
  schema: { ...framingSchema, ...encodingSchema },
  rules: { schemas: [({ schemas }) => requiredIf(schemas.length === 0)] },
  hasXPath: true,
  hasEnvelope: true,
  impliedSplit: ({ headerSchema, trailerSchema }) => (headerSchema || trailerSchema ? "/*" : ""),
});
