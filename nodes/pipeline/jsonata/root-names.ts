// Where a JSONata expression looks up a name in its input, and not in a value that it has found there.
import { isRecord } from "../../model/message.js";

type Tree = Record<string, unknown>;

export interface RootName {
  name: string;
  /** The names that follow it. */
  path: string[];
  /** It stands in a step after `$`, which goes through the items if the input is a list. */
  isInItems: boolean;
  /** The part of the source that stands for the input: the `$` or `$$` before the name, or else an empty one. */
  start: number;
  end: number;
}

/** The members of a tree that are evaluated against its result. */
const INNER = new Set(["predicate", "stages", "group", "terms", "pattern", "update", "delete"]);

const isInput = ({ type, value }: Tree, atRoot: boolean): boolean =>
  type === "variable" && (value === "$" || (value === "" && atRoot));

/** The step is not filtered, numbered or sorted. */
const onlyLeadsTo = ({ predicate, stages, tuple }: Tree, next?: Tree): boolean =>
  !predicate && !stages && !tuple && next !== undefined && next.type !== "sort";

/** A wildcard goes through its context, and a function that is given nothing takes it. */
const takesContext = ({ type, arguments: given, procedure }: Tree): boolean =>
  type === "function"
    ? (given as Tree[]).length === 0 && !/^(now|millis|random)$/.test(String((procedure as Tree).value))
    : type === "wildcard" || type === "descendant";

function leadingNames(steps: Tree[]): string[] {
  const end = steps.findIndex(({ type }) => type !== "name");
  return steps.slice(0, end < 0 ? undefined : end).map(({ value }) => String(value));
}

/**
 * Finds them in the syntax tree of `source`, in which a token's `position` is its end. The last comes first.
 * `takesWhole` says that the expression also uses its input other than by a name.
 */
export function rootNamesIn(source: string, tree: unknown): { names: RootName[]; takesWhole: boolean } {
  // The tree has the left side of `??` and `?:` twice.
  const found = new Map<number, RootName>();
  let takesWhole = false;

  function inPath(steps: Tree[], atRoot: boolean, isInItems: boolean): void {
    for (const [index, step] of steps.entries()) {
      const end = Number(step.position);
      const text = String(step.value);
      const following = leadingNames(steps.slice(index + 1));
      if (isInput(step, atRoot) && onlyLeadsTo(step, steps[index + 1])) {
        const [name, ...path] = following;
        const start = end - text.length - 1;
        if (name !== undefined) found.set(start, { name, path, start, end, isInItems: isInItems && text === "" });
        [atRoot, isInItems] = [name === undefined, true];
        continue;
      }
      if (step.type === "name" && atRoot) {
        const start = /[`"']/.test(source.charAt(end - 1)) ? end - text.length - 2 : end - text.length;
        found.set(start, { name: text, path: following, start, end: start, isInItems });
      }
      walk(step, atRoot, isInItems);
      // After `@` the context is as it was before the step.
      atRoot &&= "focus" in step;
    }
  }

  function walk(part: unknown, atRoot: boolean, isInItems: boolean): void {
    if (Array.isArray(part)) for (const each of part) walk(each, atRoot, isInItems);
    if (!isRecord(part)) return;
    takesWhole ||= isInput(part, atRoot) || (atRoot && takesContext(part));
    for (const [key, member] of Object.entries(part)) {
      if (key === "steps") inPath(member as Tree[], atRoot, isInItems);
      // What follows `~>` is given the value before it.
      else if (key === "rhs" && part.type === "apply" && takesContext(member as Tree)) continue;
      else walk(member, atRoot && !INNER.has(key), isInItems);
    }
  }

  walk(tree, true, false);
  return { names: [...found.values()].sort((a, b) => b.start - a.start), takesWhole };
}

/** The source in which these names are looked up in the variable, and not in the input. */
export const lookingUpIn = (variable: string, source: string, names: RootName[]): string =>
  names.reduce(
    (text, { start, end }) => `${text.slice(0, start)} $${variable}${start === end ? "." : ""}${text.slice(end)}`,
    source,
  );
