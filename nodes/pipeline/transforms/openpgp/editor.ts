import { multilineSecret } from "../../../editor/controls/secrets.js";
import { textArea } from "../../../editor/controls/text-area.js";
import type { RowsFor } from "../../../editor/map-rows.js";
import { outputEncodingRow } from "../../../editor/output-encoding-row.js";
import type { kind } from "./settings.js";

export const rows: RowsFor<typeof kind> = {
  recipientKey: { control: textArea },
  signingKey: { control: multilineSecret },
  passphrase: {},
  armor: { section: "writing" },
  encoding: outputEncodingRow,
};
