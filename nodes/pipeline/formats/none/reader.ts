// The format `none` passes a payload on as it is. One that is an object or a list already can still be split.
import type { Msg } from "../../../model/message.js";
import type { OpenReader, ParsedDocument } from "../../reader.js";
import type { SettingsFor } from "../spec.js";
import { ValueSplitter } from "../value-splitter.js";
import type { format } from "./settings.js";

const unchanged = async ({ payload }: Msg): Promise<ParsedDocument> => ({ payload });

export const openReader: OpenReader<SettingsFor<typeof format>> = async (settings, host) => {
  const splitter = ValueSplitter.open(host, settings);
  return { whole: unchanged, part: unchanged, parts: (msg) => splitter.parts(msg, msg.payload), close() {} };
};
