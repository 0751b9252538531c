// Tells the functions that BizTalk's mapper wrote from those that have a standard name and a body of their own.
import { createHash } from "node:crypto";
import type { Declaration } from "./declarations.js";
import { FINGERPRINTS, OUTLINES } from "./fingerprints.js";

const LOCAL_TYPES = new Set(["string", "double", "int", "bool", "char", "DateTime", "ArrayList"]);

/** What every numeric functoid has around its calculation. */
const FRAME = new Set(
  `public string double if else return try catch Exception ref IsNumeric ToString Convert System Globalization
  CultureInfo InvariantCulture Math "" ( ) { } , . ; = && ||`.split(/\s+/),
);

const placesOf = (tokens: string[], name: string): number[] =>
  tokens.flatMap((token, index) => (token === name ? [index] : []));

/**
 * The mapper repeats a piece of code for each input of a functoid such as Addition. If all inputs are treated alike,
 * this cuts out those after the second, so that one fingerprint stands for any number of them.
 */
function withTwoInputs({ tokens, parameterNames = [] }: Declaration): string[] {
  const places = parameterNames.map((name) => placesOf(tokens, name));
  if (places.length < 3 || places.some(({ length }) => length !== 2)) return tokens;
  let kept = tokens;
  // The body is cut before the head, so that the places in the head stay true.
  for (const use of [1, 0]) {
    const at = places.map((both) => both[use] ?? 0);
    const gaps = at.slice(1).map((end, index) => tokens.slice((at[index] ?? 0) + 1, end).join(" "));
    if (gaps.some((gap) => gap === "" || gap !== gaps[0])) return tokens;
    kept = kept.toSpliced((at[1] ?? 0) + 1, (at.at(-1) ?? 0) - (at[1] ?? 0));
  }
  return kept;
}

/** The parameters and local variables, in the order of their declarations. */
function localsOf({ name, tokens }: Declaration): string[] {
  const isDeclared = (token: string, index: number) => LOCAL_TYPES.has(tokens[index - 1] ?? "") && /^\w/.test(token);
  return [...new Set(tokens.filter(isDeclared))].filter((local) => local !== name);
}

/** A hash of what the declaration does. Layout, comments and the names of its variables do not count. */
export function fingerprintOf(declaration: Declaration): string {
  const tokens = withTwoInputs(declaration);
  const locals = localsOf({ ...declaration, tokens });
  const numbered = tokens.map((token) => (locals.includes(token) ? `#${locals.indexOf(token)}` : token));
  return createHash("sha256").update(numbered.join(" ")).digest("hex").slice(0, 16);
}

/**
 * The calculation alone, such as "b != 0 a % b": `a` and `b` are the first and the second input, as text or as the
 * numbers that were read from them.
 */
function outlineOf(declaration: Declaration): string {
  const body = declaration.tokens.slice(declaration.tokens.indexOf("{"));
  const inputs = new Map(declaration.parameterNames?.map((name, index) => [name, "ab".charAt(index)]));
  const rest = body
    .join(" ")
    .replace(/IsNumeric \( (\w+) , ref (\w+) \)/g, (all, text: string, number: string) => {
      const input = inputs.get(text);
      if (input) inputs.set(number, input);
      return input ? "" : all;
    })
    .replace(/double \w+ = 0 ;/g, "");
  const locals = localsOf(declaration);
  const isTelling = (token: string) => token && !FRAME.has(token) && (inputs.has(token) || !locals.includes(token));
  return rest
    .split(" ")
    .filter(isTelling)
    .map((token) => inputs.get(token) ?? token)
    .join(" ");
}

/** The mapper's calculations take and give text. One that takes an `int` has its inputs rounded, for example. */
const isOfText = ({ signature }: Declaration): boolean =>
  signature !== undefined && [signature.result, ...signature.parameters].every((type) => type === "string");

/** The other declarations that this one names: its helpers, its overloads and its fields. */
export const usedBy = (declaration: Declaration, all: Declaration[]): Declaration[] =>
  all.filter(
    (other) => other !== declaration && declaration.tokens.slice(headLength(declaration)).includes(other.name),
  );

const headLength = ({ name, tokens }: Declaration): number => tokens.indexOf(name) + 1;

/** The declarations that are as the mapper wrote them, along with all that they use. */
export function standardAmong(all: Declaration[], fingerprints = FINGERPRINTS): Set<Declaration> {
  const isKnown = (declaration: Declaration): boolean =>
    fingerprints.get(declaration.name)?.includes(fingerprintOf(declaration)) ||
    (isOfText(declaration) && (OUTLINES.get(declaration.name)?.test(outlineOf(declaration)) ?? false));
  const standard = new Set(all.filter(isKnown));
  const uses = all.flatMap((user) => usedBy(user, all).map((used) => ({ user, used })));
  for (let size = -1; size !== standard.size;) {
    size = standard.size;
    for (const { user, used } of uses) {
      if (!standard.has(used)) standard.delete(user);
      // A field that the map's own code reads or sets is out of our equivalents' reach.
      if (!standard.has(user) && !used.signature) standard.delete(used);
    }
  }
  return standard;
}
