// Text as .NET Framework trims it and changes its case in the invariant culture.

/** Unlike JavaScript's white space, this has U+0085 and lacks the byte order mark. */
const SPACE = /\p{White_Space}/u;

export function trimStart(text: string): string {
  let start = 0;
  while (SPACE.test(text.charAt(start))) start++;
  return text.slice(start);
}

export function trimEnd(text: string): string {
  let end = text.length;
  while (SPACE.test(text.charAt(end - 1))) end--;
  return text.slice(0, end);
}

export const trim = (text: string): string => trimStart(trimEnd(text));

/** Letters whose other case is newer than .NET Framework's table: Georgian and Cherokee. */
const CASELESS = /[\u10D0-\u10FF\u1C90-\u1CBF\u13A0-\u13FD\uAB70-\uABBF]/;

/** .NET changes a letter only into one letter that changes back, so ß, µ and the Turkish ı and İ stay as they are. */
function changeCase(text: string, change: (text: string) => string, undo: (text: string) => string): string {
  return text.replace(/[ -~]+|[^]/g, (part) => {
    if (part < "\x7F") return change(part);
    return undo(change(part)) === part && change(part).length === 1 && !CASELESS.test(part) ? change(part) : part;
  });
}

const upper = (text: string): string => text.toUpperCase();
const lower = (text: string): string => text.toLowerCase();

export const toUpper = (text: string): string => changeCase(text, upper, lower);
export const toLower = (text: string): string => changeCase(text, lower, upper);
