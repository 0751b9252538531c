import type { OpenReader } from "../../reader.js";
import { openRowsReader } from "../rows/reader.js";
import type { SettingsFor } from "../spec.js";
import type { format } from "./settings.js";

export const openReader: OpenReader<SettingsFor<typeof format>> = (settings, { userDir }) =>
  openRowsReader(settings, userDir, { name: "JSON Lines text", isUntyped: false, task: require.resolve("./task.js") });
