import { suggesting } from "../../../editor/controls/inputs.js";
import { textList } from "../../../editor/controls/lists.js";
import type { RowsFor } from "../../../editor/map-rows.js";
import { outputEncodingRow } from "../../../editor/output-encoding-row.js";
import type { kind } from "./settings.js";

export const rows: RowsFor<typeof kind> = {
  columns: { control: textList },
  delimiter: { control: suggesting(() => [",", ";", "tab", "|"]) },
  encoding: outputEncodingRow,
  header: { section: "writing" },
  formulas: { section: "writing" },
};
