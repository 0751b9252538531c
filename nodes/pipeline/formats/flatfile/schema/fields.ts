import { messageOf } from "../../../../model/failure.js";
import { DateFormat, isDateType } from "../dates.js";
import type { Field, Named } from "../layout.js";
import type { Annotation } from "./annotations.js";
import { valueTypeOf } from "./simple-types.js";
import { Unsupported, type SchemaNode, type SchemaTrees } from "./tree.js";

export interface FieldContext {
  trees: SchemaTrees;
  schemaInfo: Annotation;
  /** The name of the field's record, if that is positional. */
  positionalRecord?: string;
}

/** `declaration` is that of an element or an attribute, and `info` its `fieldInfo`. @throws Unsupported */
export function fieldOf(named: Named, declaration: SchemaNode, info: Annotation, context: FieldContext): Field {
  const { trees, schemaInfo, positionalRecord } = context;
  const { fixed, default: fallback = fixed, nillable = "" } = declaration.attributes;
  const type = { ...valueTypeOf(trees, declaration), fixed };
  const length = info.number("pos_length");
  if (positionalRecord && length === undefined) {
    throw new Unsupported(`the field ${named.name} of the positional record ${positionalRecord} has no pos_length`);
  }
  const defaultPad = schemaInfo.characters("default_pad_char", " ") ?? " ";
  const format = info.text("datetime_format");
  let date: DateFormat | undefined;
  try {
    if (format && isDateType(type.builtIn)) date = new DateFormat(format, type.builtIn);
  } catch (error) {
    throw info.refuse("datetime_format", messageOf(error));
  }
  return {
    kind: "field",
    ...named,
    isAttribute: declaration.name === "attribute",
    type,
    fallback,
    nillable: /^(true|1)$/.test(nillable),
    offset: info.number("pos_offset") ?? 0,
    length: length ?? 0,
    pad: info.characters("pad_char", defaultPad) ?? defaultPad,
    rightJustified: info.oneOf("justification", "left", "right") === "right",
    minLength: info.number("min_length_with_pad_char") ?? info.number("min_length_with_pad") ?? 0,
    wrap: info.orDefault("wrap_char", schemaInfo) ?? "",
    date,
  };
}
