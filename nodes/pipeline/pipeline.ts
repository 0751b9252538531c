// A receive port's stages in order: decrypt; then the format's reader parses, splits and validates; then promote.
import { FaultError } from "../model/failure.js";
import type { Msg } from "../model/message.js";
import { envelopeProperties, type Document, type EnvelopeValues, type Part, type Pipeline } from "../model/pipeline.js";
import { formatOf, splits, type PipelineSettings } from "../settings/pipeline.js";
import { faultOrRethrow, withPlace } from "./faults.js";
import type { OpenReader, ParsedDocument, Reader } from "./reader.js";
import type { PipelineHost } from "./host.js";
import { openUnwrapStage } from "./openpgp/receiving.js";
import { sliceIsSpent, nextSlice } from "./time-slice.js";
import { Promoter } from "./promote.js";
import { Scanner } from "./scan.js";

/** @throws SettingError */
export async function openPipeline(settings: PipelineSettings, host: PipelineHost): Promise<Pipeline> {
  const promoter = new Promoter(settings, host);
  const openPgp = await openUnwrapStage(host);
  const format = formatOf(settings);
  const { openReader } = require(`./formats/${format.name}/reader.js`) as { openReader: OpenReader<PipelineSettings> };
  const reader = await openReader(settings, host);

  const unwrap = (msg: Msg): Msg | Promise<Msg> => openPgp?.unwrap(msg) ?? msg;

  async function promote(msg: Msg, parsed: ParsedDocument, envelope?: EnvelopeValues): Promise<Document> {
    const properties = await promoter.from(msg, parsed, envelope);
    const { payload, type } = parsed;
    return type === undefined ? { payload, properties } : { payload, type, properties };
  }

  async function promotePart(msg: Msg, parsed: ParsedDocument, envelope?: EnvelopeValues): Promise<Part> {
    let { fault } = parsed;
    try {
      if (!fault) return await promote(msg, parsed, envelope);
    } catch (error) {
      fault = faultOrRethrow(error);
    }
    const { payload, type, place } = parsed;
    fault = withPlace(fault, place);
    if (!settings.recoverable) throw new FaultError(fault);
    return { payload, type, properties: envelopeProperties(envelope ?? {}), fault, place };
  }

  // Most ports never need these, and a second reader may take as long to open as the first.
  let lenientReader: Promise<Reader> | undefined;
  let scanner: Scanner | undefined;
  let isClosed = false;
  async function openScanner(): Promise<Scanner> {
    if (isClosed) throw new Error("The node has stopped.");
    if (settings.schemas.length > 0)
      lenientReader ??= reader.openLenient?.() ?? openReader({ ...settings, schemas: [] }, host);
    return (scanner ??= new Scanner((await lenientReader) ?? reader, new Promoter(settings, host, true)));
  }

  // A port with nothing to decrypt, parse or evaluate reads its messages without the cost of a promise.
  const isAsync = openPgp || format.parses || settings.promote.some(({ kind }) => kind !== "msg");
  return {
    codePage: reader.codePage,
    keyId: openPgp?.keyId,
    isFromDocument: (property, msg) => promoter.isFromDocument(property, msg),
    read: isAsync
      ? async (msg) => promote(msg, await reader.whole(await unwrap(msg)))
      : (msg) => ({ payload: msg.payload, properties: promoter.fromMessage(msg) }),
    async *split(msg) {
      const fromEnvelope = promoter.forEnvelopesOf(msg);
      let envelope: EnvelopeValues | undefined;
      for await (const chunk of reader.parts(await unwrap(msg))) {
        const parts: Part[] = [];
        for (const parsed of chunk) {
          while (sliceIsSpent()) await nextSlice();
          if (parsed.envelope) envelope = await fromEnvelope(parsed.envelope);
          const part = await promotePart(msg, parsed, envelope);
          parts.push(envelope ? { ...part, envelope } : part);
        }
        yield parts;
      }
    },
    async readPart(msg, { place, envelope = {} } = {}) {
      try {
        return await promote(msg, await reader.part(msg, place), envelope);
      } catch (error) {
        throw new FaultError(withPlace(faultOrRethrow(error), place));
      }
    },
    async *scan(msg, origin) {
      const opened = await openScanner();
      if (origin) yield [await opened.part(msg, origin.place, origin.envelope ?? {})];
      else if (splits(settings)) yield* opened.parts(msg, await unwrap(msg));
      else yield [await opened.whole(msg, await unwrap(msg))];
    },
    async close() {
      isClosed = true;
      openPgp?.close();
      reader.close();
      (await lenientReader?.catch(() => undefined))?.close();
    },
  };
}
