// Where a JSONata expression looks up a name in its input, and not in a value that it has found there.
import { isRecord } from "../../model/message.js";

type Tree = Record<string, unknown>;

export interface RootName {
  name: string;
  /** The part of the source that stands for the input: the `$` or `$$` before the name, or else an empty one. */
  start: number;
  end: number;
}

/** The members of a tree that are evaluated against its result. */
const INNER = new Set(["predicate", "stages", "group", "terms", "pattern", "update", "delete"]);

const isInput = ({ type, value, predicate, stages }: Tree, atRoot: boolean): boolean =>
  type === "variable" && (value === "$" || (value === "" && atRoot)) && !predicate && !stages;

/** Finds them in the syntax tree of `source`, in which a token's `position` is its end. The last comes first. */
export function rootNamesIn(source: string, tree: unknown): RootName[] {
  const found: RootName[] = [];

  function inPath(steps: Tree[], atRoot: boolean): void {
    const [first = {}, second] = steps;
    const end = Number(first.position);
    const text = String(first.value);
    if (first.type === "name" && atRoot) {
      const start = /[`"']/.test(source.charAt(end - 1)) ? end - text.length - 2 : end - text.length;
      found.push({ name: text, start, end: start });
    } else if (isInput(first, atRoot) && second?.type === "name") {
      found.push({ name: String(second.value), start: end - text.length - 1, end });
    }
    for (const step of steps) {
      walk(step, atRoot);
      // After `@` the context is as it was before the step.
      atRoot &&= "focus" in step;
    }
  }

  function walk(part: unknown, atRoot: boolean): void {
    if (Array.isArray(part)) for (const each of part) walk(each, atRoot);
    if (!isRecord(part)) return;
    for (const [key, member] of Object.entries(part)) {
      if (key === "steps") inPath(member as Tree[], atRoot);
      else walk(member, atRoot && !INNER.has(key));
    }
  }

  walk(tree, true);
  return found.sort((a, b) => b.start - a.start);
}

/** The source in which these names are looked up in the variable, and not in the input. */
export const lookingUpIn = (variable: string, source: string, names: RootName[]): string =>
  names.reduce(
    (text, { start, end }) => `${text.slice(0, start)} $${variable}${start === end ? "." : ""}${text.slice(end)}`,
    source,
  );
