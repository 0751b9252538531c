import { optionalOutputEncoding } from "../../../settings/output-encoding.js";
import { requiredIf } from "../../../settings/rules.js";
import { framingSchema } from "../../formats/flatfile/settings.js";
import { defineKind, sourceSchema } from "../spec.js";

export const kind = defineKind({
  name: "xml-to-flatfile",
  schema: { file: sourceSchema.file, encoding: optionalOutputEncoding, ...framingSchema },
  rules: { file: [({ file }) => requiredIf(file === "")] },
});
