import {
  choice,
  expanded,
  flag,
  list,
  number,
  record,
  required,
  text,
  verbatim,
  type Field,
  type Settings,
} from "./fields.js";
import { requiredIf, type Rules } from "./rules.js";
import { isEnvReference, substitute } from "./variables.js";

export const retryRuleSchema = {
  name: required(text()),
  retries: required(number(undefined, { min: 0, whole: true })),
  interval: number(5, { min: 0 }),
  factor: number(1, { min: 1 }),
  maxInterval: number(undefined, { min: 0 }),
};
export type RetryRule = Settings<typeof retryRuleSchema>;

export const BUILT_IN_RETRY_RULES: readonly RetryRule[] = [
  { name: "default", retries: 100, interval: 5, factor: 2, maxInterval: 900 },
  { name: "none", retries: 0, interval: 5, factor: 1, maxInterval: undefined },
  { name: "forever", retries: Infinity, interval: 5, factor: 2, maxInterval: 60 },
];

export const messageTypeSchema = {
  name: required(text()),
  validation: choice("none", "empty", "xml", "schema"),
  schema: expanded(text()),
};

export const contractMessageSchema = { type: required(text()), sentBy: choice("any", "initiator", "target") };
export const contractSchema = { name: required(text()), messages: list(record(contractMessageSchema)) };

export const brokerSchema = {
  name: text(),
  store: choice("sqlite", "postgres"),
  path: expanded(text("esb.sqlite")),
  connection: expanded(text()),
  leaveStore: text(),
  retryRules: list(record(retryRuleSchema)),
  retention: number(7 * 86_400, { min: 0 }),
  retentionSize: number(1024, { min: 0 }),
  maxMessageSize: number(64, { above: 0, max: 256 }),
  filterTypes: list(required(text())),
  confirmingTypes: list(required(text())),
  messageTypes: list(record(messageTypeSchema)),
  contracts: list(record(contractSchema)),
  instanceId: text(),
  listen: flag(),
  host: expanded(text("0.0.0.0")),
  port: number(4022, { min: 1, max: 65_535, whole: true }),
  forwarding: flag(),
  standby: flag(),
};
export type BrokerSettings = Settings<typeof brokerSchema>;

/** JSON, in which each key may be a variable. The ports that use the keys refuse any other text. */
const partyKeys: Field<string> = {
  initial: "",
  parse(raw, name, context) {
    const json = verbatim().parse(raw, name);
    const variables = context?.variables;
    if (!variables) return json;
    const keyOf = (_party: string, key: unknown): unknown =>
      isEnvReference(key) ? substitute(`\${${String(key).slice(2, -1)}}`, variables, name) : key;
    try {
      return JSON.stringify(JSON.parse(json, keyOf));
    } catch (error) {
      if (error instanceof SyntaxError) return json;
      throw error;
    }
  },
};

export const credentials = {
  password: { type: "password" },
  partyKeys: { type: "password", field: partyKeys },
  secret: { type: "password" },
} as const;

export const storeRules: Rules<BrokerSettings> = {
  connection: [({ store, connection }) => requiredIf(store === "postgres" && connection === "")],
};

/** A broker that breaks these still runs its ports. */
export const endpointRules: Rules<BrokerSettings & { secret?: string }> = {
  secret: [({ listen, secret }) => listen && !secret && { key: "needsSecret" }],
};
