import { FaultError, type Fault } from "../../model/failure.js";
import type { Msg, Properties } from "../../model/message.js";
import type { Part } from "../../model/pipeline.js";
import { userDirOf } from "../../palette/context.js";
import { flowHost } from "../../palette/expressions.js";
import { namespacesIn, openPipeline } from "../../pipeline/index.js";
import { xmlTypeOf } from "../../pipeline/formats/xml/reader.js";
import { looksLikeXml, type Raw } from "../../pipeline/text.js";
import { pipelineRules, pipelineSchema, splits, type PipelineSettings } from "../../settings/pipeline.js";
import type { NodeRed } from "../../wires/node-red.js";
import { problemOf, settingsOf, textOf, undeployedNode, type Problem } from "./shared.js";

const MAX_DOCUMENTS = 20;
const LONGEST_TEXT = 2000;

interface PipelinePreview {
  namespaces: { prefix: string; uri: string }[];
  /** The sample's own type; with a split, the envelope's. */
  type?: string;
  count: number;
  documents: { type?: string; properties: Properties; text: string; fault?: Fault }[];
  error?: Problem;
}

async function readParts(
  RED: NodeRed,
  settings: PipelineSettings,
  msg: Msg,
  signal: AbortSignal,
  use: (part: Part) => void,
) {
  const userDir = userDirOf(RED);
  const pipeline = await openPipeline(settings, {
    userDir,
    maxBytes: Infinity,
    ...flowHost(RED, undeployedNode, signal),
  });
  signal.addEventListener("abort", () => void pipeline.close());
  if (!splits(settings)) return use(await pipeline.read(msg));
  for await (const parts of pipeline.split(msg)) parts.forEach(use);
}

/** What a receive port would make of the sample. */
export async function previewPipeline(
  RED: NodeRed,
  raw: object,
  payload: Raw,
  signal: AbortSignal,
): Promise<PipelinePreview> {
  const preview: PipelinePreview = { namespaces: namespacesIn(payload), count: 0, documents: [] };
  if (looksLikeXml(payload)) preview.type = await xmlTypeOf({ payload }).catch(() => undefined);
  try {
    const settings = settingsOf(pipelineSchema, pipelineRules, raw);
    // Every part is shown with its own fault, also where the first bad one would fail the whole.
    await readParts(
      RED,
      { ...settings, recoverable: true },
      { payload },
      signal,
      ({ payload, type, properties, fault }) => {
        if (fault && !settings.recoverable) preview.error ??= problemOf(new FaultError(fault));
        // A flat file's namespaces are only in the XML that is made of it.
        if (preview.count === 0 && preview.namespaces.length === 0 && looksLikeXml(payload))
          preview.namespaces = namespacesIn(payload);
        if (preview.count++ < MAX_DOCUMENTS)
          preview.documents.push({ type, properties, text: textOf(payload, LONGEST_TEXT), fault });
      },
    );
  } catch (error) {
    preview.error = problemOf(error);
  }
  return preview;
}
