import { validatingReader } from "../../schema.js";
import { sourceOf, type OpenTransform } from "../transform.js";
import type { kind } from "./settings.js";

export const open: OpenTransform<typeof kind> = async (settings, host) => {
  const reader = await validatingReader(await sourceOf(settings, host.userDir));
  return {
    apply: async (msg) => ({ payload: msg.payload, type: (await reader.whole(msg)).type }),
    close: () => reader.close(),
  };
};
