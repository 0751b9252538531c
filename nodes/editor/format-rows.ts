// The rows that the formats add to a receive port's dialog.
import { FORMATS } from "../pipeline/formats/table.js";
import type { Schema, Settings } from "../settings/fields.js";
import type { Row, Rows } from "./spec.js";
import { variantRows } from "./variant-rows.js";

/** One row for each of a format's own settings, in the order in which the dialog shows them. */
export type RowsFor<Format extends { schema: Schema }> = Record<
  keyof Format["schema"],
  Row<Settings<Format["schema"]>>
>;

export const formatRows = variantRows(
  "format",
  FORMATS.map(({ name, schema }) => {
    // A format with no settings of its own has no editor.ts.
    if (Object.keys(schema).length === 0) return { name };
    // The bundler includes every file that this pattern can match.
    const { rows } = require(`../pipeline/formats/${name}/editor.ts`) as { rows: Rows<unknown> };
    return { name, rows };
  }),
);

/** `format` is what the dialog holds, which may be an environment variable and so name no format. */
export const hasXPath = (format: unknown): boolean => FORMATS.some((known) => known.name === format && known.hasXPath);
