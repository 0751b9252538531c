// Our equivalents of the functions that BizTalk's mapper writes for its standard functoids.
import { isInRange, now, parseDate } from "./dotnet/dates.js";
import { castToInt, formatDouble, INT_MAX, INT_MIN, parseDouble, round, roundHalfToEven } from "./dotnet/numbers.js";
import { toLower, toUpper, trim, trimEnd, trimStart } from "./dotnet/text.js";

export type Value = string | number | boolean;

/** What one cumulative functoid has gathered. */
interface Accumulator {
  value?: number;
  text: string;
  count: number;
}

/** One message's accumulators: for each kind of cumulative functoid, those of each index. */
export type Accumulators = Map<string, Map<number, Accumulator>>;

export interface StandardFunction {
  /** The fewest and the most arguments that it takes. */
  arity: [number, number];
  /** Its argument is tested, as by boolean(). Other functions get their arguments as text. */
  tests?: true;
  /** It uses the accumulators, so the order of its calls matters. */
  cumulates?: true;
  run(args: string[], accumulators: Accumulators): Value;
}

const DAY_MS = 86_400_000;
const MANY: StandardFunction["arity"] = [1, Infinity];

const ofText = (run: (...args: string[]) => Value, arity?: StandardFunction["arity"]): StandardFunction => ({
  arity: arity ?? [run.length, run.length],
  run: (args) => run(...args),
});

/** It gives empty text if an argument is no number, or if `run` gives nothing. */
const ofNumbers = (
  run: (...args: number[]) => number | string | undefined,
  arity: StandardFunction["arity"] = [run.length, run.length],
): StandardFunction =>
  ofText((...args) => {
    const numbers = args.map(parseDouble);
    const result = numbers.every((number) => number !== undefined) ? run(...numbers) : undefined;
    return typeof result === "number" ? formatDouble(result) : (result ?? "");
  }, arity);

const folding = (step: (result: number, next: number) => number): StandardFunction =>
  ofNumbers((...numbers) => numbers.reduce(step), MANY);

/** The largest or smallest. NaN takes no part, and `none` is what is left if nothing does. */
const extreme = (pick: (...numbers: number[]) => number, none: number): StandardFunction =>
  ofNumbers((...numbers) => {
    const found = pick(...numbers.filter((number) => !Number.isNaN(number)));
    return found === none ? undefined : found;
  }, MANY);

/** Two numbers are compared as numbers, and anything else by its UTF-16 code units. */
const comparison = (holds: <T extends string | number>(left: T, right: T) => boolean): StandardFunction =>
  ofText((left, right) => {
    const [a, b] = [parseDouble(left), parseDouble(right)];
    return a !== undefined && b !== undefined ? holds(a, b) : holds(left, right);
  });

/** A count or a position in a text. Text that is no number gives 0, which selects nothing. */
const position = (text: string): number => castToInt(parseDouble(text) ?? 0);

const isNumeric = (text: string): boolean => parseDouble(text) !== undefined;
const isDate = (text: string): boolean => parseDate(text) !== undefined;
const isTrue = (text: string): boolean => /^true$/i.test(trim(text)) || (parseDouble(trim(text)) ?? 0) > 0;

function substring(text: string, first: string, last: string): string {
  const [start, end] = [position(first), position(last)];
  // The mapper's code takes one off, and so turns the int that stands for "too large" into the largest.
  return start < 1 ? "" : text.slice(start - 1, end === INT_MIN ? undefined : Math.max(end, 0));
}

function floor(value: number): number | undefined {
  const nearest = roundHalfToEven(value);
  return nearest >= INT_MIN && nearest <= INT_MAX ? Math.floor(value) | 0 : undefined;
}

function addDays(text: string, days: string): string {
  const [date, count] = [parseDate(text), parseDouble(days)];
  if (date === undefined || count === undefined) return "";
  const sum = new Date(date.getTime() + castToInt(count) * DAY_MS);
  if (!isInRange(sum)) throw new RangeError("The date would lie outside the years 1 to 9999.");
  return sum.toISOString().slice(0, 10);
}

/** A negative number is written as its two's complement. */
const inBase = (base: number): StandardFunction =>
  ofNumbers((value) => (castToInt(value) >>> 0).toString(base).toUpperCase());

const numberIn = ({ value }: Accumulator): string => (value === undefined ? "" : formatDouble(value));

/** Skips text that is no number. */
const gathering =
  (step: (value: number, next: number) => number) =>
  (accumulator: Accumulator, text: string): string => {
    const next = parseDouble(text);
    if (next !== undefined) accumulator.value = accumulator.value === undefined ? next : step(accumulator.value, next);
    return numberIn(accumulator);
  };

const addToSum = gathering((sum, next) => sum + next);

/**
 * The three functions of a cumulative functoid. Their first argument tells one functoid from another. The scope, which
 * comes last, is not used: the mapper has made it into the loop that stands around the calls.
 */
function cumulative(
  kind: string,
  add: (accumulator: Accumulator, text: string) => string,
  get: (accumulator: Accumulator) => string = numberIn,
): Record<string, StandardFunction> {
  const using = (arity: StandardFunction["arity"], use: typeof add): StandardFunction => ({
    arity,
    cumulates: true,
    run([index, text = ""], accumulators) {
      const ofKind = accumulators.get(kind);
      const at = Number(index);
      if (!ofKind || at < 0 || !(ofKind.has(at) || at < Math.max(...ofKind.keys()))) return "";
      // Starting one index makes all below it usable too.
      const accumulator = ofKind.get(at) ?? { text: "", count: 0 };
      ofKind.set(at, accumulator);
      return use(accumulator, text);
    },
  });
  return {
    [`InitCumulative${kind}`]: {
      arity: [1, 1],
      cumulates: true,
      run([index], accumulators) {
        accumulators.set(kind, (accumulators.get(kind) ?? new Map()).set(Number(index), { text: "", count: 0 }));
        return "";
      },
    },
    [`AddToCumulative${kind}`]: using([2, 3], add),
    [`GetCumulative${kind}`]: using([1, 1], get),
  };
}

export const STANDARD: ReadonlyMap<string, StandardFunction> = new Map(
  Object.entries<StandardFunction>({
    StringConcat: ofText((...texts) => texts.join(""), MANY),
    StringFind: ofText((text, part) => (part === "" ? 0 : text.indexOf(part) + 1)),
    StringLeft: ofText((text, count) => text.slice(0, Math.max(position(count), 0))),
    StringRight: ofText((text, count) => (position(count) > 0 ? text.slice(-position(count)) : "")),
    StringSubstring: ofText(substring),
    StringSize: ofText((text) => text.length),
    StringLowerCase: ofText(toLower),
    StringUpperCase: ofText(toUpper),
    StringTrimLeft: ofText(trimStart),
    StringTrimRight: ofText(trimEnd),

    MathAdd: folding((sum, next) => sum + next),
    MathSubtract: folding((rest, next) => rest - next),
    MathMultiply: folding((product, next) => product * next),
    MathDivide: ofNumbers((value, divisor) => (divisor === 0 ? undefined : value / divisor)),
    MathMod: ofNumbers((value, divisor) => (divisor === 0 ? undefined : value % divisor)),
    MathAbs: ofNumbers(Math.abs),
    MathInt: ofNumbers(floor),
    MathMax: extreme(Math.max, -Infinity),
    MathMin: extreme(Math.min, Infinity),
    MathRound: ofNumbers((value, decimals = 0) => round(value, castToInt(decimals)), [1, 2]),
    MathSqrt: ofNumbers((value) => (value >= 0 ? Math.sqrt(value) : undefined)),

    LogicalEq: comparison((left, right) => left === right),
    LogicalNe: comparison((left, right) => left !== right),
    LogicalGt: comparison((left, right) => left > right),
    LogicalGte: comparison((left, right) => left >= right),
    LogicalLt: comparison((left, right) => left < right),
    LogicalLte: comparison((left, right) => left <= right),
    LogicalAnd: ofText((...texts) => texts.every(isTrue), MANY),
    LogicalOr: ofText((...texts) => texts.some(isTrue), MANY),
    LogicalNot: ofText((text) => !isTrue(text)),
    LogicalExistence: { ...ofText(isTrue), tests: true },
    LogicalIsString: ofText((text) => text !== ""),
    LogicalIsNumeric: ofText(isNumeric),
    LogicalIsDate: ofText(isDate),

    DateCurrentDate: ofText(() => now().toISOString().slice(0, 10)),
    DateCurrentTime: ofText(() => now().toISOString().slice(11, 19)),
    DateCurrentDateTime: ofText(() => now().toISOString().slice(0, 19)),
    DateAddDays: ofText(addDays),

    ConvertAsc: ofText((text) => (text === "" ? "" : String(text.charCodeAt(0)))),
    ConvertChr: ofNumbers((code) => (code >= 1 && code < 128 ? String.fromCharCode(code) : undefined)),
    ConvertHex: inBase(16),
    ConvertOct: inBase(8),

    SciSin: ofNumbers(Math.sin),
    SciCos: ofNumbers(Math.cos),
    SciTan: ofNumbers(Math.tan),
    SciArcTan: ofNumbers(Math.atan),
    SciExp: ofNumbers(Math.exp),
    SciExp10: ofNumbers((exponent) => 10 ** exponent),
    SciPow: ofNumbers(Math.pow),
    SciLog: ofNumbers((value) => (value > 0 ? Math.log(value) : undefined)),
    SciLog10: ofNumbers((value) => (value > 0 ? Math.log10(value) : undefined)),
    SciLogn: ofNumbers((value, base) =>
      value > 0 && base > 0 && base !== 1 ? Math.log(value) / Math.log(base) : undefined,
    ),

    ...cumulative("Sum", addToSum),
    ...cumulative(
      "Min",
      gathering((least, next) => (next < least ? next : least)),
    ),
    ...cumulative(
      "Max",
      gathering((most, next) => (next > most ? next : most)),
    ),
    ...cumulative(
      "Avg",
      // Text that is no number adds nothing, but it is counted.
      (accumulator, text) => {
        accumulator.count++;
        return addToSum(accumulator, text);
      },
      ({ value, count }) => (value === undefined ? "" : formatDouble(value / count)),
    ),
    ...cumulative(
      "Concat",
      (accumulator, text) => (accumulator.text += text),
      ({ text }) => text,
    ),

    IsNumeric: ofText(isNumeric),
    IsDate: ofText(isDate),
    ValToBool: ofText(isTrue),

    // The mapper ends every map that has a database functoid with this call, and there is no connection to close.
    DBLookupShutdown: ofText(() => ""),
  }),
);
