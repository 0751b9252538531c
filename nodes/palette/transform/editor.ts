import { recordList, textList } from "../../editor/controls/lists.js";
import { code, typedValue } from "../../editor/controls/typed.js";
import { define } from "../../editor/define.js";
import { add, facts, textOf } from "../../editor/dom.js";
import type { EditorNode } from "../../editor/red.js";
import { sampleBox, showError, type PreviewError } from "../../editor/sample.js";
import { t } from "../../editor/words.js";
import { KINDS_WITH_SOURCE, parameterSchema, transformRules, transformSchema } from "../../settings/transform.js";

function languageOf({ kind, source }: EditorNode): string {
  if (kind === "validate") return textOf(source).trimStart().startsWith("{") ? "json" : "xml";
  return kind === "xslt" ? "xml" : "jsonata";
}

const preview = sampleBox<{ output?: unknown; type?: string; error?: PreviewError }>({
  path: "preview/transform",
  show(into, { output, type, error }) {
    if (error) return showError(into, error);
    if (type) facts(into, [[t("editor.sample.type"), type]]);
    add(into, "pre", "", textOf(output));
  },
});

const hasSource = { kind: KINDS_WITH_SOURCE };

RED.nodes.registerType(
  "esb-transform",
  define({
    name: "transform",
    schema: transformSchema,
    rules: transformRules,
    canvas: { color: "#b5d6e2", outputs: () => [{ key: "result", label: t("transform.outputs.result") }] },
    label: ({ kind }) => t(`transform.kind.options.${kind}`),
    rows: {
      source: { when: { ...hasSource, file: [""] }, control: code(languageOf) },
      file: { when: hasSource },
      arrays: { when: { kind: ["xml-to-object"] }, control: textList },
      parameters: {
        when: { kind: ["xslt"] },
        control: recordList(parameterSchema, { name: undefined, value: typedValue("type", parameterSchema.type) }),
      },
      sample: { control: preview },
    },
  }),
);
