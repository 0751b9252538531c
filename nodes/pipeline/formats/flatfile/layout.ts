// What a flat-file schema says: a tree of records and fields, with every default and reference resolved.
import type { DateFormat } from "./dates.js";

interface Occurs {
  min: number;
  max: number;
}

export interface Named extends Occurs {
  name: string;
  namespace: string;
}

/** An XSD simple type. */
export interface ValueType {
  /** The built-in type that it is derived from, such as `int`. A list or a union has `anySimpleType`. */
  builtIn: string;
  /** The type as an anonymous `simpleType` that refers to no other, if it is more than the built-in one. */
  definition?: string;
  fixed?: string;
}

export interface Field extends Named {
  kind: "field";
  isAttribute: boolean;
  type: ValueType;
  /** The schema's `default` or `fixed` value. */
  fallback?: string;
  nillable: boolean;
  /** These two are for a field of a positional record. */
  offset: number;
  length: number;
  /** It is empty if nothing is trimmed. */
  pad: string;
  rightJustified: boolean;
  /** These two are for a field of a delimited record. */
  minLength: number;
  wrap: string;
  date?: DateFormat;
}

/** What holds for all the records of one schema. */
export interface SchemaOptions {
  codePage: string;
  countsBytes: boolean;
  suppressesEmptyNodes: boolean;
  generatesEmptyNodes: boolean;
  endsEarly: boolean;
  endsBeforeOptionalFields: boolean;
  letterCase: "upper" | "lower" | "default";
}

export interface FlatRecord extends Named {
  kind: "record";
  options: SchemaOptions;
  positional: boolean;
  tag: string;
  tagOffset: number;
  /** Each of these three is empty where the record has none. */
  delimiter: string;
  repeatingDelimiter: string;
  escape: string;
  order: "infix" | "prefix" | "postfix";
  preservesEmpty: boolean;
  suppressesTrailing: boolean;
  /** It declares an `xs:key`, `xs:keyref` or `xs:unique`. */
  hasKeys: boolean;
  /** In the order of the file, attributes included. */
  children: Particle[];
}

export interface Group extends Occurs {
  kind: "sequence" | "choice";
  children: Particle[];
}

export type Particle = Field | FlatRecord | Group;

/** The root records that may stand in each part of a file. */
export interface Layout {
  headers: FlatRecord[];
  bodies: FlatRecord[];
  trailers: FlatRecord[];
}

export const typeOfElement = ({ name, namespace }: Named): string => (namespace ? `${namespace}#${name}` : name);

export function* descendantsOf(particle: Particle): Generator<Particle> {
  yield particle;
  if (particle.kind !== "field") for (const child of particle.children) yield* descendantsOf(child);
}

const NUMBER = /^(decimal|float|double|\w*(int|integer|long|short|byte))$/i;

export const isNumeric = ({ builtIn }: ValueType): boolean => NUMBER.test(builtIn);
