// What a JSONata expression reads of the message that it is given.
import { isRecord, recordIn } from "../model/message.js";

type Tree = Record<string, unknown>;

/** With fewer arguments than these, a function takes the context as its first. What `$eval` reads is never known. */
const ARGUMENTS = new Map<unknown, number>(
  Object.entries({ string: 1, keys: 1, spread: 1, clone: 1, lookup: 2, each: 2, sift: 2, eval: Infinity }),
);
/** The members of a tree that are evaluated against its result. */
const FILTERS = new Set(["predicate", "stages", "group", "terms"]);
const WHOLE: string[][] = [[]];

const isFiltered = (step: Tree): boolean => Object.keys(step).some((key) => FILTERS.has(key));

/** `$$` is always the message, and `$` is where the message is the context. */
const isMessage = ({ type, value }: Tree, atRoot: boolean): boolean =>
  type === "variable" && (value === "$" || (value === "" && atRoot));

function takesContext({ procedure, arguments: given }: Tree, piped: number): boolean {
  return Array.isArray(given) && given.length + piped < (ARGUMENTS.get(recordIn(procedure).value) ?? 0);
}

function inPath(steps: Tree[], atRoot: boolean): string[][] {
  // After `@` the context is as it was before the step.
  if (atRoot && steps.some((step) => "focus" in step)) return WHOLE;
  const [first = {}, second] = steps;
  const hasPrefix = isMessage(first, atRoot) && !isFiltered(first) && second?.type === "name";
  const [head = {}, ...rest] = hasPrefix ? steps.slice(1) : steps;
  const inner = [...walk(head, atRoot), ...walk(rest, false)];
  if (head.type !== "name" || !(atRoot || hasPrefix)) return inner;
  const names: string[] = [];
  for (const step of [head, ...rest]) {
    if (step.type === "name") names.push(String(step.value));
    if (step.type !== "name" || isFiltered(step)) break;
  }
  return [names, ...inner];
}

/** `atRoot` says that the context is the message. Any other context lies in a value that has been counted. */
function walk(tree: unknown, atRoot: boolean, piped = 0): string[][] {
  if (Array.isArray(tree)) return tree.flatMap((each) => walk(each, atRoot));
  if (!isRecord(tree)) return [];
  const { type } = tree;
  const isOfContext = type === "wildcard" || type === "descendant" || takesContext(tree, piped);
  if (type === "parent" || isMessage(tree, atRoot) || (atRoot && isOfContext)) return WHOLE;
  return Object.entries(tree).flatMap(([key, part]) => {
    if (key === "steps") return inPath(part as Tree[], atRoot);
    return walk(part, atRoot && !FILTERS.has(key), type === "apply" && key === "rhs" ? 1 : 0);
  });
}

/** Node-RED allows `msg.` before a path. */
export const fromMessage = (names: string[]): string[] => (names[0] === "msg" ? names.slice(1) : names);

/** Gives the names that lead to each value, from the expression's syntax tree. With no names it may read anything. */
export const readsOfJsonata = (tree: unknown): string[][] => walk(tree, true).map(fromMessage);
