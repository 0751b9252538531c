// Tries the settings of an open edit dialog on a sample document.
import type { RequestHandler } from "express";
import { FaultError, messageOf, type Fault, type Reason } from "../model/failure.js";
import { isRecord, MIB, type Msg, type Properties } from "../model/message.js";
import type { Part } from "../model/pipeline.js";
import { userDirOf } from "../palette/context.js";
import { flowHost, transformHost } from "../palette/expressions.js";
import { namespacesIn, openPipeline, openTransform } from "../pipeline/index.js";
import { jsonReader } from "../pipeline/readers/values.js";
import { openXml } from "../pipeline/readers/xml.js";
import { xmlTypeOf } from "../pipeline/schema.js";
import { looksLikeXml } from "../pipeline/text.js";
import { isEnvReference, readSettings, type Schema, type Settings } from "../settings/fields.js";
import { SettingError } from "../settings/problems.js";
import { pipelineRules, pipelineSchema, type PipelineSettings } from "../settings/receive-port.js";
import { brokenRules, type Rules } from "../settings/rules.js";
import { transformRules, transformSchema } from "../settings/transform.js";
import type { Node, NodeRed } from "../wires/node-red.js";

const MOST_DOCUMENTS = 20;
const LONGEST_TEXT = 2000;
const LONGEST_OUTPUT = MIB;
const TIME_LIMIT_MS = 30_000;

interface Problem {
  setting?: string;
  translatable?: SettingError["translatable"];
  reason?: Reason;
  description: string;
  detail?: string;
}

interface PipelinePreview {
  namespaces: { prefix: string; uri: string }[];
  /** The sample's own type; with a split, the envelope's. */
  type?: string;
  count: number;
  documents: { type?: string; properties: Properties; text: string; fault?: Fault }[];
  error?: Problem;
}

/** The node is not deployed yet, so its context is empty. */
const noContext = { get: (_key: string, _store: unknown, callback: (error: null) => void) => callback(null) };
const undeployed = { context: () => ({ flow: noContext, global: noContext }) } as unknown as Node;

function problemOf(error: unknown): Problem {
  if (error instanceof SettingError) {
    return { setting: error.setting, translatable: error.translatable, description: error.message };
  }
  if (!(error instanceof FaultError)) return { description: messageOf(error) };
  const { reason, description, detail } = error.fault;
  return { reason, description, detail };
}

/** Puts in the process's environment variables as a deploy would. Those of flows and groups are out of reach here. */
function withVariables(RED: NodeRed, raw: object): object {
  const { envVarExcludes } = RED.settings as { envVarExcludes?: string[] };
  return JSON.parse(JSON.stringify(raw), (_key, value: unknown) => {
    if (!isEnvReference(value)) return value;
    const name = String(value).slice(2, -1);
    return (Object.hasOwn(process.env, name) && !envVarExcludes?.includes(name) && process.env[name]) || value;
  }) as object;
}

function settingsOf<S extends Schema>(schema: S, rules: Rules<Settings<NoInfer<S>>>, raw: object): Settings<S> {
  const { settings, problems } = readSettings(schema, raw);
  const [problem] = [...problems, ...brokenRules(rules, settings)];
  if (problem?.translatable?.key === "unset") {
    throw new SettingError(problem.setting, { ...problem.translatable, key: "unsetInPreview" });
  }
  if (problem) throw problem;
  return settings;
}

function textOf(payload: unknown, longest: number): string {
  const text =
    typeof payload === "string" || Buffer.isBuffer(payload) ? String(payload) : JSON.stringify(payload, null, 2);
  return text.length > longest ? `${text.slice(0, longest)}…` : text;
}

async function readParts(
  RED: NodeRed,
  settings: PipelineSettings,
  msg: Msg,
  signal: AbortSignal,
  use: (part: Part) => void,
) {
  const userDir = userDirOf(RED);
  const pipeline = await openPipeline(settings, { userDir, maxBytes: Infinity, ...flowHost(RED, undeployed, signal) });
  signal.addEventListener("abort", () => void pipeline.close());
  if (!settings.split) return use(await pipeline.read(msg));
  for await (const parts of pipeline.split(msg)) parts.forEach(use);
}

async function previewPipeline(
  RED: NodeRed,
  raw: object,
  payload: Buffer,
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
        if (preview.count++ < MOST_DOCUMENTS)
          preview.documents.push({ type, properties, text: textOf(payload, LONGEST_TEXT), fault });
      },
    );
  } catch (error) {
    preview.error = problemOf(error);
  }
  return preview;
}

/** The sample as a receive port of the fitting format would hand it on. */
async function messageFrom(sample: Buffer, mustBeJson: boolean): Promise<Msg> {
  const xml = looksLikeXml(sample) && !mustBeJson;
  const reader = await (xml ? openXml({}) : jsonReader(undefined));
  try {
    return { payload: (await reader.whole({ payload: sample })).payload };
  } catch (error) {
    if (xml || mustBeJson || /^\s*[[{]/.test(sample.toString("utf8", 0, 100))) throw error;
    return { payload: sample.toString() };
  } finally {
    reader.close();
  }
}

async function previewTransform(RED: NodeRed, raw: object, sample: Buffer, signal: AbortSignal) {
  try {
    const settings = settingsOf(transformSchema, transformRules, raw);
    const transform = await openTransform(settings, transformHost(RED, undeployed, signal));
    if (signal.aborted) transform.close();
    signal.addEventListener("abort", () => transform.close());
    const { kind } = settings;
    const takesObjects = kind === "jsonata" || kind === "object-to-xml";
    const msg = takesObjects ? await messageFrom(sample, kind === "object-to-xml") : { payload: sample };
    const { payload, type } = (await transform.apply(msg)) ?? msg;
    const shown = payload === sample ? (await messageFrom(sample, false)).payload : payload;
    return { output: textOf(shown, LONGEST_OUTPUT), type };
  } catch (error) {
    return { output: "", error: problemOf(error) };
  }
}

type Preview = (RED: NodeRed, settings: object, sample: Buffer, signal: AbortSignal) => Promise<object>;

export function previewRoutes(RED: NodeRed): { path: string; handler: RequestHandler }[] {
  const handlerOf = (preview: Preview): RequestHandler => {
    const answer = async (body: unknown): Promise<object> => {
      const { settings, sample } = isRecord(body) ? body : {};
      const bytes = Buffer.from(typeof sample === "string" ? sample : "", "base64");
      const over = new AbortController();
      const timer = setTimeout(() => over.abort(new Error("The preview took too long.")), TIME_LIMIT_MS);
      try {
        return await preview(RED, isRecord(settings) ? withVariables(RED, settings) : {}, bytes, over.signal);
      } finally {
        clearTimeout(timer);
        over.abort();
      }
    };
    // Settings name files and hold expressions, so trying them is for those who could deploy them.
    const guard = RED.auth.needsPermission("flows.write");
    return (request, response, next) =>
      guard(request, response, (error?: unknown) => {
        if (error) return next(error);
        answer(request.body).then((result) => response.json(result), next);
      });
  };
  return [
    { path: "/preview/pipeline", handler: handlerOf(previewPipeline) },
    { path: "/preview/transform", handler: handlerOf(previewTransform) },
  ];
}
