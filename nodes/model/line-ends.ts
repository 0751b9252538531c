// A browser's text box and a code editor give all lines one kind of end. In a flat file or a CSV the kinds have meaning.
// The editor bundles this file, so it imports nothing.

const LINE_END = /\r\n?|\n/g;

function commonest(ends: string[]): string {
  const count = (end: string): number => ends.filter((each) => each === end).length;
  return ["\r\n", "\r", "\n"].reduce((best, end) => (count(end) > count(best) ? end : best));
}

/** The index of each line that occurs only once. */
function uniqueLines(lines: string[]): Map<string, number | undefined> {
  const indexes = new Map<string, number | undefined>();
  lines.forEach((line, index) => indexes.set(line, indexes.has(line) ? undefined : index));
  return indexes;
}

/**
 * Which original line each edited line is, or has replaced. Lines that are unchanged and unique are found wherever they
 * are. Between those, lines are paired from the end while they are equal, and the rest from the start.
 */
function originsOf(original: string[], edited: string[]): (number | undefined)[] {
  const [inOriginal, inEdited] = [uniqueLines(original), uniqueLines(edited)];
  const origins = edited.map((line) => (inEdited.get(line) === undefined ? undefined : inOriginal.get(line)));
  let [from, first] = [0, 0];
  for (let at = 0; at <= edited.length; at++) {
    const found = at === edited.length ? original.length : origins[at];
    if (found === undefined) continue;
    let [to, end] = [at, found];
    while (to > from && end > first && edited[to - 1] === original[end - 1]) origins[--to] = --end;
    while (from < to && first < end) origins[from++] = first++;
    [from, first] = [at + 1, found + 1];
  }
  return origins;
}

/** `edited`, in which each line ends as it did in `original`, and a new line as most did. */
export function withLineEndsOf(original: string, edited: string): string {
  const ends = original.match(LINE_END);
  if (!ends) return edited;
  const usual = commonest(ends);
  if (ends.every((end) => end === usual)) return edited.replace(LINE_END, usual);
  // Mixed ends have not been through a text box, and are meant as they are.
  if (new Set(edited.match(LINE_END)).size > 1) return edited;
  const origins = originsOf(original.split(LINE_END), edited.split(LINE_END));
  let line = 0;
  return edited.replace(LINE_END, () => ends[origins[line++] ?? -1] ?? usual);
}
