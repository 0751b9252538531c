import {
  checked,
  choice,
  expanded,
  flag,
  list,
  number,
  optional,
  record,
  required,
  serviceName,
  text,
  type Settings,
} from "./fields.js";
import { decryptionCredentials, portSchema } from "./port.js";
import { requiredIf, type Rules } from "./rules.js";
import { hasVariable } from "./variables.js";

const timeOfDay = checked(
  text(),
  (time) => time !== "" && !/^([01]?\d|2[0-3]):[0-5]\d(:[0-5]\d)?$/.test(time) && { key: "notTime" },
);

const timeZone = checked(text(), (zone) => {
  try {
    new Intl.DateTimeFormat("en", { timeZone: zone || undefined }).format();
    return undefined;
  } catch {
    return { key: "notTimeZone", values: { value: zone } };
  }
});

export const windowSchema = { from: timeOfDay, to: timeOfDay, timeZone };
export type ServiceWindow = Settings<typeof windowSchema>;

const serviceWindow = checked(optional(record(windowSchema)), (window) => {
  if (!window || (window.from === "" && window.to === "")) return undefined;
  return (window.from === "" || window.to === "") && { key: "halfWindow" };
});

export const headerSchema = { name: required(expanded(text())), value: expanded(text()) };

export const sendPortSchema = {
  ...portSchema("default", 8),
  transport: choice("wire", "http", "file", "service"),
  url: expanded(text()),
  method: text("POST"),
  headers: list(record(headerSchema)),
  tls: text(),
  folder: expanded(text()),
  fileName: expanded(text("%MessageID%")),
  copyMode: choice("create", "overwrite", "append"),
  toService: serviceName(),
  backup: text(),
  reply: flag(),
  parties: list(required(text())),
  batchSize: number(1, { min: 1, max: 10_000, whole: true }),
  batchWait: number(0, { min: 0, max: 86_400 }),
  rate: number(undefined, { min: 0 }),
  window: serviceWindow,
  breaker: number(0, { min: 0, whole: true }),
};
export type SendPortSettings = Settings<typeof sendPortSchema>;

export const credentials = {
  ...decryptionCredentials,
  user: { type: "text" },
  password: { type: "password" },
  token: { type: "password" },
} as const;

export const sendPortRules: Rules<SendPortSettings & { user?: string; password?: string; token?: string }> = {
  url: [
    ({ transport, url }) => {
      if (transport !== "http" || /^https?:\/\/[^/]/i.test(url)) return undefined;
      // The editor cannot know how such a URL will start. The runtime sees it with its variables put in.
      if (hasVariable(url)) return undefined;
      return requiredIf(url === "") || { key: url.includes("{{") ? "notHttpTemplate" : "notHttp" };
    },
  ],
  token: [
    ({ transport, token, user, password }) =>
      transport === "http" && Boolean(token && (user || password)) && { key: "tokenWithUser" },
  ],
  folder: [({ transport, folder }) => requiredIf(transport === "file" && folder === "")],
  toService: [({ transport, toService }) => requiredIf(transport === "service" && toService === "")],
  backup: [({ ordered, backup }) => ordered && backup !== "" && { key: "orderedBackup" }],
};
