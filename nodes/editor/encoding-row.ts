import type { encodingSchema } from "../pipeline/formats/spec.js";
import { suggesting } from "./controls/inputs.js";
import type { RowsFor } from "./format-rows.js";

const COMMON = ["utf-8", "windows-1252", "iso-8859-15", "utf-16le", "cp850", "cp437", "shift_jis"];

/** The row of the `encoding` setting of every format that has it. */
export const encodingRow: RowsFor<{ schema: typeof encodingSchema }> = {
  encoding: { section: "reading", control: suggesting(() => COMMON) },
};
