// Reads a multipart/form-data body.
import { once } from "node:events";
import { charsetIn } from "../../model/labels.js";
import { decodeStrict, encodingNamed } from "../../model/text.js";
import { BodyError, unreadable } from "./refusal.js";

export interface UploadedFile {
  field: string;
  /** Without any folder. A part that is bytes need not have a name. */
  name?: string;
  contentType: string;
  bytes: Buffer;
}

export interface Form {
  files: UploadedFile[];
  /** A name that comes several times has the list of its values. */
  fields: Record<string, unknown>;
}

export const MOST_PARTS = 1000;

export const isForm = (contentType = ""): boolean => /^\s*multipart\/form-data\s*(;|$)/i.test(contentType);

export const tooManyParts = (): BodyError =>
  new BodyError("too-large", `The upload has more than ${MOST_PARTS} parts. Send them in several requests.`);

const malformedForm = (): BodyError =>
  unreadable("The upload is cut off, or is not multipart/form-data with the boundary that its Content-Type names.");

interface Part {
  contentType?: string;
  bytes: Buffer;
}

/** Busboy tells neither a file's charset nor that it has skipped a part, so the parts are also found by their boundary. */
function partsOf(body: Buffer, contentType: string): Part[] {
  const [, quoted, bare] = /;\s*boundary=(?:"([^"]+)"|([^;\s]+))/i.exec(contentType) ?? [];
  const delimiter = `\r\n--${quoted ?? bare}`;
  const parts: Part[] = [];
  // The first delimiter has no line end before it, unless there is a preamble.
  let start = body.indexOf(delimiter.slice(2)) + delimiter.length - 2;
  while (body.toString("latin1", start, start + 2) !== "--") {
    const end = body.indexOf(delimiter, start);
    const headersEnd = body.subarray(0, end + 2).indexOf("\r\n\r\n", start);
    if (end < 0 || headersEnd < 0) throw malformedForm();
    if (parts.length === MOST_PARTS) throw tooManyParts();
    const type = /\r\ncontent-type:[ \t]*(.*)/i.exec(body.toString("latin1", start, headersEnd))?.[1];
    parts.push({ contentType: type, bytes: body.subarray(headersEnd + 4, end) });
    start = end + delimiter.length;
  }
  return parts;
}

interface Disposition {
  field: string;
  isFile: boolean;
  name?: string;
  transferEncoding: string;
}

async function dispositionsOf(body: Buffer, contentType: string): Promise<Disposition[]> {
  const { default: busboy } = await import("busboy");
  const found: Disposition[] = [];
  try {
    const limits = { fieldSize: 0 };
    const parser = busboy({ headers: { "content-type": contentType }, defParamCharset: "utf8", limits });
    parser.on("field", (field, _value, { encoding }) =>
      found.push({ field, isFile: false, transferEncoding: encoding }),
    );
    parser.on("file", (field, content, { filename, encoding }) => {
      found.push({ field, isFile: true, name: filename, transferEncoding: encoding });
      content.on("error", () => {}).resume();
    });
    // The parser may report one error after another, and the first has already ended the wait.
    await once(parser.on("error", () => {}).end(body), "close");
    return found;
  } catch {
    throw malformedForm();
  }
}

/** A part's content. Senders that build their uploads with a library for mail use base64. */
export function contentOf(bytes: Buffer, transferEncoding: string): Buffer {
  if (/^([78]bit|binary)$/.test(transferEncoding)) return bytes;
  if (transferEncoding === "base64") return Buffer.from(bytes.toString("latin1"), "base64");
  throw new BodyError("unsupported", "A part's Content-Transfer-Encoding is not supported. Send it as binary.");
}

/** @throws BodyError */
export async function readForm(body: Buffer, contentType: string): Promise<Form> {
  const parts = partsOf(body, contentType);
  const dispositions = await dispositionsOf(body, contentType);
  const files: UploadedFile[] = [];
  const fields = new Map<string, string | string[]>();
  for (const [index, part] of parts.entries()) {
    const disposition = dispositions.length === parts.length ? dispositions[index] : undefined;
    if (disposition?.field === undefined) {
      throw unreadable("A part of the upload has no Content-Disposition of form-data with a name.");
    }
    const { field, isFile, name, transferEncoding } = disposition;
    const bytes = contentOf(part.bytes, transferEncoding);
    if (isFile) {
      // A browser sends an empty part with no file name where no file was chosen.
      if (name || bytes.length > 0) files.push({ field, name, contentType: part.contentType ?? "text/plain", bytes });
      continue;
    }
    const encoding = encodingNamed(charsetIn(part.contentType) ?? "utf-8");
    const value = encoding && decodeStrict(bytes, encoding);
    if (value === undefined) {
      throw unreadable(
        `Part ${index + 1} of the upload is not text in its charset. If it is a file, give it a filename.`,
      );
    }
    const earlier = fields.get(field);
    fields.set(field, earlier === undefined ? value : [earlier, value].flat());
  }
  return { files, fields: Object.fromEntries(fields) };
}
