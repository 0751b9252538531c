import { choice, flag, number, seconds, serviceName, text, type Settings } from "./fields.js";
import { requiredIf, type Rules } from "./rules.js";

export const dialogSchema = {
  name: text(),
  action: choice("begin", "send", "end", "timer"),
  fromService: text(),
  toService: serviceName(),
  contract: text("DEFAULT"),
  brokerInstance: text(),
  lifetime: seconds(undefined, { above: 0 }),
  related: flag(),
  messageType: text("DEFAULT"),
  errorCode: number(undefined, { min: 1, whole: true }),
  errorDescription: text(),
  cleanup: flag(),
  seconds: seconds(undefined, { min: 0 }),
};
export type DialogSettings = Settings<typeof dialogSchema>;

export const dialogRules: Rules<DialogSettings> = {
  fromService: [({ action, fromService }) => requiredIf(action === "begin" && fromService === "")],
  toService: [({ action, toService }) => requiredIf(action === "begin" && toService === "")],
  seconds: [({ action, seconds }) => requiredIf(action === "timer" && seconds === undefined)],
};
