// A place in the text of a flat file, and the reading of one field's value from there.
import { isLineEndAt, lineEndFrom, type Stops } from "../delimiters.js";
import type { Rule } from "../rules.js";
import type { Field, FlatRecord } from "../layout.js";
import { afterBytes, type ByteWidth } from "../positions.js";
import { checkRoomForEdits, checkRoomToReplace, FEW_EDITS } from "../room.js";
import { theField } from "./wording.js";

/** What is wrong at a place in the text. Like a failure's description, `text` quotes none of it. */
export interface Problem {
  at: number;
  reason: "malformed" | "invalid";
  text: string;
  detail?: string;
}

const SPACE = 0x20;

function withLineFeeds(value: string): string {
  if (!value.includes("\r")) return value;
  checkRoomToReplace(value, /\r/g, "malformed");
  return value.replace(/\r\n?/g, "\n");
}

/** The value of `text` from `from` to `to`, without the field's padding. */
function unpadded(text: string, from: number, to: number, { pad, rightJustified }: Field): string {
  const code = pad.charCodeAt(0);
  let start = from;
  let end = to;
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

const NO_PROBLEM: Problem = { at: 0, reason: "malformed", text: "" };

export class Cursor {
  at = 0;
  /** Where bytes are counted, those that a field had left because the next character did not fit. The next field has them. */
  spareBytes = 0;
  /** Whether the last field that was read had any text, padding included. */
  wasFilled = false;
  /** The last that was found. */
  problem = NO_PROBLEM;
  readonly contentEnd: number;
  /** A stretch that is known to have no line end. */
  private lineFrom = 0;
  private lineEnd = -1;
  /** The last run of spaces that was passed over. Records that are blank would each go over the rest of it. */
  private spacesFrom = 0;
  private spacesEnd = -1;
  private firstLineEnd?: number;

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

  get isOneLine(): boolean {
    this.firstLineEnd ??= lineEndFrom(this.text, 0);
    return this.firstLineEnd >= this.contentEnd;
  }

  startsLine(at: number): boolean {
    return at === 0 || isLineEndAt(this.text, at - 1);
  }

  afterSpaces(from: number): number {
    if (this.text.charCodeAt(from) !== SPACE) return from;
    if (from < this.spacesFrom || from > this.spacesEnd) {
      this.spacesFrom = this.spacesEnd = from;
      while (this.text.charCodeAt(this.spacesEnd) === SPACE) this.spacesEnd++;
    }
    return this.spacesEnd;
  }

  /** The length of the longest tag that `rule` has at `start`, 0 if it needs none, or -1 if it cannot start there. */
  tagLengthAt({ isUntagged, tagged }: Rule, start: number): number {
    let length = isUntagged ? 0 : -1;
    for (const record of tagged)
      if (record.tag.length > length && this.hasTag(record, start)) length = record.tag.length;
    return length;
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
    if (record.tagOffset === 0) return this.text.startsWith(record.tag, start);
    const at = this.after(start, record.tagOffset, record);
    // The tag's place may lie beyond a short line, in the next one.
    return this.text.startsWith(record.tag, at) && !/[\r\n]/.test(this.text.slice(start, at));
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

  /** Whether no line ends before `to`, where nothing else can cut a record. One search serves all the fields of a line. */
  private isUncut(cuts: Stops, to: number): boolean {
    if (!cuts.areLineEnds) return false;
    if (this.at < this.lineFrom || this.at > this.lineEnd) {
      this.lineFrom = this.at;
      this.lineEnd = lineEndFrom(this.text, this.at);
    }
    return to <= this.lineEnd;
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
    this.at = this.isUncut(cuts, to) ? to : cuts.find(text, at, to);
    this.wasFilled = this.at > from;
    if (this.at === to || record.options.endsEarly) return unpadded(text, from, this.at, field);
    const stripped = `If its trailing spaces were stripped, set allow_early_termination="true" in the schema.`;
    const miscounted = "If its widths count the bytes of another encoding than the schema's, set the encoding.";
    const advice = record.options.countsBytes ? `${miscounted} ${stripped}` : stripped;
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
    let edits = 0;
    for (let from = this.at, search = from; ; search = this.afterEscaped(from)) {
      this.at = stopsAndEscape.find(text, search);
      value += text.slice(from, this.at);
      if (text[this.at] !== scope.record.escape) return withLineFeeds(value);
      from = this.at + 1;
      if (++edits % FEW_EDITS === 0) checkRoomForEdits(edits, "malformed");
    }
  }

  /** A wrap character inside the value is escaped or, as spreadsheets write it, doubled. */
  private wrapped({ scope: { record }, stops }: Rule, field: Field, start: number): string | false {
    const { text } = this;
    const { wrap } = field;
    const [wrapCode, escapeCode] = [wrap.charCodeAt(0), record.escape.charCodeAt(0)];
    let problem = "is not closed";
    let value = "";
    let from = start;
    let edits = 0;
    for (let at = start; at < text.length; at++) {
      const code = text.charCodeAt(at);
      if (code !== wrapCode && code !== escapeCode) continue;
      value += text.slice(from, at);
      from = ++at;
      if (++edits % FEW_EDITS === 0) checkRoomForEdits(edits, "malformed");
      if (code !== wrapCode || text[at] === wrap) continue;
      const end = stops.find(text, at, this.afterSpaces(at));
      if (end < text.length && stops.endAt(text, end) < 0) {
        problem = "is not closed, or has text after it";
        break;
      }
      this.at = end;
      this.wasFilled = true;
      value = withLineFeeds(value);
      return field.minLength > 0 ? unpadded(value, 0, value.length, field) : value;
    }
    return this.fail(`${theField(field, record)} has a wrap character, ${wrap}, that ${problem}.`);
  }
}
