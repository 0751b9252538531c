import { transformHost } from "../../palette/expressions.js";
import { sourceRules, sourceSchema } from "../../pipeline/transforms/spec.js";
import { neededFunctions } from "../../pipeline/transforms/xslt/script/needed.js";
import type { NodeRed } from "../../wires/node-red.js";
import { problemOf, settingsOf, undeployedNode } from "./shared.js";

/** Lists the functions of a map that need JavaScript. It takes no sample, and compiles nothing. */
export async function previewFunctions(RED: NodeRed, raw: object, _sample: unknown, signal: AbortSignal) {
  try {
    const { userDir } = transformHost(RED, undeployedNode, signal);
    return { needed: await neededFunctions(settingsOf(sourceSchema, sourceRules, raw), userDir) };
  } catch (error) {
    return { error: problemOf(error) };
  }
}
