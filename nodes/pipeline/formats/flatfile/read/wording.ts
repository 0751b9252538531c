// How failures name the records and fields of a schema. Like all descriptions, these quote nothing of a file.
import type { Field, FlatRecord } from "../layout.js";
import { namesOf, type Rule } from "../rules.js";

/** It starts a sentence. */
export const theField = (field: Field, record: FlatRecord): string =>
  `The field ${field.name} of the record ${record.name}`;

/** It starts a sentence. */
function subjectOf(rule: Rule): string {
  const { particle, scope } = rule;
  if (particle.kind === "field") return theField(particle, scope.record);
  return scope.isLine ? `In the record ${scope.record.name}, ${namesOf(rule)}` : `The record ${namesOf(rule)}`;
}

export function missing(rule: Rule, isCutOff: boolean): string {
  const { record, isLine } = rule.scope;
  // A record that ends after its first field probably has another delimiter.
  const isSecond = isLine && record.delimiter && record.children[1] === rule.particle;
  const advice = isSecond ? ` The schema's delimiter is ${JSON.stringify(record.delimiter)}.` : "";
  return `${subjectOf(rule)} is missing${isCutOff ? ": the text ends before it" : ""}.${advice}`;
}

export const unfinished = (rule: Rule): string => `${subjectOf(rule)} lacks the delimiter that must follow it.`;

export function tooLong({ name, children, positional }: FlatRecord): string {
  const last = children.at(-1);
  const after = last?.kind === "field" ? `, after its last field, ${last.name}` : "";
  const advice = positional ? "" : " A value that holds a delimiter must be wrapped or escaped.";
  return `The record ${name} has more than the schema describes${after}.${advice}`;
}

export function noneOf(rules: Rule[]): string {
  const tags = new Set(rules.flatMap(({ tagged }) => tagged.map(({ tag }) => `"${tag}"`)));
  return `The record is of no kind that may come here: its tag must be ${[...tags].slice(0, 20).join(" or ")}.`;
}

/** It lists the tags that could have stood where that of `record` does not. */
export function unknownTag(rule: Rule, record: FlatRecord): string {
  const rules: Rule[] = [];
  for (let from: Rule | undefined = rule; from?.tagged.includes(record); from = from.parent) {
    const mayEnd = from.min === 0 || from.particle.max > 1;
    rules.push(from, ...from.followers.flatMap((follower) => (follower.isNext && mayEnd ? [follower.rule] : [])));
  }
  return noneOf(rules);
}
