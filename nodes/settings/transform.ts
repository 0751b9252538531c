import { choice, expanded, list, msgPath, record, required, text, verbatim, type Settings } from "./fields.js";
import type { Rules } from "./rules.js";
import { variantNamed, variantSchema } from "./variants.js";

/** `type` is that of a Node-RED typed input. */
export const parameterSchema = {
  name: required(text()),
  value: msgPath(verbatim(), ({ type }) => type === "msg"),
  type: choice("str", "num", "bool", "msg", "flow", "global", "env", "jsonata"),
};

/** The settings that follow `kind`. Each kind says which it uses, but for `forType`, which holds for all. */
const kindSchema = {
  source: verbatim(),
  file: expanded(text()),
  forType: text(),
  arrays: list(required(text())),
  parameters: list(record(parameterSchema)),
};

export interface TransformKind {
  /** The value of `kind` in a flow file, and the name of the file in pipeline/transforms/ that does the work. */
  name: string;
  /** The dialog shows the rows of these settings. */
  uses: readonly (keyof typeof kindSchema)[];
  /** The payload that it expects, and so how a preview reads its sample: as bytes, as JSON, or as whichever fits. */
  input: "bytes" | "object" | "any";
  /** The language in which the dialog's code editor shows `source`, if that is not JSONata. */
  languageOf?(source: string): string;
  /** A failure keeps a reason such as `invalid`, and is not reported as `transform`. */
  keepsReason?: boolean;
}

/** In the order in which the dialog offers them. The first is the default. */
const KINDS = [
  { name: "jsonata", input: "any", uses: ["source", "file"] },
  { name: "xslt", input: "bytes", uses: ["source", "file", "parameters"], languageOf: () => "xml" },
  { name: "xml-to-object", input: "bytes", uses: ["arrays"] },
  { name: "object-to-xml", input: "object", uses: [] },
  { name: "validate", input: "bytes", uses: ["source", "file"], languageOf: schemaLanguageOf, keepsReason: true },
] as const satisfies readonly TransformKind[];

function schemaLanguageOf(schema: string): string {
  return schema.trimStart().startsWith("{") ? "json" : "xml";
}

export const transformSchema = { name: text(), ...variantSchema("kind", KINDS), ...kindSchema };
export type TransformSettings = Settings<typeof transformSchema>;

export const transformKindOf = ({ kind }: Pick<TransformSettings, "kind">): TransformKind => variantNamed(KINDS, kind);

export const transformRules: Rules<TransformSettings> = {
  source: [
    ({ kind, source, file }) =>
      transformKindOf({ kind }).uses.includes("source") &&
      file === "" &&
      source.trim() === "" && { key: "needsSource" },
  ],
};
