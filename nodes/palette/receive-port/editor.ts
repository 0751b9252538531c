import { SOURCES } from "../../adapters/table.js";
import { sourceRows } from "../../editor/adapter-rows.js";
import type { Control } from "../../editor/controls/control.js";
import { duration, suggesting } from "../../editor/controls/inputs.js";
import { recordList, textList } from "../../editor/controls/lists.js";
import { msgPath, typedValue } from "../../editor/controls/typed.js";
import { define } from "../../editor/define.js";
import { textOf } from "../../editor/dom.js";
import { pipelinePreview } from "../../editor/pipeline-preview.js";
import { portRows } from "../../editor/port-rows.js";
import { t } from "../../editor/words.js";
import {
  credentials,
  namespaceSchema,
  promotionSchema,
  receivePortRules,
  receivePortSchema,
} from "../../settings/receive-port.js";
import { variantNamed } from "../../settings/variants.js";

const promotions = recordList(
  promotionSchema,
  {
    name: undefined,
    expression: typedValue("kind", promotionSchema.kind, { xpath: { value: "xpath", label: "XPath" } }),
    type: undefined,
  },
  {
    fresh: (dialog) => ({
      name: "",
      kind: dialog.settings().format === "xml" ? "xpath" : "jsonata",
      expression: "",
      type: "string",
    }),
  },
);

/** A tab can be neither seen nor typed in a text box, so it is written `\t` there. */
const delimiterInput: Control = (slot) => {
  const input = suggesting(() => [",", ";", "|", "\\t"])({
    ...slot,
    value: textOf(slot.value).replaceAll("\t", "\\t"),
  });
  return { read: () => textOf(input.read()).replaceAll("\\t", "\t") };
};

const csv = { format: ["csv"] } as const;

RED.nodes.registerType(
  "esb-receive-port",
  define({
    name: "receive-port",
    schema: receivePortSchema,
    rules: receivePortRules,
    credentials,
    canvas: {
      color: "#8fc1d4",
      hasInput: ({ source }) => variantNamed(SOURCES, source).hasInput,
      outputs: ({ source }) =>
        variantNamed(SOURCES, source).outputs.map((key) => ({
          key,
          label: t(`receive-port.outputs.${key}`),
        })),
    },
    rows: {
      ...portRows,
      ...sourceRows,
      receipt: { when: { source: (source) => variantNamed(SOURCES, source).outputs.includes("receipt") } },
      delimiter: { when: csv, control: delimiterInput },
      encoding: { when: csv, control: suggesting(() => ["utf-8", "utf-16le", "windows-1252", "iso-8859-15"]) },
      skipLines: { when: csv },
      recoverable: { when: { split: Boolean } },
      schemas: { when: { format: ["xml", "json", "csv"] }, control: textList },
      promote: { control: promotions },
      namespaces: {
        when: { format: ["xml"] },
        control: recordList(namespaceSchema, { prefix: undefined, uri: undefined }),
      },
      sample: { control: pipelinePreview },
      dedupeKey: { control: msgPath },
      dedupeWindow: { when: { dedupeKey: Boolean }, control: duration },
      partyValue: { when: { partySource: ["fixed", "property"] } },
      unauthenticated: { when: { partySource: ["property", "http"] } },
    },
  }),
);
