// Lines of text, which may end as on Windows, on Unix or on an old Mac.

const LINE_END = /\r\n?|\n/g;
const REST_OF_LINE = /[^\r\n]*/y;

export function countLineEnds(text: string): number {
  let count = 0;
  while (LINE_END.test(text)) count++;
  return count;
}

export function endOfLine(text: string, from: number): number {
  REST_OF_LINE.lastIndex = from;
  return REST_OF_LINE.test(text) ? REST_OF_LINE.lastIndex : text.length;
}

/** `end` is where a line ends. */
export const startOfNextLine = (text: string, end: number): number => end + (text.startsWith("\r\n", end) ? 2 : 1);
