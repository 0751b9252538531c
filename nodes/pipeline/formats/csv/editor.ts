import type { Control } from "../../../editor/controls/control.js";
import { suggesting } from "../../../editor/controls/inputs.js";
import { textList } from "../../../editor/controls/lists.js";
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
  header: { section: "reading" },
  columns: { section: "reading", control: textList, when: { header: ["no"] } },
  ...encodingRow,
  skipLines: { section: "reading" },
  skipLastLines: { section: "reading" },
};
