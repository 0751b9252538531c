import { suggesting } from "./controls/inputs.js";

const COMMON = ["utf-8", "utf-8-bom", "utf-16le", "windows-1252", "windows-1250", "iso-8859-1", "iso-8859-15", "ascii"];

/** The row of the `encoding` setting of whatever writes text. */
export const outputEncodingRow = { control: suggesting(() => COMMON) };
