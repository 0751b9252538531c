import type { Rule } from "../grammar.js";
import type { Cursor } from "./cursor.js";

const NONE = -1;

/** Where the record's delimiter at the cursor ends. */
function afterDelimiter(cursor: Cursor, { scope: { delimiter, outer, depth } }: Rule): number {
  const { text, at } = cursor;
  if (!delimiter) return at;
  const isBetweenLines = delimiter.isLineEnd && at > 0 && cursor.startsLine(at) && at < cursor.contentEnd;
  if (depth === 0 && isBetweenLines) return at;
  const end = at < text.length ? delimiter.endAt(text, at) : NONE;
  if (end >= 0) return outer.endAt(text, at) > end ? NONE : end;
  // The child before has taken the line end as its own, or else this is the next document of a file.
  return isBetweenLines || depth === 0 ? at : NONE;
}

/**
 * Where the next occurrence of `rule` would start, which is after the delimiter if that `isDue`. It is -1 if the delimiters
 * show that the record has no more children.
 */
export function slotFor(cursor: Cursor, rule: Rule, isDue: boolean, isRequired: boolean): number {
  const { text, contentEnd } = cursor;
  const { particle, scope } = rule;
  const { record, delimiter, outer } = scope;
  const start = isDue ? afterDelimiter(cursor, rule) : cursor.at;
  if (start < 0) return NONE;

  if (record.positional) {
    const isField = particle.kind === "field";
    if (isRequired || (isField && particle.max === 1 && !record.options.endsBeforeOptionalFields)) return start;
    const end = scope.cuts.find(text, start, isField ? start + 1 : cursor.afterSpaces(start) + 1);
    return end >= contentEnd || scope.cuts.endAt(text, end) >= 0 ? NONE : start;
  }

  if (delimiter?.isLineEnd) {
    // A line that is a single value may be blank. Any other blank line is nothing.
    const isValue = particle.kind === "field" && (isDue || start < text.length);
    if (start >= contentEnd) return isRequired && isValue ? start : NONE;
  } else if (isDue && delimiter) return start;
  if (isRequired && !delimiter?.isLineEnd) return start;

  const own = delimiter?.endAt(text, start) ?? NONE;
  const ending = outer.endAt(text, start);
  const isEnd = ending > own || (ending >= 0 && ending === own && record.order === "postfix");
  if (!isRequired && (start >= contentEnd || isEnd)) return NONE;
  return delimiter?.isLineEnd && !rule.takesAnyLine && cursor.startsLine(start) ? cursor.afterBlankLines(start) : start;
}
