import { FaultError } from "../../../model/failure.js";
import { Footprint } from "../../../model/heap.js";
import { isRecord, type Msg } from "../../../model/message.js";
import { SettingError } from "../../../settings/fields.js";
import { faultOrRethrow, malformed, withPlace } from "../../faults.js";
import type { OpenReader, ParsedDocument } from "../../reader.js";
import { readSchemaFiles } from "../../source-file.js";
import { sliceIsSpent, nextSlice } from "../../time-slice.js";
import { isRaw } from "../../text.js";
import { TaskRunner } from "../../threads/runner.js";
import { openLabelling, type LabelledRaw } from "../encoding.js";
import { JSON_SCHEMA } from "../json/reader.js";
import type { SettingsFor } from "../spec.js";
import type { format } from "./settings.js";
import { costOfRow, type CsvSpec, type Row } from "./task.js";

type CsvSettings = SettingsFor<typeof format>;

function specOf({ delimiter, skipLines }: CsvSettings): CsvSpec {
  if (/["\r\n]/.test(delimiter)) throw new SettingError("delimiter", "cannot hold a quote or a line break");
  // A tab cannot be typed into a form, so it may be spelled out.
  return { delimiter: /^(\\t|tab)$/i.test(delimiter) ? "\t" : delimiter, skipLines };
}

export const openReader: OpenReader<CsvSettings> = async (settings, { userDir }) => {
  const schemas = await readSchemaFiles(settings, userDir, JSON_SCHEMA);
  const spec = specOf(settings);
  const labelled = openLabelling(settings, "CSV");
  const set = schemas && new (await import("../json/schema.js")).JsonSchemaSet(schemas, true);
  // Schemas that describe a list are for the whole table, which the task checks. Others are for each row.
  const checksTable = !settings.split && set?.describesList;
  if (checksTable) spec.tableSchemas = schemas;
  const runner = await new TaskRunner<LabelledRaw, Row[]>(require.resolve("./task.js"), spec, "malformed").openInline();

  function validateRow({ value, line, problem }: Row): ParsedDocument {
    const parsed = { payload: value, place: `Line ${line}` };
    try {
      if (problem) throw malformed(problem);
      if (!checksTable) set?.check(value);
      return parsed;
    } catch (error) {
      return { ...parsed, fault: faultOrRethrow(error) };
    }
  }

  async function* parts(msg: Msg): AsyncGenerator<ParsedDocument[]> {
    const input = labelled(msg);
    for await (const rows of runner.all(input, input.raw.length)) {
      while (sliceIsSpent()) await nextSlice();
      yield rows.map(validateRow);
    }
  }

  return {
    parts,
    async whole(msg) {
      const table: unknown[] = [];
      const footprint = new Footprint("malformed", "The CSV, as one table,");
      for await (const rows of parts(msg)) {
        for (const { payload, place, fault } of rows) {
          if (fault) throw new FaultError(withPlace(fault, place));
          footprint.add(costOfRow(payload as object));
          table.push(payload);
        }
      }
      return { payload: table };
    },
    async part({ payload }) {
      if (!isRecord(payload) || isRaw(payload)) {
        throw malformed("The row does not fit its header. Resubmit it as an object with a value for each column.");
      }
      set?.check(payload);
      return { payload };
    },
    close: () => runner.close(),
  };
};
