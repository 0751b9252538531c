import type { RowsFor } from "../../editor/adapter-rows.js";
import { outputEncodingRow } from "../../editor/output-encoding-row.js";
import type { transport } from "./settings.js";

export const transportRows: RowsFor<typeof transport> = { encoding: { ...outputEncodingRow, section: "text" } };
