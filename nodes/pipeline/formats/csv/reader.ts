import { isRecord } from "../../../model/message.js";
import { malformed } from "../../faults.js";
import type { OpenReader } from "../../reader.js";
import { isRaw } from "../../text.js";
import { openRowsReader } from "../rows/reader.js";
import type { SettingsFor } from "../spec.js";
import type { format } from "./settings.js";
import type { CsvOptions } from "./table.js";

type CsvSettings = SettingsFor<typeof format>;

function optionsOf({ delimiter, header, columns, skipLines, skipLastLines }: CsvSettings): CsvOptions {
  // A tab cannot be typed into a form, so it may be spelled out.
  return { delimiter: /^(\\t|tab)$/i.test(delimiter) ? "\t" : delimiter, header, columns, skipLines, skipLastLines };
}

export const openReader: OpenReader<CsvSettings> = async (settings, { userDir }) => {
  const task = require.resolve("./task.js");
  const spec = optionsOf(settings);
  const reader = await openRowsReader(settings, userDir, { name: "CSV", isUntyped: true, task, spec });
  return {
    ...reader,
    async part(msg) {
      if (isRaw(msg.payload) || isRecord(msg.payload)) return reader.part(msg);
      throw malformed("The row does not fit its header. Resubmit it as an object with a value for each column.");
    },
  };
};
