import { recordList, textList } from "../../editor/controls/lists.js";
import { code, typedValue } from "../../editor/controls/typed.js";
import { define } from "../../editor/define.js";
import { add, facts, textOf } from "../../editor/dom.js";
import type { EditorNode } from "../../editor/red.js";
import { sampleBox, showError, type PreviewError } from "../../editor/sample.js";
import { t } from "../../editor/i18n.js";
import { readSettings } from "../../settings/fields.js";
import {
  parameterSchema,
  transformKindOf,
  transformRules,
  transformSchema,
  type TransformKind,
} from "../../settings/transform.js";

function languageOf(node: EditorNode): string {
  const { settings } = readSettings({ kind: transformSchema.kind }, node);
  return transformKindOf(settings).languageOf?.(textOf(node.source)) ?? "jsonata";
}

const preview = sampleBox<{ output?: unknown; type?: string; error?: PreviewError }>({
  path: "preview/transform",
  show(into, { output, type, error }) {
    if (error) return showError(into, error);
    if (type) facts(into, [[t("editor.sample.type"), type]]);
    add(into, "pre", "", textOf(output));
  },
});

const kindUses = (setting: TransformKind["uses"][number]) => ({
  kind: transformSchema.kind.options.filter((kind) => transformKindOf({ kind }).uses.includes(setting)),
});

RED.nodes.registerType(
  "esb-transform",
  define({
    name: "transform",
    schema: transformSchema,
    rules: transformRules,
    canvas: { color: "#b5d6e2", outputs: () => [{ key: "result", label: t("transform.outputs.result") }] },
    label: ({ kind }) => t(`transform.kind.options.${kind}`),
    rows: {
      source: { when: { ...kindUses("source"), file: [""] }, control: code(languageOf) },
      file: { when: kindUses("file") },
      arrays: { when: kindUses("arrays"), control: textList },
      parameters: {
        when: kindUses("parameters"),
        control: recordList(parameterSchema, { name: undefined, value: typedValue("type", parameterSchema.type) }),
      },
      sample: { control: preview },
    },
  }),
);
