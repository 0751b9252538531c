import { define } from "../../editor/define.js";
import { add, facts, textOf } from "../../editor/dom.js";
import { t } from "../../editor/i18n.js";
import { sampleBox, showError, type PreviewError } from "../../editor/sample.js";
import type { Rows } from "../../editor/spec.js";
import { variantRows } from "../../editor/variant-rows.js";
import { KINDS } from "../../pipeline/transforms/table.js";
import { credentials, transformRules, transformSchema } from "../../settings/transform.js";

interface Answer {
  output?: unknown;
  type?: string;
  warnings?: { id: string; text: string; location: string }[];
  error?: PreviewError;
}

const preview = sampleBox<Answer>({
  path: "preview/transform",
  usesCredentials: true,
  show(into, { output, type, warnings = [], error }) {
    if (error) return showError(into, error);
    if (type) facts(into, [[t("editor.sample.type"), type]]);
    for (const { id, text, location } of warnings) {
      facts(into, [[`${t("editor.sample.warning")} ${id}`.trim(), location ? `${text} (${location})` : text]]);
    }
    add(into, "pre", "esb-lines", textOf(output));
  },
});

// Several kinds share the row of the encoding, and each has rows that matter more.
const { encoding, ...kindRows } = variantRows(
  "kind",
  KINDS.map(({ name, schema, credentials }) => {
    // A kind with nothing to set has no editor.ts.
    if (Object.keys({ ...schema, ...credentials }).length === 0) return { name };
    // The bundler includes every file that this pattern can match.
    const { rows } = require(`../../pipeline/transforms/${name}/editor.ts`) as { rows: Rows<unknown> };
    return { name, rows };
  }),
);

RED.nodes.registerType(
  "esb-transform",
  define({
    name: "transform",
    schema: transformSchema,
    rules: transformRules,
    credentials,
    canvas: { color: "#b5d6e2", outputs: () => [{ key: "result", label: t("transform.outputs.result") }] },
    label: ({ kind }) => t(`transform.kind.options.${kind}`),
    rows: { ...kindRows, ...(encoding && { encoding }), sample: { control: preview } },
  }),
);
