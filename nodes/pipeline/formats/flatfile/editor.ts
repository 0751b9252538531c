import { encodingRow } from "../../../editor/encoding-row.js";
import type { RowsFor } from "../../../editor/format-rows.js";
import type { format } from "./settings.js";

export const rows: RowsFor<typeof format> = {
  headerSchema: { section: "reading" },
  trailerSchema: { section: "reading" },
  ...encodingRow,
};
