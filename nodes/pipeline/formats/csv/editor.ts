import type { Control } from "../../../editor/controls/control.js";
import { suggesting } from "../../../editor/controls/inputs.js";
import { textOf } from "../../../editor/dom.js";
import { encodingRow } from "../../../editor/encoding-row.js";
import type { RowsFor } from "../../../editor/format-rows.js";
import type { format } from "./settings.js";

/** A tab can be neither seen nor typed in a text box, so it is written `\t` there. */
const delimiterInput: Control = (slot) => {
  const input = suggesting(() => [",", ";", "|", "\\t"])({
    ...slot,
    value: textOf(slot.value).replaceAll("\t", "\\t"),
  });
  return { read: () => textOf(input.read()).replaceAll("\\t", "\t") };
};

export const rows: RowsFor<typeof format> = {
  delimiter: { section: "reading", control: delimiterInput },
  ...encodingRow,
  skipLines: { section: "reading" },
};
