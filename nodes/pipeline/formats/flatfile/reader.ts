import type { Msg } from "../../../model/message.js";
import { SettingError } from "../../../settings/fields.js";
import type { OpenReader, ParsedDocument } from "../../reader.js";
import { readSchemaFiles } from "../../source-file.js";
import { TaskRunner } from "../../threads/runner.js";
import { openLabelling } from "../encoding.js";
import type { SettingsFor } from "../spec.js";
import { loadLibxml } from "../xml/parse.js";
import { xmlSpecOf, XSD } from "../xml/reader.js";
import { withFraming } from "./schema/files.js";
import { codePageOf, layoutOf } from "./schema/open.js";
import { format } from "./settings.js";
import type { FlatFileInput, FlatFileSpec } from "./task.js";

/** A flat file takes about this many times as long as XML of its size, since its XML is that much larger. */
const GROWTH = 2;

export const openReader: OpenReader<SettingsFor<typeof format>> = async (settings, { userDir }) => {
  const { encoding, promote } = settings;
  const labelled = openLabelling(settings, "a flat file");
  const bodies = await readSchemaFiles(settings, userDir, XSD);
  if (!bodies) throw new SettingError("schemas", { key: "required" });
  const spec: FlatFileSpec = {
    schemas: await withFraming(bodies, settings, userDir),
    encoding,
    xml: xmlSpecOf({ ...settings, split: settings.split || format.impliedSplit(settings) }),
    envelopePromotions: promote.flatMap(({ kind, expression, scope }, index) =>
      scope === "envelope" && kind !== "msg" ? [{ setting: `promote[${index + 1}].scope`, expression }] : [],
    ),
  };
  const codePage = codePageOf(await layoutOf(await loadLibxml(), spec.schemas, encoding));
  const runner = new TaskRunner<FlatFileInput, ParsedDocument[]>(require.resolve("./task.js"), spec, "malformed");
  await runner.openInline();

  function run(msg: Msg, as: FlatFileInput["as"], place?: string): AsyncGenerator<ParsedDocument[]> {
    const input = { ...labelled(msg), as, place };
    return runner.all(input, GROWTH * input.raw.length);
  }

  async function one(chunks: AsyncIterable<ParsedDocument[]>): Promise<ParsedDocument> {
    let document: ParsedDocument = { payload: undefined };
    for await (const [first = document] of chunks) document = first;
    return document;
  }

  return {
    codePage,
    whole: async (msg) => one(run(msg, "whole")),
    parts: (msg) => run(msg, "parts"),
    part: async (msg, place) => one(run(msg, "part", place)),
    close: () => runner.close(),
  };
};
