import { choice, flag, list, required, text, type Settings } from "./fields.js";

export const deadLetterSchema = {
  name: text(),
  ports: list(required(text())),
  level: choice("dead-letter", "error"),
  keepOriginal: flag(),
};
export type DeadLetterSettings = Settings<typeof deadLetterSchema>;
