import { duration, numberInput, size, suggesting } from "../../editor/controls/inputs.js";
import { recordList, textList } from "../../editor/controls/lists.js";
import { partyKeyList } from "../../editor/controls/secrets.js";
import { define } from "../../editor/define.js";
import { brokers, isEnabled, namesIn } from "../../editor/flow.js";
import { hasFormerStore, leaveStoreBox } from "../../editor/former-store.js";
import type { EditorNode } from "../../editor/red.js";
import { t } from "../../editor/i18n.js";
import {
  credentials,
  brokerSchema,
  contractMessageSchema,
  contractSchema,
  endpointRules,
  messageTypeSchema,
  retryRuleSchema,
  storeRules,
} from "../../settings/broker.js";
import { readSettings } from "../../settings/fields.js";

const retryRules = recordList(retryRuleSchema, {
  name: undefined,
  retries: numberInput,
  factor: undefined,
  interval: duration,
  maxInterval: duration,
});

const contractMessages = recordList(contractMessageSchema, {
  type: suggesting((broker) => [...namesIn(broker.messageTypes), "DEFAULT"]),
  sentBy: undefined,
});

/** The first broker on a file keeps it, so only a later one is at fault. One that is being added is the latest. */
function pathProblem({ path }: { path: string }, node: EditorNode): string | undefined {
  if (!isEnabled(node)) return undefined;
  for (const other of brokers().filter(isEnabled)) {
    if (other.id === node.id) break;
    const { settings, problems } = readSettings({ store: brokerSchema.store, path: brokerSchema.path }, other);
    if (problems.length === 0 && settings.store === "sqlite" && settings.path === path) return t("broker.path.taken");
  }
  return undefined;
}

RED.nodes.registerType(
  "esb-broker",
  define({
    name: "broker",
    schema: brokerSchema,
    rules: { ...storeRules, ...endpointRules },
    credentials,
    label: ({ store, path }) => (store === "sqlite" ? path : t("broker.store.options.postgres")),
    rows: {
      path: { when: { store: ["sqlite"] }, check: pathProblem },
      connection: { when: { store: ["postgres"] } },
      password: { when: { store: ["postgres"] } },
      leaveStore: { control: leaveStoreBox, shown: hasFormerStore },
      retryRules: { control: retryRules },
      retention: { control: duration },
      retentionSize: { control: size },
      maxMessageSize: { control: size },
      filterTypes: { control: textList },
      confirmingTypes: { control: textList },
      partyKeys: { control: partyKeyList },
      messageTypes: {
        control: recordList(messageTypeSchema, { name: undefined, validation: undefined, schema: undefined }),
      },
      contracts: { control: recordList(contractSchema, { name: undefined, messages: contractMessages }) },
      host: { when: { listen: [true] } },
      port: { when: { listen: [true] } },
    },
  }),
);
