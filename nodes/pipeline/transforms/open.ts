import type { Msg } from "../../model/message.js";
import { transformKindOf, type TransformSettings } from "../../settings/transform.js";
import { failure, faultOrRethrow } from "../faults.js";
import { xmlTypeOf } from "../formats/xml/reader.js";
import { looksLikeXml } from "../text.js";
import type { Transform, TransformHost } from "./transform.js";

const typeOf = async (msg: Msg): Promise<string | undefined> =>
  msg.esb?.type ?? (looksLikeXml(msg.payload) ? xmlTypeOf(msg) : undefined);

/** Opens the node's kind of transform, and adds what holds for every kind: `forType`, and the reason of a failure. */
export async function openTransform(settings: TransformSettings, host: TransformHost): Promise<Transform> {
  const { forType } = settings;
  const { name, keepsReason } = transformKindOf(settings);
  const { open } = require(`./${name}/transform.js`) as { open: typeof openTransform };
  const transform = await open(settings, host);
  return {
    async apply(msg) {
      try {
        return forType && (await typeOf(msg)) !== forType ? undefined : await transform.apply(msg);
      } catch (error) {
        const { description, detail, type } = faultOrRethrow(error);
        throw keepsReason ? error : failure("transform", description, detail, type);
      }
    },
    close: () => transform.close(),
  };
}
