// Two ways in which a file that is split could pass, and yet be read wrongly. Each fails the whole file.
import { FaultError } from "../../../../model/failure.js";
import { malformed } from "../../../faults.js";
import { lineCounter, lineEndFrom } from "../delimiters.js";
import { namesOf, openersOf, rulesIn, type Rule } from "../rules.js";
import type { TextReader } from "./documents.js";

/** A header that any line would fit must not take the first document of a file that has no header. */
export function checkFirstLine(grammar: Rule, kinds: Rule[], text: string, reader: TextReader): void {
  if (!grammar.takesAnyLine) return;
  const line = text.slice(0, lineEndFrom(text, 0));
  const readings = kinds.filter(({ isUntagged }) => !isUntagged).map((rule) => reader.read(line).asPart(rule));
  reader.checkValues();
  if (readings.some((reading) => !reading.fault())) {
    throw malformed("Line 1: The header is missing: this line has the tag and the fields of a document.");
  }
}

function startsOutsideParts({ particle, children, isPart, touchesParts }: Rule): boolean {
  if (isPart) return false;
  if (!touchesParts || (particle.kind === "record" && particle.tag)) return true;
  return (particle.kind === "choice" ? children : openersOf(children)).some(startsOutsideParts);
}

/** The groups of parts, each with a header, that may start after `part`. Another body counts where the file has several. */
export const groupsAfter = (part: Rule, hasSeveralBodies: boolean): Rule[] =>
  part.followers
    .filter(({ isNext, rule }) => isNext && (rule.scope.depth > 0 || hasSeveralBodies))
    .map(({ rule }) => rule)
    .filter((rule) => rule.touchesParts && startsOutsideParts(rule));

/**
 * A line of no known kind in a bad part may be the damaged header of `group`. The parts after it would then pass for those of
 * the group before, and be selected or promoted by its values.
 */
export function checkForLostHeader(
  { rule, start, end }: { rule: Rule; start: number; end: number },
  group: Rule,
  text: string,
  reader: TextReader,
): void {
  const reading = reader.read(text.slice(start, end));
  const { cursor } = reading;
  const rules = [...rulesIn(rule)];
  const isUnknown = ({ index }: RegExpExecArray): boolean => rules.every((it) => cursor.tagLengthAt(it, index) <= 0);
  if (![...cursor.text.matchAll(/[^\r\n]+/g)].some(isUnknown) || reading.asPart(rule).isWellFormed) return;
  const fault = reading.fault(lineCounter(text)(start));
  const why = `It may be the start of another ${namesOf(group)}, so it is not known where the documents after it belong.`;
  if (fault) throw new FaultError({ ...fault, description: `${fault.description} ${why}` });
}
