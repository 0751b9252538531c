import type { ErrorDetail } from "libxml2-wasm" with { "resolution-mode": "import" };

const withoutNamespaces = (names: string): string => names.replace(/\{[^}]*\}/g, "");

/** libxml2's message quotes values, so only names are taken from it, and only where no value comes before them. */
export function explain({ message, line }: ErrorDetail): string {
  const [, element, attribute, said = ""] = /^Element '([^']*)'(?:, attribute '([^']*)')?: (.*)/s.exec(message) ?? [];
  const names = (pattern: RegExp): string => withoutNamespaces(pattern.exec(said)?.[1] ?? "");
  const expected = names(/^(?:This element is not|Missing child)[^.]*\. Expected is (?:one of )?\( (.*) \)/);
  const wanted = expected && `; the schema expects ${expected.includes(",") ? "one of " : ""}${expected}`;
  const lacking = names(/^The attribute '([^']*)' is required/);
  const facet = names(/^\[facet '(\w+)'\]/);
  let cause = "does not fit the schema";
  if (said.startsWith("This element is not expected")) cause = `is not expected there${wanted}`;
  else if (said.startsWith("Missing child")) cause = `lacks a child element${wanted}`;
  else if (lacking) cause = `lacks the attribute ${lacking}`;
  else if (facet) cause = `has a value that breaks the schema's ${facet} rule`;
  else if (/^The attribute '[^']*' is not allowed/.test(said)) cause = "is not allowed";
  else if (said.includes("is not a valid value")) cause = "has a value that does not fit its type";
  const subject = element ? `${attribute ? `attribute ${attribute} of ` : ""}element ${element}` : "it";
  return `The document is not valid at line ${line}: ${withoutNamespaces(subject)} ${cause}.`;
}
