// A place in the text of a flat file, and the reading of one field's value from there.
import { isLineEndAt, LINE_ENDS } from "../delimiters.js";
import type { Rule } from "../grammar.js";
import type { Field, FlatRecord } from "../layout.js";
import { afterBytes, type ByteWidth } from "../positions.js";

/** What is wrong at a place in the text. Like a failure's description, `text` quotes none of it. */
export interface Problem {
  at: number;
  reason: "malformed" | "invalid";
  text: string;
  detail?: string;
}

export const describeField = (field: Field, { name }: FlatRecord): string =>
  `the field ${field.name} of the record ${name}`;

export const capitalised = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

const SPACE = 0x20;

/** The value of `text` from `from` to `to`, without the field's padding. */
function unpadded(text: string, from: number, to: number, { pad, rightJustified }: Field): string {
  const code = pad.charCodeAt(0);
  let [start, end] = [from, to];
  if (rightJustified) while (start < end && text.charCodeAt(start) === code) start++;
  else while (end > start && text.charCodeAt(end - 1) === code) end--;
  return text.slice(start, end);
}

/** Where the text ends but for blank lines. Spaces at the end of the last line are still its own. */
function contentEndOf(text: string): number {
  let end = text.length;
  for (let at = end - 1; at >= 0; at--) {
    if (isLineEndAt(text, at)) end = at;
    else if (text.charCodeAt(at) !== SPACE) return end;
  }
  return end;
}

export class Cursor {
  at = 0;
  /** Where bytes are counted, those that a field had left because the next character did not fit. The next field has them. */
  spareBytes = 0;
  /** Whether the last field that was read had any text, padding included. */
  wasFilled = false;
  /** The last that was found. */
  problem: Problem = { at: 0, reason: "malformed", text: "" };
  readonly contentEnd: number;
  private counted = { at: 0, lines: 0 };

  constructor(
    readonly text: string,
    private readonly widthOf: ByteWidth,
  ) {
    this.contentEnd = contentEndOf(text);
  }

  fail(text: string, at = this.at, reason: Problem["reason"] = "malformed", detail?: string): false {
    this.problem = { at, reason, text, detail };
    return false;
  }

  /** How many lines end before `at`. It goes on from the last call, so ask in the order of the text. */
  linesBefore(at: number): number {
    const { text } = this;
    const counted = at < this.counted.at ? { at: 0, lines: 0 } : this.counted;
    for (; counted.at < at; counted.at++) {
      const code = text.charCodeAt(counted.at);
      if (code === 0x0a || (code === 0x0d && text.charCodeAt(counted.at + 1) !== 0x0a)) counted.lines++;
    }
    this.counted = counted;
    return counted.lines;
  }

  startsLine(at: number): boolean {
    return at === 0 || isLineEndAt(this.text, at - 1);
  }

  afterSpaces(from: number): number {
    let at = from;
    while (this.text.charCodeAt(at) === SPACE) at++;
    return at;
  }

  /** The start of the first line from `from` that is not blank. */
  afterBlankLines(from: number): number {
    let start = from;
    for (let at = this.afterSpaces(start); isLineEndAt(this.text, at); at = this.afterSpaces(start)) start = at + 1;
    return start;
  }

  /** The place that is `count` positions of this record after `from`. */
  after(from: number, count: number, { options }: FlatRecord): number {
    return options.countsBytes ? afterBytes(this.text, from, count, this.widthOf)[0] : from + count;
  }

  hasTag(record: FlatRecord, start: number): boolean {
    return this.text.startsWith(record.tag, this.after(start, record.tagOffset, record));
  }

  /** Reads a field, and gives its value. It gives false if there is a `problem`. */
  read(rule: Rule, field: Field): string | false {
    if (rule.scope.record.positional) return this.positional(rule, field);
    const { text, at } = this;
    const opening = field.wrap ? this.afterSpaces(at) : -1;
    if (opening >= 0 && text[opening] === field.wrap && rule.stops.find(text, at, opening) === opening) {
      return this.wrapped(rule, field, opening + 1);
    }
    const value = rule.scope.record.escape ? this.escaped(rule) : undefined;
    if (value === undefined) this.at = rule.stops.find(text, at);
    this.wasFilled = this.at > at;
    return value === undefined ? unpadded(text, at, this.at, field) : unpadded(value, 0, value.length, field);
  }

  private positional({ scope: { record, cuts } }: Rule, field: Field): string | false {
    const { text, at } = this;
    let from = at + field.offset;
    let to = from + field.length;
    if (record.options.countsBytes) {
      const [start, spare] = afterBytes(text, at, field.offset && field.offset + this.spareBytes, this.widthOf);
      from = start;
      const bytes = field.length + (field.offset ? spare : this.spareBytes);
      [to, this.spareBytes] = afterBytes(text, from, bytes, this.widthOf);
    }
    this.at = cuts.find(text, at, to);
    this.wasFilled = this.at > from;
    if (this.at === to || record.options.endsEarly) return unpadded(text, from, this.at, field);
    const advice = `If its trailing spaces were stripped, set allow_early_termination="true" in the schema.`;
    const where = this.wasFilled ? "inside" : "before";
    return this.fail(`The record ${record.name} is too short: it ends ${where} the field ${field.name}. ${advice}`, at);
  }

  /** Where the character that an escape character before `at` protects ends. */
  private afterEscaped(at: number): number {
    return Math.min(this.text.length, at + (this.text.startsWith("\r\n", at) ? 2 : 1));
  }

  private escaped({ stopsAndEscape, scope }: Rule): string {
    const { text } = this;
    let value = "";
    for (let from = this.at, search = from; ; search = this.afterEscaped(from)) {
      this.at = stopsAndEscape.find(text, search);
      value += text.slice(from, this.at);
      if (text[this.at] !== scope.record.escape) return value.replace(LINE_ENDS, "\n");
      from = this.at + 1;
    }
  }

  /** A wrap character inside the value is escaped or, as spreadsheets write it, doubled. */
  private wrapped({ scope: { record }, stops }: Rule, field: Field, start: number): string | false {
    const { text } = this;
    const { wrap } = field;
    const refuse = (problem: string): false => this.fail(`${capitalised(describeField(field, record))} ${problem}.`);
    let value = "";
    let from = start;
    for (let at = start; at < text.length; at++) {
      const character = text[at];
      if (character !== wrap && character !== record.escape) continue;
      value += text.slice(from, at);
      from = ++at;
      if (character !== wrap || text[at] === wrap) continue;
      const end = stops.find(text, at, this.afterSpaces(at));
      if (end < text.length && stops.endAt(text, end) < 0) {
        return refuse(`has a wrap character, ${wrap}, that is not at its start or end, or is not closed`);
      }
      this.at = end;
      this.wasFilled = true;
      value = value.replace(LINE_ENDS, "\n");
      return field.minLength > 0 ? unpadded(value, 0, value.length, field) : value;
    }
    return refuse(`has a wrap character, ${wrap}, that is not closed`);
  }
}
