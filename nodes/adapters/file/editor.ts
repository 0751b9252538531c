import type { RowsFor } from "../../editor/adapter-rows.js";
import { duration } from "../../editor/controls/inputs.js";
import type { source, transport } from "./settings.js";

export const sourceRows: RowsFor<typeof source> = {
  folder: {},
  pattern: {},
  settle: { section: "reading", control: duration },
};

export const transportRows: RowsFor<typeof transport> = {
  folder: {},
  fileName: {},
  copyMode: { section: "file" },
};
