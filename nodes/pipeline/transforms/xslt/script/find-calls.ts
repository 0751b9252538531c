// Finds the calls of prefixed functions in an XPath expression.

const CALL = /(?<![\p{L}\p{N}_.$-])([\p{L}_][\p{L}\p{N}_.-]*):([\p{L}_][\p{L}\p{N}_.-]*)\s*\(/gu;

/** The number of arguments in `rest`, which starts after a call's opening parenthesis. */
function arityOf(rest: string): number {
  if (/^\s*\)/.test(rest)) return 0;
  let arity = 1;
  let depth = 0;
  for (const sign of rest) {
    if ("([{".includes(sign)) depth++;
    if (")]}".includes(sign) && --depth < 0) break;
    if (sign === "," && depth === 0) arity++;
  }
  return arity;
}

/** `bare` is an expression whose string literals have been emptied. */
export function* callsIn(bare: string): Generator<{ prefix: string; name: string; arity: number }> {
  for (const { 0: start, 1: prefix = "", 2: name = "", index } of bare.matchAll(CALL)) {
    const arrow = /=>\s*$/.test(bare.slice(0, index)) ? 1 : 0;
    yield { prefix, name, arity: arrow + arityOf(bare.slice(index + start.length)) };
  }
}
