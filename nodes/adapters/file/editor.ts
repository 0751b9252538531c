import type { RowsFor } from "../../editor/adapter-rows.js";
import { duration, suggesting } from "../../editor/controls/inputs.js";
import { outputEncodingRow } from "../../editor/output-encoding-row.js";
import type { source, transport } from "./settings.js";

export const sourceRows: RowsFor<typeof source> = {
  folder: {},
  pattern: {},
  settle: { section: "reading", control: duration },
};

export const transportRows: RowsFor<typeof transport> = {
  folder: {},
  fileName: {},
  timeZone: {
    when: { fileName: (fileName) => /%(date|time|datetime)%|\$\{/i.test(fileName) },
    control: suggesting(() => Intl.supportedValuesOf("timeZone")),
  },
  copyMode: { section: "file" },
  encoding: { ...outputEncodingRow, section: "text" },
};
