// Reads a flat file by its grammar, from left to right. It never goes back over what it has read: where several records
// could come next, a short trial of each settles which does.
import { isGroup, type Rule } from "../grammar.js";
import type { FlatRecord } from "../layout.js";
import { Chooser, type Trial } from "./choice.js";
import { capitalised, describeField, type Cursor, type Problem } from "./cursor.js";
import { slotFor } from "./slots.js";
import type { XmlOutput } from "./xml-output.js";

/** A trial that gets through this many lines, or repetitions within one, has succeeded. */
const LOOKAHEAD = 8;

/** Is told where the documents of a file are. */
export interface Listener {
  /** A part has been passed over, whether it is good or bad. */
  part?(rule: Rule, start: number, end: number): void;
  /** A header, body or trailer has been written to the output. */
  root?(rule: Rule): void;
}

const nameOf = ({ particle, children }: Rule): string[] =>
  isGroup(particle) ? children.slice(0, particle.kind === "choice" ? 5 : 1).flatMap(nameOf) : [particle.name];

function describe(rule: Rule): string {
  const { particle, scope } = rule;
  if (particle.kind === "field") return describeField(particle, scope.record);
  return `${scope.isLine ? `in the record ${scope.record.name}, ` : "the record "}${nameOf(rule).join(" or ")}`;
}

/** The tags that could have stood where this rule's does not. */
function tagsExpected(rule: Rule): string {
  const rules = [rule];
  for (
    let from: Rule | undefined = rule;
    from && from.tagged.includes(rule.tagged[0] as FlatRecord);
    from = from.parent
  ) {
    const mayEnd = from.min === 0 || from.particle.max > 1;
    rules.push(from, ...from.followers.filter(({ isNext }) => isNext && mayEnd).map((follower) => follower.rule));
  }
  return [...new Set(rules.flatMap(({ tagged }) => tagged.map(({ tag }) => `"${tag}"`)))].slice(0, 20).join(" or ");
}

/** Its methods give false when they have met a problem, which the cursor then holds. */
export class Parser {
  /** Whether the open record's delimiter has to come before its next child. */
  private isDue = false;
  /** What is left of a trial's lookahead. */
  private fuel = Infinity;
  /** While a part is passed over, a bad line in it is skipped, so that its end is still found. */
  private isInPart = false;
  private readonly chooser: Chooser;

  /** `alone` is the rule that the whole text is to match, if that is a part and not a file. */
  constructor(
    private readonly cursor: Cursor,
    private output: XmlOutput | undefined,
    private readonly listener: Listener = {},
    alone?: Rule,
  ) {
    this.chooser = new Chooser(cursor, (rule, start) => this.trial(rule, start), alone?.scope.depth ?? -1);
  }

  /** Reads all of the text as one occurrence of `rule`. `advice` ends the problem of text that is left over. */
  readAll(rule: Rule, advice: string): Problem | undefined {
    const { cursor } = this;
    const { particle } = rule;
    if (!(isGroup(particle) ? this.once(rule, 0, true) : this.element(rule))) return cursor.problem;
    if (cursor.at >= cursor.contentEnd) return undefined;
    if (isGroup(particle) || this.checkEnd(rule)) {
      cursor.fail(`There is more text than the schema describes. ${advice}`, cursor.afterBlankLines(cursor.at));
    }
    return cursor.problem;
  }

  private occurrences(rule: Rule, least = rule.min): boolean {
    const { cursor } = this;
    const { particle, repeat, isNullable } = rule;
    const max = repeat ? 1 : particle.max;
    const min = Math.min(least, max);
    for (let count = 0; count < max; count++) {
      const before = cursor.at;
      const isRequired = count < min && !isNullable;
      let chosen: Rule | undefined = rule;
      let start = before;
      // The children of a sequence that has to be there can each look for themselves.
      if (particle.kind !== "sequence" || count >= min) {
        start = slotFor(cursor, rule, this.isDue, isRequired);
        chosen = start < 0 ? undefined : this.chooser.choose(rule, start, isRequired);
      }
      if (!chosen) return this.absent(rule, count === 0 ? start : -1, count < min);
      if (count > 0 && rule.scope.isLine && --this.fuel <= 0) return false;
      if (!(chosen === rule ? this.once(rule, start) : this.occurrences(chosen, chosen.min || 1))) return false;
      if (cursor.at === before && count + 1 >= min && !this.isDue) break;
      if (cursor.at === before && count >= Math.max(min, 1)) break;
    }
    return true;
  }

  /** One occurrence. That of a record or a field starts at `start`, after its delimiter. */
  private once(rule: Rule, start: number, isAtStart = false): boolean {
    const { cursor } = this;
    const { particle, children, repeat } = rule;
    if (isAtStart) cursor.at = start;
    if (particle.kind === "sequence") return children.every((child) => this.occurrences(child));
    if (particle.kind === "choice") {
      const chosen = this.chooser.choose(rule, start, true);
      return chosen ? this.occurrences(chosen, chosen.min || 1) : this.absent(rule, -1, true);
    }
    cursor.at = start;
    for (let count = 1; ; count++) {
      if (!this.child(rule)) return false;
      const next = repeat && count < particle.max ? repeat.endAt(cursor.text, cursor.at) : -1;
      if (next < 0) return repeat && count < particle.min ? this.absent(rule, -1, true) : this.endSlot(rule);
      if (--this.fuel <= 0) return false;
      cursor.at = next;
    }
  }

  /** `rule` does not occur here. `start` is where it would have, if it has a place in its record. */
  private absent(rule: Rule, start: number, isRequired: boolean): boolean {
    const { cursor, output } = this;
    const { particle, scope } = rule;
    const keepsPlace = !isGroup(particle) && (rule.isUntagged || rule.isNullable) && !scope.delimiter?.isLineEnd;
    if (start >= 0 && keepsPlace && scope.delimiter && rule.stops.find(cursor.text, start, start + 1) === start) {
      cursor.at = start;
      if (!this.endSlot(rule)) return false;
    }
    if (!isRequired) return true;
    if (rule.isNullable) return this.writeEmpty(rule);
    if (particle.kind === "field" && scope.record.suppressesTrailing && scope.isLine) {
      cursor.wasFilled = false;
      return output?.addField(particle, scope.record, "", cursor.at) ?? true;
    }
    if (this.isInPart && !scope.isLine && this.fuel === Infinity) return true;
    const at = scope.isLine ? cursor.at : cursor.afterBlankLines(cursor.at);
    const isCutOff = !scope.isLine && at >= cursor.contentEnd;
    return cursor.fail(`${capitalised(describe(rule))} is missing${isCutOff ? ": the text ends before it" : ""}.`, at);
  }

  /** A required record that has no text is still in the XML, and so are such records within it. */
  private writeEmpty({ particle, children }: Rule): boolean {
    const { output } = this;
    if (particle.kind === "record") output?.startRecord(particle);
    const needed = particle.kind === "choice" ? children.filter(({ isNullable }) => isNullable).slice(0, 1) : children;
    if (!needed.every((child) => child.min === 0 || this.writeEmpty(child))) return false;
    return particle.kind !== "record" || (output?.endRecord() ?? true);
  }

  /** Takes the delimiter after a child, where its record has it there. */
  private endSlot(rule: Rule): boolean {
    const { cursor } = this;
    const { record, delimiter, outer } = rule.scope;
    this.isDue = record.order !== "postfix";
    if (this.isDue || !delimiter) return true;
    const end = delimiter.endAt(cursor.text, cursor.at);
    if (end >= 0) cursor.at = end;
    if (end >= 0 || (delimiter.isLineEnd && cursor.startsLine(cursor.at))) return true;
    const isAtEnd = cursor.at >= cursor.contentEnd;
    if (isAtEnd && delimiter.text.trim() === "" && delimiter.hasLineEnd) return true;
    if (record.suppressesTrailing && (isAtEnd || outer.endAt(cursor.text, cursor.at) >= 0)) return true;
    return cursor.fail(`The delimiter after ${describe(rule)} is missing.`);
  }

  /** A record or a field within its parent. It is here that a bad line is skipped, and a part is passed over. */
  private child(rule: Rule): boolean {
    const { cursor, output, listener, isInPart } = this;
    const { scope, inner } = rule;
    const start = cursor.at;
    const isTrial = this.fuel !== Infinity;
    const startsPart = rule.isPart && !isInPart && !isTrial && listener.part;
    if (startsPart) [this.output, this.isInPart] = [undefined, true];
    const isGood = this.element(rule) && this.checkEnd(rule);
    if (isTrial) return isGood && (scope.isLine || (inner !== scope && !inner.isLine) || --this.fuel > 0);
    if (!isGood && !(startsPart || (isInPart && !scope.isLine))) return false;
    if (!isGood) cursor.at = this.endOfBad(rule, start);
    if (startsPart) {
      [this.output, this.isInPart] = [output, false];
      listener.part?.(rule, start, cursor.at);
    } else if (scope.depth === 0) listener.root?.(rule);
    return true;
  }

  private endOfBad({ stops }: Rule, start: number): number {
    const { text, at } = this.cursor;
    const end = stops.find(text, at);
    // A record with nothing to end it takes the rest, since no next one can be told from its remains.
    return end > start || stops.endAt(text, end) >= 0 ? end : text.length;
  }

  /** Text that is left in a record's place would be lost. */
  private checkEnd(rule: Rule): boolean {
    const { cursor } = this;
    const { particle, scope, inner, stops } = rule;
    if (particle.kind !== "record" || !scope.delimiter) return true;
    const { text } = cursor;
    const end = particle.positional ? stops.find(text, cursor.at, cursor.afterSpaces(cursor.at)) : cursor.at;
    if (end >= cursor.contentEnd || stops.endAt(text, end) >= 0) {
      cursor.at = end;
      return true;
    }
    if (!inner.isLine && cursor.startsLine(cursor.at)) return true;
    // Documents may follow each other with nothing between them, if their ends can be told.
    if (scope.depth === 0 && (!inner.isLine || (particle.positional ? this.chooser.isOneLine : !this.isCut(rule)))) {
      return true;
    }
    const last = inner.record.children.findLast((child) => child.kind === "field");
    const after = last && last === inner.record.children.at(-1) ? `, after its last field, ${last.name}` : "";
    const advice = particle.positional ? "" : " A value that holds a delimiter must be wrapped or escaped.";
    return cursor.fail(`The record ${particle.name} has more than the schema describes${after}.${advice}`);
  }

  private isCut({ inner }: Rule): boolean {
    return inner.record.order !== "postfix" || !this.chooser.isOneLine;
  }

  private element(rule: Rule): boolean {
    const { cursor, output, isDue } = this;
    const { particle, scope } = rule;
    const start = cursor.at;
    if (particle.kind === "field") {
      const value = cursor.read(rule, particle);
      return value !== false && (output?.addField(particle, scope.record, value, start) ?? true);
    }
    const { record } = rule.inner;
    const { tag, positional } = record;
    if (tag && !cursor.hasTag(record, start)) {
      return cursor.fail(`The record is of no kind that may come here: its tag must be ${tagsExpected(rule)}.`);
    }
    if (!positional) cursor.at += tag.length;
    if (!scope.record.positional) cursor.spareBytes = 0;
    output?.startRecord(record);
    this.isDue = record.order === "prefix";
    let isGood = true;
    for (const child of rule.children) if (!(isGood = this.occurrences(child))) break;
    this.isDue = isDue;
    // A tag may stand beyond the last field.
    if (isGood && positional && tag)
      cursor.at = Math.max(cursor.at, cursor.after(start, record.tagOffset, record) + tag.length);
    return isGood && (output?.endRecord() ?? true);
  }

  private trial(rule: Rule, start: number): Trial {
    const { cursor, output, isDue, fuel } = this;
    const { at, spareBytes, problem } = cursor;
    this.output = undefined;
    this.isDue = false;
    this.fuel = LOOKAHEAD;
    const isComplete = this.once(rule, start, true);
    const trial = { fits: isComplete || this.fuel <= 0, lines: LOOKAHEAD - this.fuel, end: cursor.at };
    this.output = output;
    this.isDue = isDue;
    this.fuel = fuel;
    cursor.at = at;
    cursor.spareBytes = spareBytes;
    cursor.problem = problem;
    return trial;
  }
}
