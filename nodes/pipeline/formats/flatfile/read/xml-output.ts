// Writes what the parser reads as XML, in the form that BizTalk gives: a default namespace wherever it changes.
import { Footprint } from "../../../../model/heap.js";
import { escapeAttribute, escapeText } from "../../xml/write.js";
import { isNumeric, type Field, type FlatRecord } from "../layout.js";
import { isClearlyValid, VALUES_IN_A_BATCH, type Value, type ValueChecker } from "../values.js";
import { capitalised, describeField, type Cursor, type Problem } from "./cursor.js";

// oxlint-disable-next-line no-control-regex
const NEEDS_CARE = /[&<>"\0-\x1F\uD800-\uDFFF\uFFFE\uFFFF]/;
// oxlint-disable-next-line no-control-regex
const FORBIDDEN = /[\0-\x08\v\f\x0E-\x1F\uFFFE\uFFFF\p{Surrogate}]/u;
const NIL = ' xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:nil="true"';
const SUPPRESSED = `is empty. The schema requires it, and its suppress_empty_nodes leaves it out.`;

/** A value that has yet to be validated. */
export interface Unchecked extends Value {
  record: FlatRecord;
  at: number;
  output: XmlOutput;
}

/** Validates the values that outputs have put aside. Each output keeps the first problem that it has. */
export function checkValues(checker: ValueChecker, values: Unchecked[]): void {
  for (const { refused, cause, detail } of checker.refusals(values.splice(0))) {
    const { field, record, at, output } = refused;
    const text = `${capitalised(describeField(field, record))} ${cause}.`;
    output.invalid ??= { at, reason: "invalid", text, detail };
  }
}

export function startTagOf({ name, namespace }: Field | FlatRecord, inherited: string): string {
  return namespace === inherited ? `<${name}` : `<${name} xmlns="${escapeAttribute(namespace)}"`;
}

export class XmlOutput {
  /** It is known once the values have been checked. */
  invalid?: Problem;
  /** The start tag of each open record, without its `>`, and the finished children after it. */
  private readonly pieces: string[] = [];
  private readonly open: { record: FlatRecord; index: number; hasAttributes: boolean }[] = [];

  /** Many outputs can share `unchecked`, so that their values are checked together. */
  constructor(
    private readonly cursor: Cursor,
    private readonly checker: ValueChecker,
    private readonly unchecked: Unchecked[],
    private readonly footprint = new Footprint("malformed", "The flat file, as XML,"),
  ) {}

  private get namespace(): string {
    return this.open.at(-1)?.record.namespace ?? "";
  }

  startRecord(record: FlatRecord): void {
    const index = this.pieces.push(startTagOf(record, this.namespace)) - 1;
    this.open.push({ record, index, hasAttributes: false });
  }

  /** Like `addField`, it gives false if the cursor has a problem. */
  endRecord(): boolean {
    const ended = this.open.pop();
    if (!ended) return true;
    const { record, index, hasAttributes } = ended;
    const pieces = this.pieces.splice(index);
    if (pieces.length === 1 && !hasAttributes && record.options.suppressesEmptyNodes && this.open.length > 0) {
      return record.min === 0 || this.cursor.fail(`The record ${record.name} ${SUPPRESSED}`, undefined, "invalid");
    }
    pieces[0] += pieces.length > 1 ? ">" : "/>";
    if (pieces.length > 1) pieces.push(`</${record.name}>`);
    this.pieces.push(pieces.join(""));
    return true;
  }

  /** `text` was read at `at`, and is without its padding. */
  addField(field: Field, record: FlatRecord, text: string, at: number): boolean {
    const { checker, cursor } = this;
    // Zeros are all padding, and still a number.
    const isZero = text === "" && field.pad === "0" && cursor.wasFilled && isNumeric(field.type);
    const isBlank = !isZero && (text === "" || (!checker.mayBeEmpty(field) && text.trim() === ""));
    if (isBlank) return this.addEmpty(field, record, at);
    const value = isZero ? "0" : field.date ? this.dateIn(field, text) : text;
    if (value === undefined) {
      const subject = capitalised(describeField(field, record));
      return cursor.fail(`${subject} is no date or time in the format ${field.date?.format}.`, at, "invalid", text);
    }
    let escaped = value;
    if (NEEDS_CARE.test(value)) {
      if (FORBIDDEN.test(value)) {
        const subject = capitalised(describeField(field, record));
        const advice = "Check the encoding setting.";
        return cursor.fail(
          `${subject} has a character that XML forbids. ${advice}`,
          at,
          "malformed",
          JSON.stringify(text),
        );
      }
      escaped = field.isAttribute ? escapeAttribute(value) : escapeText(value);
    }
    if (!isClearlyValid(field.type, value)) this.check({ field, value, record, at, output: this });
    this.write(field, escaped);
    return true;
  }

  /** A date's leading zero may have been taken for padding. */
  private dateIn({ date, pad, rightJustified }: Field, text: string): string | undefined {
    const whole = rightJustified
      ? text.padStart(date?.format.length ?? 0, pad)
      : text.padEnd(date?.format.length ?? 0, pad);
    return date?.read(text) ?? date?.read(whole);
  }

  /** BizTalk gives an empty element. Where the schema allows none, an optional field is left out. */
  private addEmpty(field: Field, record: FlatRecord, at: number): boolean {
    const isSuppressed = record.options.suppressesEmptyNodes;
    const mayBeEmpty = this.checker.mayBeEmpty(field);
    if (field.min === 0 && (isSuppressed || !mayBeEmpty)) return true;
    if (isSuppressed) {
      return this.cursor.fail(`${capitalised(describeField(field, record))} ${SUPPRESSED}`, at, "invalid");
    }
    // To an XSD, an empty element has its default value.
    if (mayBeEmpty || (field.fallback !== undefined && !field.isAttribute)) this.write(field, "");
    else if (field.nillable) this.pieces.push(`${startTagOf(field, this.namespace)}${NIL}/>`);
    else this.check({ field, value: "", record, at, output: this });
    return true;
  }

  private check(value: Unchecked): void {
    if (this.unchecked.push(value) >= VALUES_IN_A_BATCH) checkValues(this.checker, this.unchecked);
  }

  private write(field: Field, escaped: string): void {
    const { name, namespace } = field;
    const parent = this.open.at(-1);
    // The text is held as pieces, as a whole, and by the thread that it is sent to.
    this.footprint.add(3 * (2 * name.length + escaped.length + 5));
    if (!field.isAttribute || !parent) {
      const start = startTagOf(field, parent?.record.namespace ?? "");
      this.pieces.push(escaped ? `${start}>${escaped}</${name}>` : `${start}/>`);
      return;
    }
    const prefix = namespace && `ns${parent.record.children.indexOf(field)}`;
    const declared = prefix && ` xmlns:${prefix}="${escapeAttribute(namespace)}"`;
    this.pieces[parent.index] += `${declared} ${prefix}${prefix && ":"}${name}="${escaped}"`;
    parent.hasAttributes = true;
  }

  /** Adds XML that was made elsewhere to the open record, which then does not count as empty. */
  addPart(xmlIn: (namespace: string) => string): void {
    const xml = xmlIn(this.namespace);
    this.footprint.add(3 * xml.length);
    if (xml || this.pieces.at(-1) !== "") this.pieces.push(xml);
  }

  /** The document that has just been finished. */
  take(): string {
    return this.pieces.splice(0).join("");
  }
}
