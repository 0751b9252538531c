import { FaultError } from "../model/failure.js";
import type { Properties } from "../model/message.js";
import { SettingError } from "../settings/fields.js";

export const PLACEHOLDER = /\{\{\s*([^{}\s](?:[^{}]*[^{}\s])?)\s*\}\}/g;

/** The text around the placeholders. A half-written placeholder is refused, as it would be sent literally. */
export function fixedText(template: string, setting: string): string {
  const fixed = template.replace(PLACEHOLDER, "");
  if (fixed.includes("{{")) throw new SettingError(setting, "has a {{ that is not a complete {{name}}");
  return fixed;
}

/** A fault of the message itself, which no later attempt can mend. */
export const unsendable = (description: string): FaultError =>
  new FaultError({ reason: "transport", description, final: true });

export function propertyText(properties: Properties, name: string, place: string): string {
  const value = Object.hasOwn(properties, name) ? properties[name] : undefined;
  if (value === undefined) throw unsendable(`The ${place} needs the property "${name}", which the message lacks.`);
  return typeof value === "object" ? value.toISOString() : String(value);
}

export const percentEncode = (text: string): string =>
  Buffer.from(text).toString("hex").toUpperCase().replace(/../g, "%$&");
