import { MIB, type Msg } from "../../model/message.js";
import { transformHost } from "../../palette/expressions.js";
import { openTransform } from "../../pipeline/index.js";
import { openJson } from "../../pipeline/formats/json/reader.js";
import { openXml } from "../../pipeline/formats/xml/reader.js";
import { bufferOf, looksLikeXml, type Raw } from "../../pipeline/text.js";
import { fieldsOf } from "../../settings/credentials.js";
import { credentials, transformKindOf, transformRules, transformSchema } from "../../settings/transform.js";
import type { NodeRed } from "../../wires/node-red.js";
import { problemOf, settingsOf, textOf, undeployedNode } from "./shared.js";

export type Untimed = <T>(work: Promise<T>) => Promise<T>;

const LONGEST_OUTPUT = MIB;

/** The sample as a receive port of the fitting format would hand it on. */
async function messageFrom(sample: Raw, mustBeJson: boolean): Promise<Msg> {
  const xml = looksLikeXml(sample) && !mustBeJson;
  const reader = await (xml ? openXml({}) : openJson());
  try {
    return { payload: (await reader.whole({ payload: sample })).payload };
  } catch (error) {
    if (xml || mustBeJson || /^\s*[[{]/.test(bufferOf(sample).toString("utf8", 0, 100))) throw error;
    return { payload: bufferOf(sample).toString() };
  } finally {
    reader.close();
  }
}

export async function previewTransform(RED: NodeRed, raw: object, sample: Raw, signal: AbortSignal, untimed: Untimed) {
  try {
    const settings = settingsOf({ ...transformSchema, ...fieldsOf(credentials) }, transformRules, raw);
    // A large map takes longer to compile than a preview may run.
    const transform = await untimed(openTransform(settings, transformHost(RED, undeployedNode, signal)));
    signal.addEventListener("abort", () => transform.close());
    const { input } = transformKindOf(settings);
    const msg = input === "bytes" ? { payload: sample } : await messageFrom(sample, input === "object");
    const { payload, type, charset, context } = (await transform.apply(msg)) ?? { payload: msg.payload };
    const shown = payload === sample ? (await messageFrom(sample, false)).payload : payload;
    return {
      output: textOf(shown, LONGEST_OUTPUT, charset),
      type,
      ...(context?.Warnings ? { warnings: context.Warnings } : {}),
    };
  } catch (error) {
    return { output: "", error: problemOf(error) };
  }
}
