import path from "node:path";
import type { Msg } from "../model/message.js";
import { readSource, type SourceFile } from "./source-file.js";
import { jsonReader } from "./formats/json/reader.js";
import { openXml } from "./formats/xml/reader.js";
import { looksLikeXml } from "./text.js";
import type { Reader } from "./reader.js";

export interface Schema {
  /** @throws FaultError: `malformed`, `unknown-type` or `invalid` */
  check(payload: unknown): Promise<void>;
  close(): Promise<void>;
}

export function schemaReader(source: SourceFile): Promise<Reader> {
  const schemas = { sources: [source], imports: new Map() };
  return looksLikeXml(source.bytes) ? openXml({ schemas, withoutText: true }) : jsonReader(undefined, schemas);
}

/** An XSD or a JSON Schema. @throws SettingError */
export async function openSchema(file: string, userDir: string): Promise<Schema> {
  const reader = await schemaReader(await readSource("schema", path.resolve(userDir, file)));
  return {
    check: async (payload) => void (await reader.whole({ payload })),
    close: async () => reader.close(),
  };
}

let plainXml: Promise<Reader> | undefined;

/** The `namespace#root` of an XML payload. @throws FaultError: `malformed` */
export async function xmlTypeOf(msg: Msg): Promise<string | undefined> {
  plainXml ??= openXml({ withoutText: true });
  return (await (await plainXml).whole(msg)).type;
}

export async function checkWellFormed(payload: unknown): Promise<void> {
  await xmlTypeOf({ payload });
}
