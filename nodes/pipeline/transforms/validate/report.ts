// Reads the report of a Schematron stylesheet, which is in SVRL, and says what it means for the message.
import { LONGEST_REPORT, type Fault } from "../../../model/failure.js";
import type { XmlDocument, XmlElement } from "../../formats/xml/parse.js";

export const SVRL = { svrl: "http://purl.oclc.org/dsdl/svrl" };

/** An assert that has failed, or a report that has succeeded. */
export interface Finding {
  /** It is empty for a rule that has none. */
  id: string;
  text: string;
  /** The XPath of the place in the document. */
  location: string;
}

/** Schematron leaves these words to the author. Any other is fatal, so that no broken rule passes unnoticed. */
const MILD = /^(warn(ing)?|info(rmation(al)?)?|caution|hint|note|notice)$/i;
const GRAVE = /^(fatal|error)$/i;
/** It leaves room in a description for the node's name. */
const LONGEST_IDS = 1700;

/** Namespaces make a path some hundred characters a step, and seldom tell two places apart. */
const withoutNamespaces = (location: string): string =>
  location
    .replace(/\*\[local-name\(\)='([^']*)'( and namespace-uri\(\)='[^']*')?\]/g, "$1")
    .replace(/\[namespace-uri\(\)='[^']*'\]|\*:|Q\{[^}]*\}/g, "");

export function findingsIn(report: XmlDocument): { fatal: Finding[]; warnings: Finding[] } {
  const fatal: Finding[] = [];
  const warnings: Finding[] = [];
  const path = "/descendant::svrl:*[self::svrl:failed-assert or self::svrl:successful-report or self::svrl:error]";
  for (const element of report.find(path, SVRL) as XmlElement[]) {
    const [id = "", location = "", ...levels] = ["id", "location", "flag", "role"].map(
      (name) => element.attr(name)?.value.trim() ?? "",
    );
    const text = (element.get("svrl:text", SVRL) ?? element).content.replace(/\s+/g, " ").trim();
    const isWarning = levels.some((level) => MILD.test(level)) && !levels.some((level) => GRAVE.test(level));
    (isWarning ? warnings : fatal).push({ id, text, location: withoutNamespaces(location) });
  }
  return { fatal, warnings };
}

/** A rule's text may quote the document, so only ids are named here. */
function descriptionOf(ids: string[]): string {
  const named = ids.filter((id) => id !== "");
  if (named.length === 0) return "The document breaks a rule that has no id. The detail has its text.";
  let length = 0;
  const listed = named.filter((id) => (length += id.length + 2) <= LONGEST_IDS);
  const more = listed.length < named.length ? ` and ${named.length - listed.length} more` : "";
  const nameless = named.length < ids.length ? ", and a rule that has no id" : "";
  return `The document breaks the rule${named.length > 1 ? "s" : ""} ${listed.join(", ")}${more}${nameless}.`;
}

/** One entry for each place. Its text is left out where the entry before has the same. */
const entriesOf = (findings: Finding[]): string[] =>
  findings.map(({ id, text, location }, index) => {
    const heading = text.includes(id) ? text : `${id}: ${text}`;
    return (text === findings[index - 1]?.text ? "" : `${heading}\n`) + (location && `  at ${location}\n`);
  });

/** Rules take turns at the room there is, so that one that fails on every line cannot crowd out the others. */
function detailOf(rules: Finding[][]): string {
  const lists = rules.map((findings) => ({ entries: entriesOf(findings), shown: 0 }));
  const rest = (count: number): string => (count > 0 ? `  and at ${count} more\n` : "");
  const longestEntry = LONGEST_REPORT / 50;
  let room = LONGEST_REPORT - lists.reduce((sum, { entries }) => sum + rest(entries.length - 1).length, 0);
  for (let open = lists; open.length > 0;) {
    open = open.filter((list) => {
      const entry = list.entries[list.shown];
      if (entry === undefined || Math.min(entry.length, longestEntry) > room) return false;
      if (entry.length > longestEntry) list.entries[list.shown] = `${entry.slice(0, longestEntry - 2)}…\n`;
      room -= Math.min(entry.length, longestEntry);
      list.shown++;
      return true;
    });
  }
  const shownLists = lists.filter(({ shown }) => shown > 0);
  const texts = shownLists.map(({ entries, shown }) => entries.slice(0, shown).join("") + rest(entries.length - shown));
  return texts.join("").trimEnd();
}

export function faultFor(fatal: Finding[], type: string): Fault {
  const byRule = new Map<string, Finding[]>();
  for (const finding of fatal) {
    const key = finding.id || ` ${finding.text}`;
    if (!byRule.has(key)) byRule.set(key, []);
    byRule.get(key)?.push(finding);
  }
  const description = descriptionOf([...new Set(fatal.map(({ id }) => id))]);
  return { reason: "invalid", description, detail: detailOf([...byRule.values()]), type };
}
