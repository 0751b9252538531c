// Writes an XML element as the text that its rule describes. It fails on whatever the schema has no place for.
import type { Reason } from "../../../../model/failure.js";
import { COST, Footprint } from "../../../../model/heap.js";
import type { Libxml2, XmlElement } from "../../xml/parse.js";
import { typeOfElement, type Field, type FlatRecord } from "../layout.js";
import type { ByteWidth } from "../positions.js";
import { isGroup, namesOf, type Rule } from "../rules.js";
import { isClearlyValid, VALUES_IN_A_BATCH, type Value, type ValueChecker } from "../values.js";
import { Content, mayBeLeftOut, misfit, mustBeIn, type Path } from "./content.js";
import { delimitedText, Misfit, positionalText } from "./fields.js";
import { delimitedRecord, positionalRecord, type Slot } from "./records.js";

const MANY_CHILDREN = 1000;

/** How far a record has been written. */
interface Progress {
  content: Content;
  /** Its element has nothing in it, so its required children count as empty. */
  isGenerated: boolean;
  counts: Map<Rule, number>;
  slots: Slot[];
}

export class Writer {
  private readonly unchecked: (Value & { path: Path })[] = [];
  private readonly footprint: Footprint;

  constructor(
    private readonly lib: Libxml2,
    private readonly checker: ValueChecker,
    private readonly widthOf: ByteWidth,
    private readonly reason: Reason,
  ) {
    this.footprint = new Footprint(reason, "The XML, as a flat file,");
  }

  /** With no element, each field has the schema's default or fixed value. @throws FaultError */
  write(rule: Rule, element: XmlElement | undefined, number?: number): string {
    const { particle } = rule;
    if (isGroup(particle)) throw new Error("Only a record or a field can be written.");
    const path = { name: particle.name, number };
    if (element && element.namespaceUri !== particle.namespace) throw misfit(this.reason, path, mustBeIn(particle));
    return this.slotOf(rule, particle, element, path).text;
  }

  /** Validates what has been written. @throws FaultError */
  checkValues(): void {
    const [first] = this.checker.refusals(this.unchecked.splice(0));
    if (first) throw misfit(this.reason, first.refused.path, first.cause, first.detail);
  }

  private slotOf(rule: Rule, particle: Field | FlatRecord, element: XmlElement | undefined, path: Path): Slot {
    const content = new Content(this.lib, this.reason, rule, element, path);
    if (particle.kind === "record") return this.record(rule, content, element !== undefined);
    content.checkNothingLeft();
    const text = element?.content;
    if (content.isNil && !text) return { ...this.field(rule, particle, path, undefined), state: "empty" };
    return this.field(rule, particle, path, text || (particle.fallback ?? ""));
  }

  /** With no `value`, it is only the field's place. */
  private field(rule: Rule, field: Field, path: Path, given: string | undefined): Slot {
    const { record } = rule.scope;
    const isText = /^(string|normalizedString)$/.test(field.type.builtIn);
    let value = (isText ? given : given?.trim()) ?? "";
    // A map makes an empty element for an optional field that has no value.
    const isChecked = given !== undefined && (value !== "" || field.min > 0);
    if (
      isChecked &&
      !isClearlyValid(field.type, value) &&
      this.unchecked.push({ field, value, path }) >= VALUES_IN_A_BATCH
    ) {
      this.checkValues();
    }
    try {
      if (field.date && value) {
        const formatted = field.date.write(value);
        if (formatted === undefined) throw new Misfit(`cannot be written in the format ${field.date.format}`);
        value = formatted;
      }
      if (record.options.letterCase === "upper") value = value.toUpperCase();
      if (record.options.letterCase === "lower") value = value.toLowerCase();
      // Zeros would be read as a number, where there is none.
      const padding = value === "" && !isText ? { ...field, pad: " " } : field;
      let text = "";
      if (record.positional) text = positionalText(rule, padding, value, this.widthOf);
      else if (given !== undefined) text = delimitedText(rule, padding, value);
      this.footprint.add(4 * text.length + 8);
      return { rule, text, state: given === undefined ? "absent" : value === "" ? "empty" : "filled" };
    } catch (error) {
      throw error instanceof Misfit ? misfit(this.reason, path, error.message, value) : error;
    }
  }

  private record(rule: Rule, content: Content, hasElement: boolean): Slot {
    const { record, isLine } = rule.inner;
    // An empty list of lines is never filled up, since a line that nobody sent would be taken for data.
    const isGenerated = !hasElement || (content.isEmpty && isLine && record.options.generatesEmptyNodes);
    const slots: Slot[] = [];
    const progress = { content, isGenerated, counts: new Map<Rule, number>(), slots };
    for (const child of rule.children) this.occurrences(child, progress);
    content.checkNothingLeft();
    const state = record.tag || slots.some((slot) => slot.state === "filled") ? "filled" : "empty";
    if (!record.positional) return { rule, text: delimitedRecord(rule.inner, slots), state };
    try {
      return { rule, text: positionalRecord(record, slots, this.widthOf), state };
    } catch (error) {
      throw error instanceof Misfit ? misfit(this.reason, content.path, error.message) : error;
    }
  }

  private occurrences(rule: Rule, progress: Progress): void {
    const { particle, repeat } = rule;
    const { content, slots } = progress;
    if (particle.kind === "field" && particle.isAttribute) return this.attribute(rule, particle, progress);
    const first = slots.length;
    const min = particle.kind === "choice" && mayBeLeftOut(rule) ? 0 : particle.min;
    let count = 0;
    for (; count < particle.max && (count < min || content.startsWith(rule)); count++) this.once(rule, progress);
    if (repeat && count > 1) {
      const own = slots.splice(first);
      slots.push({ rule, text: own.map(({ text }) => text).join(repeat.text), state: "filled" });
    }
    this.keepPlace(rule, count, progress);
  }

  private once(rule: Rule, progress: Progress): void {
    const { particle, children } = rule;
    const { content, isGenerated, counts, slots } = progress;
    if (particle.kind === "sequence") return children.forEach((child) => this.occurrences(child, progress));
    const isThere = content.startsWith(rule);
    if (!isThere && !isGenerated && !(particle.kind === "field" && particle.fallback !== undefined)) {
      const names = namesOf(rule);
      throw (
        content.unexpected(`stands where the schema requires ${names}`) ??
        misfit(this.reason, content.path, `lacks ${names}`)
      );
    }
    if (isGroup(particle)) {
      const chosen = children.find((child) => content.startsWith(child)) ?? children[0];
      if (chosen) this.occurrences(chosen, progress);
      return;
    }
    // A record's children are all held until it ends, which matters only if they are many.
    if (slots.length > MANY_CHILDREN) this.footprint.add(2 * COST.object);
    const number = (counts.get(rule) ?? 0) + 1;
    counts.set(rule, number);
    const path = {
      parent: content.path,
      name: particle.name,
      number: particle.max > 1 || number > 1 ? number : undefined,
    };
    slots.push(this.slotOf(rule, particle, isThere ? content.take() : undefined, path));
  }

  private attribute(rule: Rule, field: Field, { content, isGenerated, slots }: Progress): void {
    const key = typeOfElement(field);
    const value = content.attributes.get(key) ?? field.fallback ?? (isGenerated && field.min > 0 ? "" : undefined);
    const path = { parent: content.path, name: `@${field.name}` };
    if (value === undefined && field.min > 0) throw misfit(this.reason, path, "is missing");
    content.attributes.delete(key);
    slots.push(this.field(rule, field, path, value));
  }

  /** What is left out keeps its place where later values are found by theirs. `count` of it have been written. */
  private keepPlace(rule: Rule, count: number, { content: { path }, slots }: Progress): void {
    const { particle, scope, repeat } = rule;
    if (!rule.isUntagged || particle.kind === "choice") return;
    const isLine = scope.delimiter?.isLineEnd && particle.kind !== "field";
    const room = scope.record.positional ? particle.max : (particle.max === 1 || repeat) && !isLine ? 1 : 0;
    for (let place = count; place < room && room < Infinity; place++) slots.push(...this.blank(rule, path));
  }

  private blank(rule: Rule, path: Path): Slot[] {
    const { particle, children, scope } = rule;
    if (particle.kind === "field") return [this.field(rule, particle, path, undefined)];
    if (particle.kind === "record" && !scope.record.positional) return [{ rule, text: "", state: "absent" }];
    const slots = children.slice(0, particle.kind === "choice" ? 1 : undefined).flatMap((child) => {
      const { min, max } = child.particle;
      const count = scope.record.positional && max < Infinity ? max : Math.max(min, 1);
      return Array.from({ length: count }, () => this.blank(child, path)).flat();
    });
    return particle.kind === "record" ? slots.map((slot) => ({ ...slot, text: " ".repeat(slot.text.length) })) : slots;
  }
}
