// A rule is a particle of a layout, with all that can be worked out before a file is read: which delimiters end its
// values, how it can be recognised, and what may come after it.
import type { Delimiter, Stops } from "./delimiters.js";
import type { FlatRecord, Group, Particle } from "./layout.js";

/** A record, as its children see it. */
export interface Scope {
  record: FlatRecord;
  /** The file has the depth 0, and a root record 1. */
  depth: number;
  delimiter?: Delimiter;
  /** The delimiters of the records around this one. */
  outer: Stops;
  /** For a positional record, those of them that cut it short. Others are data. */
  cuts: Stops;
  /** It is one line, or what stands for one where lines end otherwise. A fault anywhere in it spoils all of it. */
  isLine: boolean;
}

/** Something that may come after a rule, and so competes with it for the same text. */
export interface Follower {
  rule: Rule;
  /** Nothing that is required stands between them. */
  isNext: boolean;
  /** It is the next occurrence of a record or a group that the rule is in. */
  isRepetition: boolean;
  /** It starts where the rule's own delimiter would, and not after that. */
  isAdjacent: boolean;
  /** It is the last that is required, so the text may end with it. If nothing else can follow, the text must. */
  ends?: "may" | "must";
}

export interface Rule {
  particle: Particle;
  /** How often it has to occur, which is the particle's `min` unless the port allows a file with no parts. */
  min: number;
  parent?: Rule;
  children: Rule[];
  /** The record that it stands in. */
  scope: Scope;
  /** What its children stand in: itself if it is a record, and otherwise `scope`. */
  inner: Scope;
  stops: Stops;
  /** `stops`, and the escape character. */
  stopsAndEscape: Stops;
  /** It stands between the occurrences, which together then count as one child of the record. */
  repeat?: Delimiter;
  /** The tagged records that it may start with, and whether it may also start with no tag. */
  tagged: FlatRecord[];
  isUntagged: boolean;
  /** One occurrence of it may be no text at all, as with a list of no records. */
  isNullable: boolean;
  /** It starts with a single value, so any line would do for it, even a blank one. */
  takesAnyLine: boolean;
  followers: Follower[];
  /** It is a field of a line that occurs exactly once, and is no part. Most of a file is these. */
  isPlainField: boolean;
  /** The port's split selects it. */
  isPart: boolean;
  /** It is a part, holds one, or is in one. */
  touchesParts: boolean;
  /** For a part that is one line: it matches all of the line, unless a wrapped or escaped line end may be in it. */
  plainLine?: RegExp;
}

export const isGroup = (particle: Particle): particle is Group =>
  particle.kind === "sequence" || particle.kind === "choice";

export function* rulesIn(rule: Rule): Generator<Rule> {
  yield rule;
  for (const child of rule.children) yield* rulesIn(child);
}

export const isOneLine = ({ particle, inner }: Rule): boolean => particle.kind === "field" || inner.isLine;

export const isOptional = (rule: Rule): boolean => rule.min === 0 || rule.isNullable;

/** The children of a sequence that may be the first to have text. */
export function openersOf(children: Rule[]): Rule[] {
  const required = children.findIndex((child) => !isOptional(child));
  return required < 0 ? children : children.slice(0, required + 1);
}

/** What a failure calls the rule: its own name, or those of the records that a group may start with. */
export function namesOf({ particle, children }: Rule): string {
  if (!isGroup(particle)) return particle.name;
  return children
    .slice(0, particle.kind === "choice" ? 5 : 1)
    .map(namesOf)
    .join(" or ");
}
