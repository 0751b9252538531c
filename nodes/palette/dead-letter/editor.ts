import { picker } from "../../editor/controls/inputs.js";
import { listOf } from "../../editor/controls/lists.js";
import { define } from "../../editor/define.js";
import { nameOf, neighbours, PORT_TYPES, QUEUE_TYPES } from "../../editor/flow.js";
import { asOptions, brokerRow, isAmong, uniqueNameRow } from "../../editor/port-rows.js";
import type { EditorNode } from "../../editor/red.js";
import { t } from "../../editor/i18n.js";
import { deadLetterSchema } from "../../settings/dead-letter.js";
import { isEnvReference } from "../../settings/fields.js";

/** After a port is renamed, its error messages and notices would otherwise stop without a sign. */
function portsProblem({ ports }: { ports: string[] }, node: EditorNode): string | undefined {
  // The queue of messages on their way to a service has no node.
  const names = [...neighbours(node, QUEUE_TYPES).map(nameOf), "transmission"];
  const name = ports.find((port) => !isEnvReference(port) && !isAmong(port, names));
  return name ? t("dead-letter.ports.unknown", { name }) : undefined;
}

RED.nodes.registerType(
  "esb-dead-letter",
  define({
    name: "dead-letter",
    schema: deadLetterSchema,
    canvas: {
      color: "#e3a9a0",
      outputs: () => ["errors", "notices"].map((key) => ({ key, label: t(`dead-letter.outputs.${key}`) })),
    },
    rows: {
      name: uniqueNameRow,
      broker: brokerRow,
      ports: {
        control: listOf(picker((node) => asOptions(neighbours(node, PORT_TYPES).map(nameOf).sort()))),
        check: portsProblem,
      },
    },
  }),
);
