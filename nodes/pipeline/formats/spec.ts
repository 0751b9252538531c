// What a format's settings.ts declares. The editor and the runtime both read it, so it imports neither of them.
import {
  choice,
  expanded,
  flag,
  list,
  msgPath,
  record,
  required,
  text,
  type Schema,
  type Settings,
} from "../../settings/fields.js";
import type { Rules } from "../../settings/rules.js";

export const promotionSchema = {
  name: required(text()),
  kind: choice("xpath", "jsonata", "msg"),
  expression: msgPath(required(text()), ({ kind }) => kind === "msg"),
  type: choice("string", "number", "boolean", "date"),
  scope: choice("document", "envelope"),
};

export const namespaceSchema = { prefix: required(text()), uri: required(text()) };

/** The `encoding` setting, for each format whose documents cannot say their own. See `Labels` in ../text.ts. */
export const encodingSchema = { encoding: text() };

/** The settings of the stages that follow parsing, which belong to no one format. */
export const stageSchema = {
  split: text(),
  recoverable: flag(),
  allowEmpty: flag(),
  schemas: list(required(expanded(text()))),
  promote: list(record(promotionSchema)),
  namespaces: list(record(namespaceSchema)),
};
export type StageSettings = Settings<typeof stageSchema>;

/** The settings that a format's reader is given. */
export type SettingsFor<Format extends { name: string; schema: Schema }> = StageSettings &
  Settings<Format["schema"]> & { format: Format["name"] };

interface Declaration<Name extends string, S extends Schema> {
  /** The value of `format` in a flow file, and the name of the format's folder. */
  name: Name;
  /** Formats may share a setting's name, if they share its definition too. */
  schema?: S;
  /** They hold only while this format is chosen. */
  rules?: Rules<NoInfer<StageSettings & Settings<S>>>;
  /** The `split` that its own settings call for, where that setting is blank. */
  impliedSplit?: (settings: NoInfer<Settings<S>>) => string;
}

interface Traits {
  /** The flow gets another payload than the one that was stored. */
  parses: boolean;
  /** How many times its size a body may take of the heap once it is parsed. */
  parsedGrowth: number;
  /** The dialog offers `schemas`. */
  hasSchemas: boolean;
  /** Its documents are XML, so a promotion may be an XPath, and the dialog offers `namespaces`. */
  hasXPath: boolean;
  /** Something stands around the documents of a split, which a promotion with the scope `envelope` can read. */
  hasEnvelope: boolean;
}

export function defineFormat<Name extends string, S extends Schema = {}>(
  declaration: Declaration<Name, S> & Partial<Traits>,
): Required<Declaration<Name, S>> & Traits {
  const traits: Traits = { parses: true, parsedGrowth: 8, hasSchemas: true, hasXPath: false, hasEnvelope: false };
  return Object.assign({ schema: {}, rules: {}, impliedSplit: () => "" }, traits, declaration);
}
