// CSV does not say what it is, how it is encoded, or whether its first line is a header. So the transform that writes it
// leaves a note in `msg.esb.context.Csv`, which is stored with the message. Later nodes may replace the payload and
// leave the note, so it counts only while the payload has the first line that it had then.
import { createHash } from "node:crypto";
import { byteOrderMarkOf, encode } from "./encode.js";
import { markedEncodingOf } from "./labels.js";
import { isRecord } from "./message.js";
import { outputEncodingNamed } from "./output-encodings.js";
import { decodeLossy } from "./text.js";

interface CsvFormat {
  /** It holds for bytes. Text has no encoding until a port gives it one. */
  encoding: string;
  delimiter: string;
  header: boolean;
}

export interface CsvNote extends CsvFormat {
  /** A digest, since a message's context is shown and kept where its body may not be. */
  firstLine: string;
}

/** What is known of a payload that its note fits. */
export interface Csv {
  encoding: string;
  delimiter: string;
  /** The header line with its line end, or nothing if the payload starts with a row. */
  header: string;
}

type Written = string | Buffer;
type Context = Record<string, unknown> | undefined;

const isWritten = (payload: unknown): payload is Written => typeof payload === "string" || Buffer.isBuffer(payload);

const codecOf = (encoding: string): string => outputEncodingNamed(encoding)?.codec ?? "utf-8";

/** Where the first record ends, after its line end. A line break between quotes does not end it. */
function firstRecordEnd(text: string): number | undefined {
  let isQuoted = false;
  for (const { 0: found, index } of text.matchAll(/"|\r?\n/g)) {
    if (found === '"') isQuoted = !isQuoted;
    else if (!isQuoted) return index + found.length;
  }
  return undefined;
}

function firstRecordOf(payload: Written, encoding: string): string {
  for (let length = 1024; ; length *= 16) {
    const start =
      typeof payload === "string"
        ? payload.slice(0, length).replace(/^\uFEFF/, "")
        : decodeLossy(payload.subarray(0, length), codecOf(encoding));
    const end = firstRecordEnd(start);
    if (end !== undefined || length >= payload.length) return start.slice(0, end);
  }
}

/** A flow may change the line ends without making it another table. */
const digestOf = (record: string): string =>
  createHash("sha256")
    .update(record.replace(/\r?\n$/, ""))
    .digest("hex")
    .slice(0, 16);

export function csvNoteOf(payload: Written, { encoding, delimiter, header }: CsvFormat): CsvNote {
  return { encoding, delimiter, header, firstLine: digestOf(firstRecordOf(payload, encoding)) };
}

/** Gives nothing unless the context has a note that fits the payload. */
export function csvOf(payload: unknown, context: Context): Csv | undefined {
  const note = context?.Csv;
  if (!isRecord(note) || !isWritten(payload)) return undefined;
  const { encoding, delimiter } = note;
  if (typeof encoding !== "string" || typeof delimiter !== "string") return undefined;
  const record = firstRecordOf(payload, encoding);
  if (digestOf(record) !== note.firstLine) return undefined;
  return { encoding, delimiter, header: note.header === true ? record : "" };
}

/** The note for a table that is written as `csv` says, whatever its first line has become. */
export const csvNoteLike = (payload: Written, csv: Csv): CsvNote =>
  csvNoteOf(payload, { ...csv, header: csv.header !== "" });

/** The context for a payload that an operator has edited. It is still the same kind of table, whatever its first line. */
export function contextAfterEdit(context: Context, before: unknown, after: unknown): Context {
  const csv = csvOf(before, context);
  if (!csv || !isWritten(after)) return context;
  return { ...context, Csv: csvNoteLike(after, csv) };
}

/** The bytes of a table, cut at the ends of its byte order mark and its header. */
export function partsOfTable(bytes: Buffer, encoding: string, header: string) {
  const marked = markedEncodingOf(bytes);
  const start = marked === codecOf(encoding) ? byteOrderMarkOf(marked).length : 0;
  const end = start + encode(header, encoding, { marked: false }).length;
  return { mark: bytes.subarray(0, start), header: bytes.subarray(start, end), rows: bytes.subarray(end) };
}

/** One table from several that `csv` describes, which are all text or all bytes. */
export function joinTables(payloads: unknown[], csv: Csv): Written {
  const tables = payloads.filter(isWritten);
  const isText = typeof tables[0] === "string";
  const encoding = isText ? "utf-8" : csv.encoding;
  const [lineFeed, lineEnd] = [encode("\n", encoding, { marked: false }), encode("\r\n", encoding, { marked: false })];
  const ended = (lines: Buffer): Buffer[] =>
    lines.length === 0 || lines.subarray(-lineFeed.length).equals(lineFeed) ? [lines] : [lines, lineEnd];
  const pieces = tables.flatMap((table, index) => {
    const bytes = typeof table === "string" ? encode(table, "utf-8", { reason: "transport" }) : table;
    const { mark, header, rows } = partsOfTable(bytes, encoding, csv.header);
    return index === 0 ? [mark, ...ended(header), ...ended(rows)] : ended(rows);
  });
  return isText ? Buffer.concat(pieces).toString() : Buffer.concat(pieces);
}
