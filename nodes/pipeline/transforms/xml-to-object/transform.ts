import { openXml } from "../../formats/xml/reader.js";
import type { OpenTransform } from "../transform.js";
import type { kind } from "./settings.js";

export const open: OpenTransform<typeof kind> = async ({ arrays }) => {
  // The object's keys have no prefixes, so any in the setting are dropped too.
  const reader = await openXml({ arrays: arrays.map((name) => name.replace(/^.*:/, "")), withoutText: true });
  return { apply: async (msg) => ({ payload: (await reader.whole(msg)).object }), close: () => reader.close() };
};
