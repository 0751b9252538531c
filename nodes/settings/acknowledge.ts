import { choice, text, type Settings } from "./fields.js";

export const acknowledgeSchema = {
  name: text(),
  outcome: choice("auto", "success", "retry", "fail"),
};
export type AcknowledgeSettings = Settings<typeof acknowledgeSchema>;
