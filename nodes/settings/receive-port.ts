import { SOURCES } from "../adapters/table.js";
import {
  choice,
  expanded,
  flag,
  list,
  msgPath,
  number,
  record,
  required,
  text,
  verbatim,
  type Settings,
} from "./fields.js";
import { decryptionCredentials, portSchema } from "./port.js";
import { inEntries, mergeRules, type Rules } from "./rules.js";
import { variantCredentials, variantNamed, variantRules, variantSchema } from "./variants.js";

export const promotionSchema = {
  name: required(text()),
  kind: choice("xpath", "jsonata", "msg"),
  expression: msgPath(required(text()), ({ kind }) => kind === "msg"),
  type: choice("string", "number", "boolean", "date"),
};

export const namespaceSchema = { prefix: required(text()), uri: required(text()) };

export const pipelineSchema = {
  format: choice("none", "xml", "json", "csv"),
  delimiter: verbatim(","),
  encoding: text("utf-8"),
  skipLines: number(0, { min: 0, whole: true }),
  split: text(),
  recoverable: flag(),
  schemas: list(required(expanded(text()))),
  promote: list(record(promotionSchema)),
  namespaces: list(record(namespaceSchema)),
};
export type PipelineSettings = Settings<typeof pipelineSchema>;

export const pipelineRules = {
  split: [
    ({ format, split }) =>
      format === "csv" && split !== "" && split !== "rows" && { key: "notRows", values: { value: split } },
  ],
  schemas: [({ format, schemas }) => format === "none" && schemas.length > 0 && { key: "needsFormat" }],
  promote: [
    ({ format, promote }) =>
      format !== "xml" &&
      inEntries(promote, ({ kind }) => kind === "xpath" && { key: "needsXml", values: { format }, at: ".kind" }),
  ],
} satisfies Rules<PipelineSettings>;

export const receivePortSchema = {
  ...portSchema("none", 64),
  ...pipelineSchema,
  ...variantSchema("source", SOURCES),
  receipt: choice("stored", "routed", "reply"),
  unrouted: choice("fail", "finish"),
  dedupeKey: msgPath(),
  dedupeWindow: number(86_400, { above: 0 }),
  partySource: choice("none", "fixed", "property", "http"),
  partyValue: msgPath(text(), ({ partySource }) => partySource === "property"),
  unauthenticated: choice("refuse", "suspend", "allow"),
};
export type ReceivePortSettings = Settings<typeof receivePortSchema>;

export const credentials = { ...decryptionCredentials, ...variantCredentials(SOURCES) };

type WithCredentials = ReceivePortSettings & Partial<Record<keyof typeof credentials, string>>;

export const receivePortRules = mergeRules<WithCredentials>(
  { split: [({ receipt, split }) => receipt === "reply" && split !== "" && { key: "twoWaySplit" }] },
  pipelineRules,
  variantRules("source", SOURCES),
  {
    partySource: [
      ({ partySource, source }) =>
        partySource === "http" && !variantNamed(SOURCES, source).hasRequests && { key: "needsInput" },
    ],
    partyValue: [
      ({ partySource, partyValue }) =>
        (partySource === "fixed" || partySource === "property") &&
        partyValue === "" && { key: "needsParty", values: { partySource } },
    ],
  },
);
