// The `folder` source takes files out of a folder, and the `file` transport writes them into one.
import { choice, expanded, seconds, text } from "../../settings/fields.js";
import { outputEncoding } from "../../settings/output-encoding.js";
import { requiredIf, type Rule } from "../../settings/rules.js";
import { timeZone } from "../../settings/time-zone.js";
import { defineSource, defineTransport } from "../spec.js";
import { fileNameProblem } from "../../settings/file-names.js";

const folder = expanded(text());
const needsFolder: Rule<{ folder: string }> = ({ folder }) => requiredIf(folder === "");

export const source = defineSource({
  name: "folder",
  // A blank `settle` stands for the default of each source that has this setting.
  schema: { folder, pattern: expanded(text("*")), settle: seconds(undefined, { min: 0 }) },
  rules: { folder: [needsFolder], pattern: [({ pattern }) => /[/\\]/.test(pattern) && { key: "notMask" }] },
});

export const transport = defineTransport({
  name: "file",
  addressProperties: ({ fileName }) => (/%SourceFileName%/i.test(String(fileName)) ? ["SourceFileName"] : []),
  schema: {
    folder,
    fileName: expanded(text("%MessageID%")),
    copyMode: choice("create", "overwrite", "append"),
    encoding: outputEncoding,
    timeZone: timeZone("UTC"),
  },
  rules: {
    folder: [needsFolder, ({ folder }) => folder.includes("{{") && { key: "folderTemplate" }],
    fileName: [({ fileName }) => fileNameProblem(fileName)],
  },
});
