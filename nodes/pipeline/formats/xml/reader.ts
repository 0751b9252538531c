import type { Msg } from "../../../model/message.js";
import { SettingError } from "../../../settings/fields.js";
import type { PipelineSettings } from "../../../settings/receive-port.js";
import type { ParsedDocument, Reader } from "../../reader.js";
import type { XmlInput, XmlSpec } from "./task.js";
import type { Schemas } from "../json/schema.js";
import { charsetOf, rawOf } from "../../text.js";
import { TaskRunner } from "../../threads/runner.js";

export async function openXml(spec: XmlSpec): Promise<Reader> {
  const runner = await new TaskRunner<XmlInput, ParsedDocument[]>(
    require.resolve("./task.js"),
    spec,
    "malformed",
  ).openInline();
  const inputOf = (msg: Msg, split: boolean): XmlInput => ({ raw: rawOf(msg, "XML"), charset: charsetOf(msg), split });
  const read = async (input: XmlInput): Promise<ParsedDocument> =>
    (await runner.one(input, input.raw.length))[0] as ParsedDocument;
  return {
    whole: async (msg) => read(inputOf(msg, false)),
    part: async ({ payload }) => read(inputOf({ payload }, false)),
    parts(msg) {
      const input = inputOf(msg, true);
      return runner.all(input, input.raw.length);
    },
    close: () => runner.close(),
  };
}

export function xmlReader({ split, promote, namespaces }: PipelineSettings, schemas?: Schemas): Promise<Reader> {
  for (const [index, { prefix, uri }] of namespaces.entries()) {
    if (namespaces.slice(0, index).some((earlier) => earlier.prefix === prefix && earlier.uri !== uri)) {
      throw new SettingError(`namespaces[${index + 1}].prefix`, `${prefix} already stands for another namespace`);
    }
  }
  return openXml({
    schemas,
    split,
    namespaces: Object.fromEntries(namespaces.map(({ prefix, uri }) => [prefix, uri])),
    select: promote.map(({ kind, expression }, index) =>
      kind === "xpath" ? { setting: `promote[${index + 1}].expression`, source: expression } : undefined,
    ),
    arrays: promote.some(({ kind }) => kind === "jsonata") ? [] : undefined,
  });
}
