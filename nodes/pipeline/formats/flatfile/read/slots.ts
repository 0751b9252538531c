// Where a child of a record starts and ends, by the delimiters around it.
import { isLineEndAt } from "../delimiters.js";
import type { Rule } from "../rules.js";
import type { Cursor } from "./cursor.js";
import { tooLong, unfinished } from "./wording.js";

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
    // A record of nothing but spaces at the end of its line is filler.
    const isEnd = (at: number): boolean => at >= contentEnd || scope.cuts.endAt(text, at) >= 0;
    return isEnd(start) || (!isField && isEnd(cursor.afterSpaces(start))) ? NONE : start;
  }

  if (delimiter?.isLineEnd) {
    // A line that is a single value may be blank. Any other blank line is nothing.
    const isValue = particle.kind === "field" && (isDue || start < text.length);
    if (start >= contentEnd) return isRequired && isValue ? start : NONE;
  } else if (isDue && delimiter) {
    // Where a record around this one has the same delimiter, the last is that record's.
    const isLast = !isRequired && outer.endAt(text, cursor.at) === start;
    return isLast && (start >= contentEnd || outer.endAt(text, start) > delimiter.endAt(text, start)) ? NONE : start;
  }
  if (isRequired && !delimiter?.isLineEnd) return start;

  const own = delimiter?.endAt(text, start) ?? NONE;
  const ending = outer.endAt(text, start);
  const isEnd = ending > own || (ending >= 0 && ending === own && record.order === "postfix");
  if (!isRequired && (start >= contentEnd || isEnd)) return NONE;
  return delimiter?.isLineEnd && !rule.takesAnyLine && cursor.startsLine(start) ? cursor.afterBlankLines(start) : start;
}

/** Whether there is no text between two delimiters. A blank line is no such place. */
export function isEmptyPlace({ text }: Cursor, { scope: { delimiter }, stops }: Rule, start: number): boolean {
  return delimiter !== undefined && !delimiter.isLineEnd && stops.find(text, start, start + 1) === start;
}

/** Moves past the delimiter that a postfix record has after each child. It gives false if the cursor has a problem. */
export function takePostfix(cursor: Cursor, rule: Rule): boolean {
  const { record, delimiter, outer } = rule.scope;
  if (!delimiter) return true;
  const end = delimiter.endAt(cursor.text, cursor.at);
  if (end >= 0) cursor.at = end;
  if (end >= 0 || (delimiter.isLineEnd && cursor.startsLine(cursor.at))) return true;
  const isAtEnd = cursor.at >= cursor.contentEnd;
  if (isAtEnd && delimiter.hasLineEnd && delimiter.text.trim() === "") return true;
  if (record.suppressesTrailing && (isAtEnd || outer.endAt(cursor.text, cursor.at) >= 0)) return true;
  return cursor.fail(unfinished(rule));
}

/** Text that is left in a record's place would be lost, so it is a problem. Spaces after a positional record are none. */
export function checkEnd(cursor: Cursor, { particle, scope, inner, stops }: Rule): boolean {
  if (particle.kind !== "record" || !scope.delimiter) return true;
  const { text, at } = cursor;
  // Documents may follow each other with nothing between them, if their ends can be told.
  const endsItself = particle.positional || particle.order === "postfix";
  if (
    scope.depth === 0 &&
    (!inner.isLine || (endsItself && cursor.isOneLine && cursor.afterSpaces(at) < cursor.contentEnd))
  )
    return true;
  const end = particle.positional ? stops.find(text, at, cursor.afterSpaces(at)) : at;
  if (end < cursor.contentEnd && stops.endAt(text, end) < 0) {
    return (!inner.isLine && cursor.startsLine(at)) || cursor.fail(tooLong(particle));
  }
  cursor.at = end;
  return true;
}

/** Moves past a part that is plainly one line, whether it is good or bad. It gives false for any other. */
export function skipLine(cursor: Cursor, { plainLine, scope }: Rule): boolean {
  const { text, at } = cursor;
  if (!plainLine || (scope.depth === 0 && cursor.isOneLine)) return false;
  plainLine.lastIndex = at;
  const end = plainLine.test(text) ? plainLine.lastIndex : at;
  if (end === at || (end < text.length && !isLineEndAt(text, end))) return false;
  cursor.at = end;
  return true;
}

/** Where the record that began at `start`, and has gone wrong at the cursor, ends. */
export function endOfBad({ text, at }: Cursor, { stops }: Rule, start: number): number {
  const end = stops.find(text, at);
  // A record with nothing to end it takes the rest, since no next one can be told from its remains.
  return end > start || stops.endAt(text, end) >= 0 ? end : text.length;
}
