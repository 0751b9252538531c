// Reads a flat file by its grammar, from left to right. It never goes back over what it has read: where several records
// could come next, a short trial of each settles which does.
import { isGroup, isOneLine, type Rule } from "../rules.js";
import { Chooser, type Trial } from "./choice.js";
import type { Cursor, Problem } from "./cursor.js";
import { checkEnd, endOfBad, isEmptyPlace, skipLine, slotFor, takePostfix } from "./slots.js";
import { missing, unknownTag } from "./wording.js";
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
    const isGood = isGroup(particle) ? this.once(rule, 0) : this.element(rule) && checkEnd(cursor, rule);
    if (isGood && cursor.at >= cursor.contentEnd) return undefined;
    if (isGood)
      cursor.fail(`There is more text than the schema describes. ${advice}`, cursor.afterBlankLines(cursor.at));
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
      // What takes no text would repeat for ever. Only a first child may be empty with no delimiter before it.
      if (cursor.at === before && count + 1 >= min && (count > 0 || !this.isDue)) break;
    }
    return true;
  }

  /** One occurrence. That of a record or a field starts at `start`, after its delimiter. */
  private once(rule: Rule, start: number): boolean {
    const { cursor } = this;
    const { particle, children, repeat } = rule;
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
    const keepsPlace = start >= 0 && !isGroup(particle) && (rule.isUntagged || rule.isNullable);
    if (keepsPlace && isEmptyPlace(cursor, rule, start)) {
      cursor.at = start;
      if (!this.endSlot(rule)) return false;
    }
    if (!isRequired) return true;
    if (rule.isNullable) return this.writeEmpty(rule);
    if (particle.kind === "field" && scope.record.suppressesTrailing && scope.isLine) {
      cursor.wasFilled = false;
      return output?.addField(particle, scope.record, "", cursor.at) ?? true;
    }
    // The part fails for this when it is read by itself.
    if (this.isInPart && !scope.isLine && this.fuel === Infinity) return true;
    const at = scope.isLine ? cursor.at : cursor.afterBlankLines(cursor.at);
    return cursor.fail(missing(rule, !scope.isLine && at >= cursor.contentEnd), at);
  }

  /** A required record that has no text is still in the XML, and so are such records within it. */
  private writeEmpty({ particle, children }: Rule): boolean {
    const { output } = this;
    if (particle.kind === "record") output?.startRecord(particle);
    const needed = particle.kind === "choice" ? children.filter(({ isNullable }) => isNullable).slice(0, 1) : children;
    if (!needed.every((child) => child.min === 0 || this.writeEmpty(child))) return false;
    return particle.kind !== "record" || (output?.endRecord() ?? true);
  }

  private endSlot(rule: Rule): boolean {
    this.isDue = rule.scope.record.order !== "postfix";
    return this.isDue || takePostfix(this.cursor, rule);
  }

  /** A record or a field within its parent. It is here that a bad line is skipped, and a part is passed over. */
  private child(rule: Rule): boolean {
    const { cursor, output, listener, isInPart } = this;
    const { scope } = rule;
    const start = cursor.at;
    const isTrial = this.fuel !== Infinity;
    const startsPart = rule.isPart && !isInPart && !isTrial && listener.part;
    if (startsPart) {
      this.output = undefined;
      this.isInPart = true;
    }
    const isGood = (startsPart && skipLine(cursor, rule)) || (this.element(rule) && checkEnd(cursor, rule));
    if (isTrial) return isGood && (scope.isLine || !isOneLine(rule) || --this.fuel > 0);
    if (!isGood && !(startsPart || (isInPart && !scope.isLine))) return false;
    if (!isGood) cursor.at = endOfBad(cursor, rule, start);
    if (startsPart) {
      this.output = output;
      this.isInPart = false;
      listener.part?.(rule, start, cursor.at);
    } else if (scope.depth === 0) listener.root?.(rule);
    return true;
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
    if (tag && !cursor.hasTag(record, start)) return cursor.fail(unknownTag(rule, record));
    if (!positional) cursor.at += tag.length;
    if (!scope.record.positional) cursor.spareBytes = 0;
    output?.startRecord(record);
    this.isDue = record.order === "prefix";
    let isGood = true;
    for (const child of rule.children)
      if (!(isGood = child.isPlainField ? this.plainField(child) : this.occurrences(child))) break;
    this.isDue = isDue;
    // A tag may stand beyond the last field.
    if (isGood && positional && tag)
      cursor.at = Math.max(cursor.at, cursor.after(start, record.tagOffset, record) + tag.length);
    return isGood && (output?.endRecord() ?? true);
  }

  /** The short way through `occurrences`, for a field about which there is nothing to decide. */
  private plainField(rule: Rule): boolean {
    const { cursor, output } = this;
    const { particle, scope } = rule;
    const start = this.isDue && scope.delimiter ? slotFor(cursor, rule, true, true) : cursor.at;
    if (start < 0 || particle.kind !== "field") return this.occurrences(rule);
    cursor.at = start;
    const value = cursor.read(rule, particle);
    return value !== false && (output?.addField(particle, scope.record, value, start) ?? true) && this.endSlot(rule);
  }

  private trial(rule: Rule, start: number): Trial {
    const { cursor, output, isDue, fuel } = this;
    const { at, spareBytes, problem } = cursor;
    this.output = undefined;
    this.isDue = false;
    this.fuel = LOOKAHEAD;
    cursor.at = start;
    const isComplete = this.once(rule, start);
    const trial = { isComplete, fits: isComplete || this.fuel <= 0, lines: LOOKAHEAD - this.fuel, end: cursor.at };
    this.output = output;
    this.isDue = isDue;
    this.fuel = fuel;
    cursor.at = at;
    cursor.spareBytes = spareBytes;
    cursor.problem = problem;
    return trial;
  }
}
