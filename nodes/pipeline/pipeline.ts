import path from "node:path";
import { FaultError } from "../model/failure.js";
import type { Msg } from "../model/message.js";
import type { Document, Part, Pipeline } from "../model/pipeline.js";
import { SettingError } from "../settings/fields.js";
import type { PipelineSettings } from "../settings/receive-port.js";
import { faultOrRethrow, withPlace } from "./faults.js";
import { readSource } from "./source-file.js";
import type { ParsedDocument, Reader } from "./reader.js";
import type { PipelineHost } from "./host.js";
import type { DecryptSpec } from "./openpgp/decrypt-task.js";
import type { Schemas } from "./formats/json/schema.js";
import { unlock } from "./openpgp/key.js";
import { sliceIsSpent, nextSlice } from "./time-slice.js";
import { Promoter } from "./promote.js";
import { Query } from "./jsonata/query.js";
import { csvReader } from "./formats/csv/reader.js";
import { jsonReader, untouchedReader } from "./formats/json/reader.js";
import { xmlReader } from "./formats/xml/reader.js";
import { bufferOf, looksLikeXml, rawOf, type Raw } from "./text.js";
import { TaskRunner } from "./threads/runner.js";

async function readSchemas({ schemas, format }: PipelineSettings, userDir: string): Promise<Schemas | undefined> {
  if (schemas.length === 0) return undefined;
  const sources = [];
  for (const [index, file] of schemas.entries()) {
    const source = await readSource(`schemas[${index + 1}]`, path.resolve(userDir, file));
    if (looksLikeXml(source.bytes) !== (format === "xml")) {
      const wanted = format === "xml" ? "an XSD" : "a JSON Schema";
      throw new SettingError(source.setting, `${source.path} is not ${wanted}, which the format ${format} needs`);
    }
    sources.push(source);
  }
  return { sources, imports: new Map() };
}

async function openReader(settings: PipelineSettings, host: PipelineHost): Promise<Reader> {
  const schemas = await readSchemas(settings, host.userDir);
  if (settings.format === "xml") return xmlReader(settings, schemas);
  if (settings.format === "csv") return csvReader(settings, schemas);
  const split = settings.split ? new Query(host, "split", settings.split) : undefined;
  return settings.format === "json" ? jsonReader(split, schemas) : untouchedReader(split);
}

/** @throws SettingError */
export async function openPipeline(settings: PipelineSettings, host: PipelineHost): Promise<Pipeline> {
  const promoter = new Promoter(settings, host);
  const key = host.decryptionKey?.trim() ? await unlock(host.decryptionKey, host.passphrase) : undefined;
  const secret = key && ({ unlockedKey: key.write(), maxBytes: host.maxBytes } satisfies DecryptSpec);
  // Always in a thread: a small message may unpack to a large one.
  const decrypter =
    secret && new TaskRunner<Raw, Uint8Array>(require.resolve("./openpgp/decrypt-task.js"), secret, "decrypt");
  const reader = await openReader(settings, host);

  async function decrypt(msg: Msg): Promise<Msg> {
    if (!decrypter) return msg;
    let raw: Raw;
    try {
      raw = rawOf(msg, "an OpenPGP message");
    } catch (error) {
      throw new FaultError({ ...faultOrRethrow(error), reason: "decrypt" });
    }
    return { ...msg, payload: bufferOf(await decrypter.one(raw, raw.length)) };
  }

  async function promote(msg: Msg, found: ParsedDocument): Promise<Document> {
    const properties = await promoter.from(msg, found);
    const { payload, type } = found;
    return type === undefined ? { payload, properties } : { payload, type, properties };
  }

  async function promotePart(msg: Msg, found: ParsedDocument): Promise<Part> {
    let { fault } = found;
    try {
      if (!fault) return await promote(msg, found);
    } catch (error) {
      fault = faultOrRethrow(error);
    }
    const { payload, type, place } = found;
    fault = withPlace(fault, place);
    if (!settings.recoverable) throw new FaultError(fault);
    return { payload, type, properties: {}, fault, place };
  }

  const waits = key || settings.format !== "none" || settings.promote.some(({ kind }) => kind !== "msg");
  return {
    keyId: key?.getFingerprint(),
    read: waits
      ? async (msg) => promote(msg, await reader.whole(await decrypt(msg)))
      : (msg) => ({ payload: msg.payload, properties: promoter.fromMessage(msg) }),
    async *split(msg) {
      for await (const chunk of reader.parts(await decrypt(msg))) {
        const parts: Part[] = [];
        for (const found of chunk) {
          while (sliceIsSpent()) await nextSlice();
          parts.push(await promotePart(msg, found));
        }
        yield parts;
      }
    },
    async readPart(msg, place) {
      try {
        return await promote(msg, await reader.part(msg));
      } catch (error) {
        throw new FaultError(withPlace(faultOrRethrow(error), place));
      }
    },
    async close() {
      decrypter?.close();
      reader.close();
    },
  };
}
