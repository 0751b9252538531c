// XPath 1.0 writes a number without an exponent. libxml2 writes one from 10^9 up and below 10^-5, always rounds to 15
// digits, and cannot be given a function of ours. So wherever an expression turns a number into text, it is rewritten
// to do that with XPath's own string functions, which works inside predicates too.
import { parseXPath, replaceTerms, termsIn, withoutBrackets, type Term } from "./xpath-syntax.js";

/** No such function exists, so an expression that comes to call it fails, with this name in libxml2's message. */
export const TOO_LONG = "number-too-long";

const TAKES_TEXT =
  /^(id|lang|string|concat|starts-with|contains|substring(-before|-after)?|string-length|normalize-space|translate)$/;
/** These give a whole number that libxml2 writes correctly. */
const COUNTS = /^(count|position|last|string-length)$/;
/** Each conversion repeats its operand some thirty times, so this allows three inside one another. */
const LONGEST = 10_000_000;
/** Enough for any exponent that a double can have. */
const ZEROS = `'${"0".repeat(324)}'`;

/** XPath has no `if`, but a substring from infinity is empty. */
const onlyIf = (condition: string, text: string): string => `substring(${text}, 1 div boolean(${condition}))`;
const either = (condition: string, text: string, otherwise: string): string =>
  `concat(${onlyIf(condition, text)}, ${onlyIf(`not(${condition})`, otherwise)})`;

const isOutside = (number: string, limit: number): string => `(${number} >= ${limit} or ${number} <= -${limit})`;
const isInexact = (number: string): string => isOutside(number, 2 ** 53);
const digitsOf = (number: string): string => `translate(substring-before(${number}, 'e'), '-.', '')`;

/** libxml2's 15 digits, with the point moved by its exponent. Without one, `exponent` is NaN, and only the last part is left. */
function withoutExponent(number: string): string {
  const exponent = `number(translate(substring-after(${number}, 'e'), '+', ''))`;
  const digits = digitsOf(number);
  return `concat(${[
    onlyIf(`starts-with(substring-before(${number}, 'e'), '-')`, "'-'"),
    `substring(concat(${digits}, ${ZEROS}), 1, ${exponent} + 1)`,
    `substring(concat('0.', ${ZEROS}), 1, (1 - ${exponent}) * (${exponent} < 0))`,
    onlyIf(`${exponent} >= 0 and string-length(${digits}) > ${exponent} + 1`, "'.'"),
    `substring(${digits}, ${exponent} + 2)`,
    onlyIf(`not(contains(${number}, 'e'))`, number),
  ].join(", ")})`;
}

/** A double holds whole numbers of 16 digits up to 2^53, which libxml2 writes correctly in two halves. */
function fromDouble(number: string): string {
  const whole = `round(${number})`;
  const low = `substring(100000000 + translate(${whole} mod 100000000, '-', ''), 2)`;
  const halves = `concat((${whole} - ${whole} mod 100000000) div 100000000, ${low})`;
  return either(`${isOutside(number, 1e15)} and not(${isInexact(number)})`, halves, withoutExponent(number));
}

/** A decimal without its needless zeros. It never becomes a double, so it may have any number of digits. */
function fromDecimal(text: string): string {
  const whole = `substring-before(concat(translate(normalize-space(${text}), '-', ''), '.'), '.')`;
  const first = `substring(concat(translate(${whole}, '0', ''), 'x'), 1, 1)`;
  const fraction = `substring-after(normalize-space(${text}), '.')`;
  const isLong = `translate(substring(${fraction}, 15), '0', '')`;
  return `concat(${[
    onlyIf(`number(${text}) < 0`, "'-'"),
    `translate(concat(${first}, substring-after(${whole}, ${first})), 'x', '0')`,
    either(isLong, `concat('.', ${fraction})`, `substring(number(concat('1.', ${fraction})), 2)`),
  ].join(", ")})`;
}

/** The values that a calculation starts from. */
function inputsOf(term: Term): Term[] {
  const calculates = term.type === "number" && term.operands.length > 0 && !COUNTS.test(term.name);
  return calculates ? term.operands.flatMap(inputsOf) : [term];
}

class Rewriter {
  constructor(private readonly source: string) {}

  rewrite(term: Term): string {
    const takesText = term.kind === "call" && TAKES_TEXT.test(term.name);
    const rewritten = replaceTerms(this.source, term, termsIn(term), (inner, index) =>
      takesText && (index === 0 || term.name !== "substring") ? this.asText(inner) : this.rewrite(inner),
    );
    if (rewritten.length <= LONGEST) return rewritten;
    throw new Error("it turns numbers into text and back too often. Use JSONata, or leave out a number()");
  }

  asText(outer: Term): string {
    const term = withoutBrackets(outer);
    if (term.type !== "number" || COUNTS.test(term.name)) return this.rewrite(outer);
    if (term.kind === "literal" && !/e/i.test(term.name)) return fromDecimal(`'${term.name}'`);
    const number = `(${this.rewrite(term)})`;
    if (term.name !== "number") return this.fromCalculation(term, number);
    const [operand] = term.operands;
    if (operand?.type === "number") return this.asText(operand);
    const text = `string(${operand ? this.rewrite(operand) : "."})`;
    const isDecimal = `${number} = ${number} and not(translate(normalize-space(${text}), '-.0123456789', ''))`;
    return either(isDecimal, fromDecimal(text), withoutExponent(number));
  }

  /** Beyond 2^53 a double has lost digits, unless it is a round number that was worked out from exact ones. */
  private fromCalculation(term: Term, number: string): string {
    const inputs = inputsOf(term).filter(({ kind }) => kind !== "literal");
    const losses = [
      `${isInexact(number)} and string-length(${digitsOf(number)}) > 13`,
      ...inputs.map((input) => isInexact(`(${this.rewrite(input)})`)),
    ];
    return onlyIf(`not(${losses.join(" or ")}) or ${TOO_LONG}()`, fromDouble(number));
  }
}

/** The same expression, but right in how it writes numbers. With `asText`, that goes for its own result too. */
export function withExactNumbers(source: string, asText = false): string {
  const [rewriter, term] = [new Rewriter(source), parseXPath(source)];
  return asText ? rewriter.asText(term) : rewriter.rewrite(term);
}
