// Stored bytes as the text that a pipeline would read in them, and edited text as bytes that it reads in the same way.
import type { Broker } from "../engine/broker/broker.js";
import { metaOf } from "../engine/operator/operator.js";
import { ReceivePort } from "../engine/receive/receive-port.js";
import { encode } from "../model/encode.js";
import { charsetOf, encodingOf, markedEncodingOf, writtenCharsetOf, type Labels } from "../model/labels.js";
import type { Msg } from "../model/message.js";
import { bytesOf } from "../model/payload.js";
import { decodeLossy, decodeStrict, encodingNamed, looksBinary } from "../model/text.js";
import { xmlLabels, xmlText } from "../pipeline/formats/xml/parse.js";
import { looksLikeXml, occurrences } from "../pipeline/text.js";
import { chosenEncodingOf, formatOf } from "../settings/pipeline.js";
import type { StoredMessage } from "../store/driver.js";
import { portOf } from "./query.js";
import { HttpError } from "./route.js";

/** How the port of a message reads its payload. */
export interface Reading extends Pick<Labels, "setting" | "codePage"> {
  /** It expects text, so bytes that do not fit their encoding are text with a flaw. */
  parses?: boolean;
  /** It expects lines or records, which are not XML or JSON even if they start like it. */
  readsLines?: boolean;
}

/** An error message is read as the port that it failed at would read it. */
export function readingOf(broker: Broker, message: StoredMessage): Reading {
  const { failedAt, type } = metaOf(message);
  const own = portOf(broker, message.queue);
  const port =
    own?.kind === "dead-letter" ? [...broker.ports].find(({ queue }) => queue && queue.key === failedAt) : own;
  if (!(port instanceof ReceivePort)) return {};
  const setting = chosenEncodingOf(port.settings);
  // A record with a type has been parsed already, and is XML.
  const readsLines = setting !== undefined && type === undefined;
  return { setting, codePage: port.codePage, parses: formatOf(port.settings).parses, readsLines };
}

/** Bytes that a transform has written are a table or a flat file, unless they declare themselves as XML. */
export const holdsLines = (msg: Msg, { readsLines }: Reading): boolean =>
  readsLines || (writtenCharsetOf(msg) !== undefined && bytesOf(msg.payload).toString("latin1", 0, 5) !== "<?xml");

const isXml = (msg: Msg, reading: Reading, raw: string | Buffer): boolean =>
  !holdsLines(msg, reading) && looksLikeXml(raw);

function labelsOf(msg: Msg, reading: Reading, bytes: Buffer): Labels {
  const charset = charsetOf(msg);
  return isXml(msg, reading, bytes)
    ? xmlLabels(bytes, charset)
    : { setting: reading.setting, charset, codePage: reading.codePage };
}

export interface StoredText {
  text: string;
  encoding: string;
  /** The first line with a byte that does not fit the encoding. Each such byte is shown as U+FFFD. */
  unfitLine?: number;
}

function lineWithUnfit(text: string): number | undefined {
  const at = text.indexOf("\uFFFD");
  return at < 0 ? undefined : occurrences(text.slice(0, at), "\n") + 1;
}

/** Gives nothing for bytes that are not text. */
export function textIn(msg: Msg, reading: Reading, bytes: Buffer): StoredText | undefined {
  const encoding = encodingOf(bytes, labelsOf(msg, reading, bytes));
  if (encoding === undefined) return undefined;
  const strict = decodeStrict(bytes, encoding);
  const text = strict ?? (reading.parses ? decodeLossy(bytes, encoding) : undefined);
  if (text === undefined) return undefined;
  // A table or a flat file may have any control character for a delimiter.
  if (holdsLines(msg, reading) && strict !== undefined ? text.includes("\0") : looksBinary(text)) return undefined;
  return strict === undefined ? { text, encoding, unfitLine: lineWithUnfit(text) } : { text, encoding };
}

/** The edited text, written as `original` is. XML becomes UTF-8 and says so, since that holds whatever was typed. @throws HttpError or FaultError */
export function bytesLike(msg: Msg, reading: Reading, original: Buffer, text: string): Buffer {
  const labels = labelsOf(msg, reading, original);
  const encoding = encodingOf(original, labels);
  const unfitLine = lineWithUnfit(text);
  if (unfitLine !== undefined && encoding && decodeStrict(original, encoding) === undefined) {
    const advice =
      "Type the right character there. If the whole body is in another encoding, correct the port and resume the message.";
    throw new HttpError(
      400,
      `Line ${unfitLine} still has \uFFFD in place of a byte that is not ${encoding}. ${advice}`,
    );
  }
  if (isXml(msg, reading, text)) {
    // The request that it came with may name another charset, which a byte order mark overrides.
    const mark = encodingNamed(charsetOf(msg) ?? "utf-8") === "utf-8" ? "" : "\uFEFF";
    return Buffer.from(mark + xmlText(text));
  }
  if (!encoding) throw new HttpError(400, "This body names an encoding that is not known. Send a whole file.");
  // A destination that asked for ISO-8859-1 may not read windows-1252, as which it is read here.
  const charset = writtenCharsetOf(msg);
  const written = charset && encodingNamed(charset) === encoding ? charset : encoding;
  const marked = markedEncodingOf(original) !== undefined;
  return encode(text, marked ? encoding : written, { marked, advice: "Replace it, or send a whole file." });
}
