// A layout, with all that can be worked out before a file is read: which delimiters end each value, how each record
// can be recognised, and what may come after it.
import { Delimiter, LINE_ENDS, Stops } from "./delimiters.js";
import { descendantsOf, type FlatRecord, type Group, type Layout, type Particle } from "./layout.js";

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
  /** The port's split selects it. */
  isPart: boolean;
  /** It is a part, holds one, or is in one. */
  touchesParts: boolean;
}

export const isGroup = (particle: Particle): particle is Group =>
  particle.kind === "sequence" || particle.kind === "choice";

export function* rulesIn(rule: Rule): Generator<Rule> {
  yield rule;
  for (const child of rule.children) yield* rulesIn(child);
}

const isOptional = (rule: Rule): boolean => rule.min === 0 || rule.isNullable;

/** The children of a sequence that may be the first to have text. */
function openersOf(children: Rule[]): Rule[] {
  const required = children.findIndex((child) => !isOptional(child));
  return required < 0 ? children : children.slice(0, required + 1);
}

/** A schema that gives different line ends different jobs cannot take one for another. */
function mixesLineEnds(root: Particle): boolean {
  const spellings = [...descendantsOf(root)].flatMap((particle) =>
    particle.kind === "record" ? (particle.delimiter.match(LINE_ENDS) ?? []) : [],
  );
  return new Set(spellings).size > 1;
}

function scopeOf(record: FlatRecord, around: Scope, stops: Stops, exact: boolean): Scope {
  const delimiter = record.delimiter ? new Delimiter(record.delimiter, exact) : undefined;
  const records = [...descendantsOf(record)].filter((particle) => particle.kind === "record");
  const hasLines = records.some((inner) => /[\r\n]/.test(inner.delimiter));
  const isEnclosed = stops.delimiters.length > 0 && stops.with(delimiter) !== stops;
  const isLine = around.isLine || record.positional || (!hasLines && (records.length === 1 || isEnclosed));
  // A root that is one line ends with its line, though its schema does not say so.
  const outer = isLine && around.depth === 0 ? stops.with(around.delimiter) : stops;
  const isData = around.isLine && !record.options.endsEarly;
  const cuts = isData ? new Stops(outer.delimiters.filter(({ hasLineEnd }) => hasLineEnd)) : outer;
  const depth = around.depth + 1;
  return { record, depth, delimiter, outer, cuts: around.record.positional ? around.cuts : cuts, isLine };
}

function ruleOf(
  particle: Particle,
  scope: Scope,
  exactAround: boolean,
  options: GrammarOptions,
  inPart: boolean,
): Rule {
  const exact = scope.depth === 0 ? mixesLineEnds(particle) : exactAround;
  const { repeatingDelimiter, escape } = scope.record;
  const repeats = repeatingDelimiter && particle.max > 1 && !isGroup(particle);
  const repeat = repeats ? new Delimiter(repeatingDelimiter, exact) : undefined;
  const around = scope.depth === 0 ? scope.outer : scope.outer.with(scope.delimiter).with(repeat);
  const record = particle.kind === "record" ? particle : undefined;
  const inner = record ? scopeOf(record, scope, around, exact) : scope;
  const stops = record ? inner.outer : around;
  const isPart = options.parts?.has(particle) ?? false;
  const children = (particle.kind === "field" ? [] : particle.children).map((child) =>
    ruleOf(child, inner, exact, options, inPart || isPart),
  );
  const isChoice = particle.kind === "choice";
  const isField = particle.kind === "field";
  // The tags of a record's children are at its start, unless a delimiter comes first.
  const isOpaque = isField || Boolean(record && (record.tag || (record.order === "prefix" && inner.delimiter)));
  const openers = isOpaque ? [] : isChoice ? children : openersOf(children);
  const isOneValue = !record || !inner.isLine || (!record.positional && children.length === 1);
  const mayBeAbsent = !isField && !record?.tag && !(record && inner.isLine);
  const holdsOnlyParts = isPart || (isGroup(particle) && children.every((child) => child.isPart));
  const rule: Rule = {
    particle,
    min: options.mayLackParts && holdsOnlyParts && particle.max > 1 ? 0 : particle.min,
    children,
    scope,
    inner,
    stops,
    stopsAndEscape: escape ? stops.with(new Delimiter(escape)) : stops,
    repeat,
    tagged: record?.tag ? [record] : openers.flatMap(({ tagged }) => tagged),
    isUntagged: isOpaque ? !record?.tag : children.length === 0 || openers.some(({ isUntagged }) => isUntagged),
    isNullable: mayBeAbsent && (isChoice ? children.some(isOptional) : children.every(isOptional)),
    takesAnyLine: isField || (isOneValue && openers.some(({ takesAnyLine }) => takesAnyLine)),
    followers: [],
    isPart,
    touchesParts: inPart || isPart || children.some(({ touchesParts }) => touchesParts),
  };
  for (const child of children) child.parent = rule;
  return rule;
}

/** All that could have the text where another occurrence of `rule` would start, from the nearest on. */
function followersOf(rule: Rule): Follower[] {
  const { delimiter, record } = rule.scope;
  const followers: Follower[] = [];
  let isNext = true;
  let isOnlyStart = true;
  let lastRequired: Follower | undefined;
  for (let from = rule; from.parent; from = from.parent) {
    const { parent, scope, particle } = from;
    // Only line ends stand between the documents of a file, and those may be left out.
    const between = scope.depth === 0 && !delimiter?.isLineEnd ? undefined : scope.delimiter;
    if (between && between.key !== delimiter?.key) break;
    const isAdjacent = !between && delimiter !== undefined && record.order !== "postfix";
    // A root is listed even if it cannot repeat, so that a second document is recognised as one.
    const again = particle.max > 1 || (scope.depth === 0 && particle.kind === "record");
    // Its next occurrence is no rival if that could only start with this same rule.
    if (from !== rule && again && !(isOnlyStart && rule.particle.max === Infinity)) {
      followers.push({ rule: from, isNext: isNext && particle.max > 1, isAdjacent });
    }
    const openers = parent.particle.kind === "choice" ? parent.children : openersOf(parent.children);
    const hasTag = parent.particle.kind === "record" && parent.particle.tag !== "";
    isOnlyStart &&= !hasTag && openers.length === 1 && openers[0] === from;
    if (parent.particle.kind === "choice") continue;
    for (const sibling of parent.children.slice(parent.children.indexOf(from) + 1)) {
      const follower = { rule: sibling, isNext, isAdjacent };
      followers.push(follower);
      if (!isOptional(sibling)) lastRequired = follower;
      isNext &&= isOptional(sibling);
    }
  }
  if (lastRequired?.isNext && lastRequired.rule.particle.max === 1) {
    const later = followers.slice(followers.indexOf(lastRequired) + 1);
    lastRequired.ends = later.some(({ rule }) => rule.scope.depth > 0 || isGroup(rule.particle)) ? "may" : "must";
  }
  // A field that occurs once at most takes its place in the record, unless a tag shows that it was left out.
  const isSingleField = rule.particle.kind === "field" && rule.particle.max === 1;
  return followers.filter((follower) => (follower.isNext && !isSingleField) || follower.rule.tagged.length > 0);
}

export interface GrammarOptions {
  /** The records and fields that the split selects. */
  parts?: Set<Particle>;
  /** A file may have none of them, whatever the schema says. */
  mayLackParts?: boolean;
  /** How many bodies a file may hold. */
  maxBodies?: number;
}

/** The rule for a whole file, which is like a record whose children are a header, the bodies and a trailer. */
export function grammarOf({ headers, bodies, trailers }: Layout, options: GrammarOptions = {}): Rule {
  const { mayLackParts = false, maxBodies = 1 } = options;
  const oneOf = (children: FlatRecord[], min = 1, max = 1): Group[] =>
    children.length > 0 ? [{ kind: "choice", min, max, children }] : [];
  const children = [...oneOf(headers), ...oneOf(bodies, mayLackParts ? 0 : 1, maxBodies), ...oneOf(trailers)];
  const [first] = bodies;
  if (!first) throw new Error("A layout needs a body.");
  const bare = { name: "file", positional: false, tag: "", repeatingDelimiter: "", escape: "" };
  const record: FlatRecord = { ...first, ...bare, delimiter: "\r\n", order: "infix", children };
  const none = new Stops();
  const scope = { record, depth: 0, delimiter: new Delimiter("\r\n"), outer: none, cuts: none, isLine: false };
  const file = ruleOf({ kind: "sequence", min: 1, max: 1, children }, scope, false, options, false);
  for (const rule of rulesIn(file)) {
    const isFixed = rule.particle.kind === "field" && rule.particle.max === 1 && rule.scope.record.positional;
    const hasNoChoice = rule.scope.isLine && rule.min === rule.particle.max && !rule.isNullable;
    if (!isFixed && !hasNoChoice) rule.followers = followersOf(rule);
  }
  return file;
}
