// Writes an XML element as the text that its rule describes. It fails on whatever the schema has no place for.
import type { Reason } from "../../../../model/failure.js";
import { Footprint } from "../../../../model/heap.js";
import { failure } from "../../../faults.js";
import { XSI, type Libxml2, type XmlElement } from "../../xml/parse.js";
import { isGroup, type Rule } from "../grammar.js";
import { typeOfElement, type Field, type FlatRecord } from "../layout.js";
import type { ByteWidth } from "../positions.js";
import { isClearlyValid, VALUES_IN_A_BATCH, type Value, type ValueChecker } from "../values.js";
import { delimitedText, Misfit, positionalText } from "./fields.js";
import { delimitedRecord, positionalRecord, type Slot } from "./records.js";

/** An element, and where it is. A record that is written from the schema alone has no `element`. */
interface Source {
  element?: XmlElement;
  parent?: Source;
  name: string;
  /** Which of the elements of its name it is, if there may be several. */
  number?: number;
}

/** What a record's element holds that has not been written yet. */
interface Content {
  source: Source;
  next?: { element: XmlElement; name: string; namespace: string };
  attributes: Map<string, string>;
  /** The element has nothing in it, so its required children count as empty. */
  isGenerated: boolean;
  counts: Map<Rule, number>;
  slots: Slot[];
}

const pathOf = ({ parent, name, number }: Source): string =>
  `${parent ? pathOf(parent) : ""}/${name}${number ? `[${number}]` : ""}`;

export class Writer {
  private readonly unchecked: (Value & { source: Source })[] = [];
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
    const source = { element, name: particle.name, number };
    if (element && element.namespaceUri !== particle.namespace) throw this.wrongNamespace(source, particle);
    return this.slotOf(rule, particle, source).text;
  }

  /** Validates what has been written. @throws FaultError */
  checkValues(): void {
    const [first] = this.checker.refusals(this.unchecked.splice(0));
    if (first) throw this.refuse(first.refused.source, first.cause, first.detail);
  }

  private refuse(source: Source, problem: string, detail?: string): Error {
    return failure(this.reason, `The XML does not fit the flat-file schema: ${pathOf(source)} ${problem}.`, detail);
  }

  private wrongNamespace(source: Source, { namespace }: Field | FlatRecord): Error {
    return this.refuse(source, `must be in ${namespace ? `the namespace ${namespace}` : "no namespace"}`);
  }

  private slotOf(rule: Rule, particle: Field | FlatRecord, source: Source): Slot {
    if (particle.kind === "record") return this.record(rule, particle, source);
    const { element } = source;
    const attributes = this.attributesOf(element, true);
    const isNil = /^\s*(true|1)\s*$/.test(attributes.get(`${XSI}#nil`) ?? "");
    for (const name of attributes.keys()) {
      if (!name.startsWith(XSI)) throw this.refuse(source, `has the attribute ${name}, which the schema does not`);
    }
    for (let child = element?.firstChild; child; child = child.next) {
      if (child instanceof this.lib.XmlElement)
        throw this.refuse(source, `is a field, and holds the element ${child.name}`);
    }
    if (isNil && !element?.content) return { ...this.field(rule, particle, source, undefined), state: "empty" };
    return this.field(rule, particle, source, element?.content || (particle.fallback ?? ""));
  }

  /** With no `value`, it is only the field's place. */
  private field(rule: Rule, field: Field, source: Source, given: string | undefined): Slot {
    const { record } = rule.scope;
    const isText = /^(string|normalizedString)$/.test(field.type.builtIn);
    let value = (isText ? given : given?.trim()) ?? "";
    // A map makes an empty element for an optional field that has no value.
    const isChecked = given !== undefined && (value !== "" || field.min > 0);
    if (
      isChecked &&
      !isClearlyValid(field.type, value) &&
      this.unchecked.push({ field, value, source }) >= VALUES_IN_A_BATCH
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
      throw error instanceof Misfit ? this.refuse(source, error.message, value) : error;
    }
  }

  private attributesOf(element: XmlElement | undefined, withXsi = false): Map<string, string> {
    const attributes = new Map<string, string>();
    for (const { name, namespaceUri: namespace, value } of element?.attrs ?? []) {
      if (withXsi || namespace !== XSI) attributes.set(namespace ? `${namespace}#${name}` : name, value);
    }
    return attributes;
  }

  /** Moves on to the first element from `node`. */
  private advance(content: Content, from: XmlElement["firstChild"] | undefined): void {
    const { XmlElement, XmlText, XmlCData } = this.lib;
    for (let node = from; node; node = node.next) {
      if (node instanceof XmlElement) {
        content.next = { element: node, name: node.name, namespace: node.namespaceUri };
        return;
      }
      if ((node instanceof XmlText || node instanceof XmlCData) && node.content.trim() !== "") {
        throw this.refuse(content.source, "is a record, and holds text of its own", node.content);
      }
    }
    content.next = undefined;
  }

  private record(rule: Rule, record: FlatRecord, source: Source): Slot {
    const attributes = this.attributesOf(source.element);
    const content: Content = { source, attributes, isGenerated: false, counts: new Map(), slots: [] };
    this.advance(content, source.element?.firstChild);
    content.isGenerated =
      !source.element || (!content.next && attributes.size === 0 && record.options.generatesEmptyNodes);
    for (const child of rule.children) this.occurrences(child, content);
    if (content.next)
      throw this.unexpected(rule, content.next, source, "comes more often than the schema allows, or too late");
    for (const name of attributes.keys())
      throw this.refuse(source, `has the attribute ${name}, which the schema does not`);
    const { slots } = content;
    const state = record.tag || slots.some((slot) => slot.state === "filled") ? "filled" : "empty";
    if (!record.positional) return { rule, text: delimitedRecord(rule.inner, slots), state };
    try {
      return { rule, text: positionalRecord(record, slots, this.widthOf), state };
    } catch (error) {
      throw error instanceof Misfit ? this.refuse(source, error.message) : error;
    }
  }

  /** The failure for an element that no rule has taken. `otherwise` is its problem if the record has such a child. */
  private unexpected(
    record: Rule,
    { name, namespace }: NonNullable<Content["next"]>,
    parent: Source,
    otherwise: string,
  ): Error {
    const elementsOf = ({ particle, children }: Rule): (Field | FlatRecord)[] =>
      isGroup(particle) ? children.flatMap(elementsOf) : [particle];
    const known = record.children.flatMap(elementsOf).find((element) => element.name === name);
    const source = { parent, name };
    if (known && known.namespace !== namespace) return this.wrongNamespace(source, known);
    return this.refuse(source, known ? otherwise : "is not in the schema");
  }

  private startsWith({ particle, children }: Rule, next: Content["next"]): boolean {
    if (!next) return false;
    if (!isGroup(particle)) return particle.name === next.name && particle.namespace === next.namespace;
    for (const child of children) {
      if (this.startsWith(child, next)) return true;
      if (particle.kind === "sequence" && !this.mayBeLeftOut(child)) break;
    }
    return false;
  }

  private mayBeLeftOut({ particle, children }: Rule): boolean {
    if (particle.min === 0 || !isGroup(particle)) return particle.min === 0;
    const test = (child: Rule): boolean => this.mayBeLeftOut(child);
    return particle.kind === "choice" ? children.some(test) : children.every(test);
  }

  private occurrences(rule: Rule, content: Content): void {
    const { particle, children, repeat } = rule;
    const { source: parent, slots, counts } = content;
    if (particle.kind === "field" && particle.isAttribute) return this.attribute(rule, particle, content);
    const first = slots.length;
    let count = 0;
    for (; count < particle.max; count++) {
      const { next } = content;
      const isThere = this.startsWith(rule, next);
      if (!isThere && (count >= particle.min || (particle.kind === "choice" && this.mayBeLeftOut(rule)))) break;
      if (particle.kind === "sequence") for (const child of children) this.occurrences(child, content);
      else if (!isThere && !content.isGenerated && !(particle.kind === "field" && particle.fallback !== undefined)) {
        throw this.missing(rule, content);
      } else if (isGroup(particle)) {
        for (const child of [children.find((it) => this.startsWith(it, next)) ?? children[0]])
          if (child) this.occurrences(child, content);
      } else {
        const number = (counts.get(rule) ?? 0) + 1;
        counts.set(rule, number);
        const element = isThere ? next?.element : undefined;
        const source = {
          element,
          parent,
          name: particle.name,
          number: particle.max > 1 || number > 1 ? number : undefined,
        };
        slots.push(this.slotOf(rule, particle, source));
        if (element) this.advance(content, element.next);
      }
    }
    if (repeat && count > 1) {
      const own = slots.splice(first);
      slots.push({ rule, text: own.map(({ text }) => text).join(repeat.text), state: "filled" });
    }
    this.keepPlace(rule, count, content);
  }

  private attribute(rule: Rule, field: Field, { source: parent, attributes, isGenerated, slots }: Content): void {
    const key = typeOfElement(field);
    const value = attributes.get(key) ?? field.fallback ?? (isGenerated && field.min > 0 ? "" : undefined);
    const source = { parent, name: `@${field.name}` };
    if (value === undefined && field.min > 0) throw this.refuse(source, "is missing");
    attributes.delete(key);
    slots.push(this.field(rule, field, source, value));
  }

  private missing(rule: Rule, { next, source }: Content): Error {
    const namesOf = ({ particle, children }: Rule): string[] =>
      isGroup(particle) ? children.slice(0, particle.kind === "choice" ? 5 : 1).flatMap(namesOf) : [particle.name];
    const names = namesOf(rule).join(" or ");
    let record = rule.parent;
    while (record && record.particle.kind !== "record") record = record.parent;
    if (next && record) return this.unexpected(record, next, source, `stands where the schema requires ${names}`);
    return this.refuse(source, `lacks ${names}`);
  }

  /** What is left out keeps its place where later values are found by theirs. `count` of it have been written. */
  private keepPlace(rule: Rule, count: number, { source, slots }: Content): void {
    const { particle, scope, repeat } = rule;
    if (!rule.isUntagged || particle.kind === "choice") return;
    const isLine = scope.delimiter?.isLineEnd && particle.kind !== "field";
    const room = scope.record.positional ? particle.max : (particle.max === 1 || repeat) && !isLine ? 1 : 0;
    for (let place = count; place < room && room < Infinity; place++) slots.push(...this.blank(rule, source));
  }

  private blank(rule: Rule, source: Source): Slot[] {
    const { particle, children, scope } = rule;
    if (particle.kind === "field") return [this.field(rule, particle, source, undefined)];
    if (particle.kind === "record" && !scope.record.positional) return [{ rule, text: "", state: "absent" }];
    const slots = children.slice(0, particle.kind === "choice" ? 1 : undefined).flatMap((child) => {
      const { min, max } = child.particle;
      const count = scope.record.positional && max < Infinity ? max : Math.max(min, 1);
      return Array.from({ length: count }, () => this.blank(child, source)).flat();
    });
    return particle.kind === "record" ? slots.map((slot) => ({ ...slot, text: " ".repeat(slot.text.length) })) : slots;
  }
}
