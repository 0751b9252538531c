import { sourceRows, type RowsFor } from "../../../editor/map-rows.js";
import { outputEncodingRow } from "../../../editor/output-encoding-row.js";
import type { kind } from "./settings.js";

export const rows: RowsFor<typeof kind> = {
  file: sourceRows.file,
  encoding: outputEncodingRow,
  headerSchema: { section: "writing" },
  trailerSchema: { section: "writing" },
};
