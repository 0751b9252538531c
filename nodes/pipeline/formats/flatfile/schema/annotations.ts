// BizTalk's annotations in an XSD. Each that is neither read nor known to have no effect is refused, by name.
import { childrenNamed, Unsupported, type SchemaNode } from "./tree.js";

const BIZTALK = "http://schemas.microsoft.com/BizTalk/2003";

const names = (list: string): string[] => list.split(/\s+/);

/** What each annotation may have: first what is read, then what only describes the schema or tunes BizTalk's parser. */
const KNOWN = {
  schemaInfo: [
    ...names(`root_reference standard codepage case count_positions_by_byte suppress_empty_nodes generate_empty_nodes
      allow_early_termination early_terminate_optional_fields default_child_order default_child_delimiter
      child_delimiter_type default_repeating_delimiter repeating_delimiter_type default_escape_char escape_char_type
      default_wrap_char wrap_char_type default_pad_char pad_char_type`),
    ...names(`parser_optimization lookahead_depth compile_parse_tables allow_message_breakup_of_infix_root is_envelope
      is_receipt version document_type schema_name schema_type standards_version codelist_database
      displayroot_reference`),
  ],
  recordInfo: [
    ...names(`structure sequence_number tag_name tag_offset child_order child_delimiter child_delimiter_type
      repeating_delimiter repeating_delimiter_type escape_char escape_char_type preserve_delimiter_for_empty_data
      suppress_trailing_delimiters`),
    ...names("notes rootTypeName max_seq_number body_xpath"),
  ],
  fieldInfo: [
    ...names(`sequence_number pos_offset pos_length justification pad_char pad_char_type wrap_char wrap_char_type
      min_length_with_pad min_length_with_pad_char datetime_format`),
    ...names("notes rootTypeName codelist"),
  ],
  groupInfo: names("sequence_number notes"),
};

/** These are about BizTalk's own projects and message context. */
const WITHOUT_EFFECT = ["properties", "imports", "references"];

export const annotationsOn = (node: SchemaNode): SchemaNode[] =>
  childrenNamed(node, "annotation")
    .flatMap((annotation) => childrenNamed(annotation, "appinfo"))
    .flatMap(({ children }) => children)
    .filter(({ namespace }) => namespace === BIZTALK);

export class Annotation {
  readonly isPresent: boolean;
  private readonly values: SchemaNode["attributes"] = {};

  /** Later `nodes` override earlier ones, as a reference does the declaration that it names. @throws Unsupported */
  constructor(
    kind: keyof typeof KNOWN,
    nodes: SchemaNode[],
    /** It completes "the tag_name of …". */
    readonly owner: string,
  ) {
    const all = nodes.flatMap(annotationsOn);
    const own = all.filter(({ name }) => name === kind);
    this.isPresent = own.length > 0;
    Object.assign(this.values, ...own.map(({ attributes }) => attributes));
    const [unknown] = [
      ...all.filter(({ name }) => !Object.hasOwn(KNOWN, name) && !WITHOUT_EFFECT.includes(name)),
      ...own
        .flatMap(({ children }) => children)
        .filter(({ name, children }) => children.length > 0 && !WITHOUT_EFFECT.includes(name)),
    ]
      .map(({ name }) => name)
      .concat(Object.keys(this.values).filter((name) => !KNOWN[kind].includes(name)));
    if (unknown) throw new Unsupported(`the annotation ${unknown} of ${owner} is not supported`);
  }

  refuse(name: string, why: string): Unsupported {
    return new Unsupported(`the annotation ${name}="${this.text(name)}" of ${this.owner} is not supported: ${why}`);
  }

  text(name: string): string {
    return this.values[name] ?? "";
  }

  oneOf<const T extends string>(name: string, ...choices: T[]): T | undefined {
    const value = this.text(name).toLowerCase();
    const choice = choices.find((known) => known === value);
    if (value && !choice) throw this.refuse(name, `it must be one of ${choices.join(", ")}`);
    return choice;
  }

  flag(name: string, byDefault = false): boolean {
    const value = this.oneOf(name, "true", "false", "yes", "no", "1", "0");
    return value ? ["true", "yes", "1"].includes(value) : byDefault;
  }

  number(name: string): number | undefined {
    const value = this.text(name);
    if (!/^\d{0,8}$/.test(value)) throw this.refuse(name, "it must be a whole number of up to eight digits");
    return value ? Number(value) : undefined;
  }

  /**
   * A delimiter, or a pad, wrap or escape character, such as `wrap_char` as its `wrap_char_type` says to read it. The type
   * `default` gives the schema's. It gives nothing if there is neither a value nor a type.
   */
  characters(name: string, schemaDefault = ""): string | undefined {
    const type = this.oneOf(`${name.replace(/^default_/, "")}_type`, "char", "hex", "default", "none");
    if (type === "default") return schemaDefault;
    if (type === "none") return "";
    let value = this.values[name];
    if (type === "hex" && value) {
      const codes = value.trim().split(/\s+|(?<=\S)(?=0x)/i);
      if (!codes.every((code) => /^(0x)?[\da-f]{1,4}$/i.test(code))) throw this.refuse(name, "write it as 0xD 0xA");
      value = String.fromCharCode(...codes.map((code) => Number.parseInt(code, 16)));
    }
    if (name.endsWith("_char") && value && value.length > 1) throw this.refuse(name, "it must be one character");
    return value;
  }

  /** The same for a record or a field. The schema's default character holds where it says nothing, but not a default delimiter. */
  orDefault(name: string, schemaInfo: Annotation): string | undefined {
    const byDefault = schemaInfo.characters(`default_${name}`);
    return this.characters(name, byDefault) ?? (name.endsWith("_char") ? byDefault : undefined);
  }
}
