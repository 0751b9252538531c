// The task of a format whose document is a list of rows, such as CSV. The format reads the rows; this validates them and
// gives them in chunks.
import type { Fault } from "../../../model/failure.js";
import { Footprint } from "../../../model/heap.js";
import { faultOrRethrow } from "../../faults.js";
import { CHUNK_PARTS, CHUNK_SIZE } from "../../reader.js";
import type { SchemaFiles } from "../../source-file.js";
import type { Task } from "../../threads/task.js";
import type { LabelledRaw } from "../encoding.js";

export interface RowFormat {
  /** The format's name, as a failure gives it. */
  name: string;
  /** Every value is text, which counts for a schema as the number or boolean that it spells. */
  isUntyped: boolean;
}

export interface RowsSpec extends RowFormat {
  schemas?: SchemaFiles;
  split: boolean;
  allowEmpty: boolean;
}

export interface RowsInput extends LabelledRaw {
  /** The text is not a document, but what was kept of one row that failed. It gives exactly one row. */
  isKeptRow?: boolean;
}

export interface Row {
  /** For a row that could not be read, this is its text, for an operator to correct. */
  value: unknown;
  line: number;
  fault?: Fault;
}

export interface ReadRow extends Row {
  /** The bytes of heap that the value takes. */
  heap: number;
  /** What to keep in place of the value, if that breaks the schema. */
  kept?: string;
}

export interface Chunk {
  rows: Row[];
  heap: number;
}

export async function openRowsTask(
  { name, isUntyped, schemas, split }: RowsSpec,
  rowsOf: (input: RowsInput) => Iterable<ReadRow>,
): Promise<Task<RowsInput, Chunk>> {
  const set = schemas && new (await import("../json/schema.js")).JsonSchemaSet(schemas, isUntyped);
  // Schemas that describe a list are for all the rows together. Others are for each row.
  const [forList, forRow] = !split && set?.describesList ? [set] : [undefined, set];

  function validated({ value, line, fault, kept }: ReadRow): Row {
    if (fault) return { value, line, fault };
    try {
      forRow?.check(value);
      return { value, line };
    } catch (error) {
      return { value: kept ?? value, line, fault: faultOrRethrow(error) };
    }
  }

  return {
    *run(input) {
      const list: unknown[] = [];
      const footprint = new Footprint("malformed", `The ${name}`);
      let chunk: Chunk = { rows: [], heap: 0 };
      for (const row of rowsOf(input)) {
        if (forList) {
          // Each row counts twice, since validation makes a copy of the list.
          footprint.add(2 * row.heap);
          list.push(row.value);
        }
        chunk.heap += row.heap;
        if (chunk.rows.push(validated(row)) < CHUNK_PARTS && chunk.heap < CHUNK_SIZE) continue;
        yield chunk;
        chunk = { rows: [], heap: 0 };
      }
      if (chunk.rows.length > 0) yield chunk;
      forList?.check(list);
    },
  };
}
