// Validation. A document that was read by its layout has the structure that the XSD asks for, so only its values are left
// to check. libxml2 gets those in batches, and never the document, which would take it many times as long.
import type { XsdValidator } from "libxml2-wasm" with { "resolution-mode": "import" };
import { parseXml, type Libxml2, type XmlDocument } from "../xml/parse.js";
import { withOriginalPatterns } from "../xml/schema/patterns.js";
import { escapeAttribute } from "../xml/write.js";
import type { Field, ValueType } from "./layout.js";

/** To report a value, libxml2 counts the elements before it. So a larger batch of bad ones would take far longer. */
export const VALUES_IN_A_BATCH = 1000;

const SIGNED = /^-?\d{1,9}$/;
const UNSIGNED = /^\d{1,9}$/;
const DECIMAL = /^-?\d{1,12}(\.\d{1,6})?$/;
/** Any day but 29 February. */
const DATE =
  "[12]\\d{3}-(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1\\d|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31)";
const TIME = "([01]\\d|2[0-3]):[0-5]\\d:[0-5]\\d";

/** The most common values of the built-in types, which are valid at a glance. */
const CLEARLY_VALID: Record<string, RegExp | undefined> = {
  int: SIGNED,
  integer: SIGNED,
  long: SIGNED,
  unsignedInt: UNSIGNED,
  unsignedLong: UNSIGNED,
  nonNegativeInteger: UNSIGNED,
  decimal: DECIMAL,
  double: DECIMAL,
  float: DECIMAL,
  date: new RegExp(`^${DATE}$`),
  time: new RegExp(`^${TIME}$`),
  dateTime: new RegExp(`^${DATE}T${TIME}$`),
};

export function isClearlyValid({ builtIn, definition, fixed }: ValueType, value: string): boolean {
  if (definition !== undefined || fixed !== undefined) return false;
  return builtIn === "string" || (CLEARLY_VALID[builtIn]?.test(value) ?? false);
}

export interface Value {
  field: Field;
  value: string;
}

export interface Refusal<V> {
  refused: V;
  /** It completes "The field Total …". */
  cause: string;
  /** libxml2's words, which quote the value. */
  detail: string;
}

function declarationOf({ builtIn, definition, fixed }: ValueType): string {
  const constraint = fixed === undefined ? "" : ` fixed="${escapeAttribute(fixed)}"`;
  return `<attribute name="v"${constraint}${definition ? `>${definition}</attribute>` : ` type="${builtIn}"/>`}`;
}

function causeOf({ field, value }: Value, message: string): string {
  if (value === "") return "is empty, which its type does not allow";
  if (!field.wrap && /^".*"$/.test(value)) return "is in quotes, and has no wrap_char in the schema";
  const facet = /^[^:]*: \[facet '(\w+)'\]/.exec(message)?.[1];
  if (facet) return `has a value that breaks the schema's ${facet} rule`;
  if (message.includes("fixed value constraint")) return "does not have the schema's fixed value";
  return `has a value that does not fit its type, ${field.type.builtIn}`;
}

export class ValueChecker {
  /** The element that stands for each field's type in a batch. */
  private readonly names = new Map<Field, string>();
  private readonly neverEmpty: Set<Field>;
  private readonly schema: XmlDocument;
  private readonly validator: XsdValidator;

  constructor(
    private readonly lib: Libxml2,
    fields: Field[],
  ) {
    const declarations = new Map<string, string>();
    for (const field of fields) {
      const declaration = declarationOf(field.type);
      const name = declarations.get(declaration) ?? `t${declarations.size}`;
      declarations.set(declaration, name);
      this.names.set(field, name);
    }
    const element = (name: string, content: string): string =>
      `<element name="${name}"><complexType>${content}</complexType></element>`;
    const batch = element("batch", '<sequence><any minOccurs="0" maxOccurs="unbounded"/></sequence>');
    const types = [...declarations].map(([declaration, name]) => element(name, declaration)).join("");
    this.schema = parseXml(lib, `<schema xmlns="http://www.w3.org/2001/XMLSchema">${batch}${types}</schema>`);
    this.validator = lib.XsdValidator.fromDoc(this.schema);
    const empty = this.refusals(fields.map((field) => ({ field, value: "" })));
    this.neverEmpty = new Set(empty.map(({ refused }) => refused.field));
  }

  mayBeEmpty(field: Field): boolean {
    return !this.neverEmpty.has(field);
  }

  /** The values that do not fit their types, in their order. */
  refusals<V extends Value>(values: V[]): Refusal<V>[] {
    const batches = Array.from({ length: Math.ceil(values.length / VALUES_IN_A_BATCH) }, (_, index) =>
      values.slice(index * VALUES_IN_A_BATCH, (index + 1) * VALUES_IN_A_BATCH),
    );
    return batches.flatMap((batch) => this.refusalsIn(batch));
  }

  private refusalsIn<V extends Value>(values: V[]): Refusal<V>[] {
    const lines = values.map(({ field, value }) => {
      // XSD allows space around a date, a time or a duration, and libxml2 does not.
      const text = /^(date|time|duration|g[A-Z])/.test(field.type.builtIn) ? value.trim() : value;
      return `<${this.names.get(field)} v="${escapeAttribute(text)}"/>`;
    });
    const document = parseXml(this.lib, `<batch>${lines.join("\n")}</batch>`);
    try {
      this.validator.validate(document);
      return [];
    } catch (error) {
      if (!(error instanceof this.lib.XmlValidateError)) throw error;
      return error.details.map(({ line, message }) => {
        const refused = values[line - 1];
        if (!refused) throw error;
        return {
          refused,
          cause: causeOf(refused, message),
          detail: withOriginalPatterns(message).replace(/^[^:]*: /, ""),
        };
      });
    } finally {
      document.dispose();
    }
  }

  close(): void {
    this.validator.dispose();
    this.schema.dispose();
  }
}
