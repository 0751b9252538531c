// The reader of a format whose document is a list of rows, such as CSV.
import { FaultError } from "../../../model/failure.js";
import { Footprint } from "../../../model/heap.js";
import type { Msg } from "../../../model/message.js";
import { withPlace } from "../../faults.js";
import type { Reader } from "../../reader.js";
import { readSchemaFiles } from "../../source-file.js";
import { isRaw } from "../../text.js";
import { TaskRunner } from "../../threads/runner.js";
import { nextSlice, sliceIsSpent } from "../../time-slice.js";
import { openLabelling } from "../encoding.js";
import { JSON_SCHEMA } from "../json/reader.js";
import type { StageSettings } from "../spec.js";
import type { Chunk, RowFormat, RowsInput, RowsSpec } from "./task.js";

interface RowsReading extends RowFormat {
  /** The module of the format's task, and what that needs besides a `RowsSpec`. */
  task: string;
  spec?: object;
}

const placeOf = (line: number): string => `Line ${line}`;

/** @throws SettingError */
export async function openRowsReader(
  settings: StageSettings & { format: string; encoding: string },
  userDir: string,
  { name, task, spec, isUntyped }: RowsReading,
): Promise<Reader> {
  const labelled = openLabelling(settings, name);
  const schemas = await readSchemaFiles(settings, userDir, JSON_SCHEMA);
  const set = schemas && new (await import("../json/schema.js")).JsonSchemaSet(schemas, isUntyped);
  const shared: RowsSpec = { name, isUntyped, schemas, split: settings.split !== "", allowEmpty: settings.allowEmpty };
  const runner = await new TaskRunner<RowsInput, Chunk>(task, { ...shared, ...spec }, "malformed").openInline();

  async function* chunksOf(msg: Msg): AsyncGenerator<Chunk> {
    const input = labelled(msg);
    for await (const chunk of runner.all(input, input.raw.length)) {
      while (sliceIsSpent()) await nextSlice();
      yield chunk;
    }
  }

  return {
    async *parts(msg) {
      for await (const { rows } of chunksOf(msg)) {
        yield rows.map(({ value, line, fault }) => ({ payload: value, place: placeOf(line), fault }));
      }
    },
    async whole(msg) {
      const table: unknown[] = [];
      const footprint = new Footprint("malformed", `The ${name}, as one table,`);
      for await (const { rows, heap } of chunksOf(msg)) {
        footprint.add(heap);
        for (const { value, line, fault } of rows) {
          if (fault) throw new FaultError(withPlace(fault, placeOf(line)));
          table.push(value);
        }
      }
      return { payload: table };
    },
    async part({ payload }) {
      if (!isRaw(payload)) {
        set?.check(payload);
        return { payload };
      }
      // The request that brought the interchange says nothing about this text, so only the payload is passed on.
      const { rows } = await runner.one({ ...labelled({ payload }), isKeptRow: true }, payload.length);
      if (rows[0]?.fault) throw new FaultError(rows[0].fault);
      return { payload: rows[0]?.value };
    },
    close: () => runner.close(),
  };
}
