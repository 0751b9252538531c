// The formats whose documents are plain values: json, and none.
import { isRecord, type Msg } from "../../../model/message.js";
import { faultOrRethrow, expressionFailure, malformed } from "../../faults.js";
import { CHUNK_PARTS, type ParsedDocument, type Reader } from "../../reader.js";
import type { JsonInput } from "./task.js";
import type { Schemas } from "./schema.js";
import { sliceIsSpent, nextSlice } from "../../time-slice.js";
import type { Query } from "../../jsonata/query.js";
import { charsetOf, contentTypeOf, isRaw, notText, rawOf } from "../../text.js";
import { TaskRunner } from "../../threads/runner.js";

async function select(split: Query | undefined, msg: Msg, interchange: unknown): Promise<unknown[]> {
  if (!split) return [interchange];
  const selected = await split.in(msg, interchange).catch((error) => {
    throw expressionFailure(error, "malformed", "The split setting's expression failed on this document.");
  });
  if (Array.isArray(selected)) return selected;
  if (selected !== undefined && selected !== null) return [selected];
  if (split.startsEmpty(msg, interchange)) return [];
  throw malformed("The split setting selects nothing in this document: check its path.");
}

async function* chunksOf(documents: unknown[], check?: (document: unknown) => void): AsyncGenerator<ParsedDocument[]> {
  for (let start = 0; start < documents.length; start += CHUNK_PARTS) {
    while (sliceIsSpent()) await nextSlice();
    yield documents.slice(start, start + CHUNK_PARTS).map((payload, index) => {
      const place = `Document ${start + index + 1}`;
      try {
        check?.(payload);
        return { payload, place };
      } catch (error) {
        return { payload, place, fault: faultOrRethrow(error) };
      }
    });
  }
}

export function untouchedReader(split: Query | undefined): Reader {
  const whole = async ({ payload }: Msg): Promise<ParsedDocument> => ({ payload });
  return {
    whole,
    part: whole,
    async *parts(msg) {
      yield* chunksOf(await select(split, msg, msg.payload));
    },
    close() {},
  };
}

/** JSON posted with curl's default Content-Type, which `http in` has read as a form with the JSON for a name. */
function isMisreadForm(msg: Msg): boolean {
  const type = contentTypeOf(msg);
  if (!isRecord(msg.payload) || (type !== "application/x-www-form-urlencoded" && type !== "multipart/form-data"))
    return false;
  const fields = Object.entries(msg.payload);
  return fields.some(([name]) => /["{}]/.test(name)) || fields.every(([, value]) => value === "");
}

export async function jsonReader(split: Query | undefined, schemas?: Schemas): Promise<Reader> {
  const set = schemas && new (await import("./schema.js")).JsonSchemaSet(schemas);
  const runner = await new TaskRunner<JsonInput, unknown>(
    require.resolve("./task.js"),
    schemas,
    "malformed",
  ).openInline();

  async function parse(msg: Msg, validate: boolean): Promise<unknown> {
    const { payload } = msg;
    if (isRaw(payload))
      return runner.one({ raw: rawOf(msg, "JSON"), charset: charsetOf(msg), validate }, payload.length);
    if (payload === undefined || isMisreadForm(msg)) throw notText(msg, "JSON");
    if (validate) set?.check(payload);
    return payload;
  }

  return {
    whole: async (msg) => ({ payload: await parse(msg, true) }),
    async *parts(msg) {
      yield* chunksOf(await select(split, msg, await parse(msg, false)), (document) => set?.check(document));
    },
    async part({ payload }) {
      set?.check(payload);
      return { payload };
    },
    close: () => runner.close(),
  };
}
