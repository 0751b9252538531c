import { define } from "../../editor/define.js";
import { t } from "../../editor/i18n.js";
import { acknowledgeSchema } from "../../settings/acknowledge.js";

RED.nodes.registerType(
  "esb-acknowledge",
  define({
    name: "acknowledge",
    schema: acknowledgeSchema,
    canvas: { color: "#a9d3b5", align: "right", outputs: () => [] },
    label: ({ outcome }) => t(`acknowledge.outcome.labels.${outcome}`),
    rows: {},
  }),
);
