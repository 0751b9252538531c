// Node-RED's `http in` hands on some bodies still compressed or in their multipart wrapping, and destroys others.
import { isUtf8 } from "node:buffer";
import { IncomingMessage } from "node:http";
import { isDeepStrictEqual } from "node:util";
import { isDamagedBody, KEEP_BYTES } from "../../model/http-in.js";
import { isRecord, requestHeader, type Msg } from "../../model/message.js";
import { bytesOf } from "../../model/payload.js";
import type { Arrival } from "../../model/source.js";
import { arrivalsOfBody, arrivalsOfForm, readBody, withBody } from "../request/body.js";
import { codingsIn } from "../request/decompress.js";
import { contentOf, isForm, type UploadedFile } from "../request/form.js";
import { BodyError, unreadable } from "../request/refusal.js";

const isParsed = (body: unknown): body is Record<string, unknown> => isRecord(body) && !Buffer.isBuffer(body);

/** Whether no node has replaced the payload. One that has come by a second wire is a copy. */
function isBody(payload: unknown, body: unknown): boolean {
  if (!isParsed(body)) return isDeepStrictEqual(payload, body);
  // The copy of a form has a prototype, which the form itself lacks.
  return payload === body || isDeepStrictEqual(payload, structuredClone(body));
}

/** JSON or XML that is posted with curl's default Content-Type ends up in the names of a form's fields. */
function isMisreadAsForm({ payload }: Msg, contentType = ""): boolean {
  if (!contentType.startsWith("application/x-www-form-urlencoded") || !isParsed(payload)) return false;
  return Object.keys(payload).some((name) => /["{<\n]/.test(name));
}

/** With "Accept file uploads", `http in` reads no body but JSON and forms. It gives `{}` for any other. */
function isUnread(msg: Msg, contentType = ""): boolean {
  const { payload } = msg;
  if (!isParsed(payload) || isForm(contentType)) return false;
  if (!requestHeader(msg, "transfer-encoding") && !Number(requestHeader(msg, "content-length"))) return false;
  return !/^application\/(json|x-www-form-urlencoded)\s*(;|$)/i.test(contentType) && Object.keys(payload).length === 0;
}

/** A request may be wired to several ports, and can be read only once. */
const lateBodies = new WeakMap<IncomingMessage, Promise<Buffer>>();

function readLate({ req }: Msg, maxBytes: number): Promise<Buffer> | undefined {
  if (!(req instanceof IncomingMessage)) return undefined;
  // Node discards the body once the request has been answered.
  const isIntact = req.readable && req.readableFlowing === null;
  if (isIntact && !lateBodies.has(req)) lateBodies.set(req, readBody(req, maxBytes));
  return lateBodies.get(req);
}

/** A file as "Accept file uploads" leaves it: without its charset, and with a name that was read as Latin-1. */
function uploadedFileOf(file: unknown): UploadedFile[] {
  if (!isRecord(file) || !Buffer.isBuffer(file.buffer)) return [];
  const mended = (name: unknown): string => {
    const bytes = Buffer.from(String(name), "latin1");
    return bytes.toString("latin1") === name && isUtf8(bytes) ? bytes.toString() : String(name);
  };
  const bytes = contentOf(file.buffer, String(file.encoding));
  return [
    { field: mended(file.fieldname), name: mended(file.originalname), contentType: String(file.mimetype), bytes },
  ];
}

/** @throws BodyError */
async function arrivalsIn(msg: Msg, files: unknown, maxBytes: number): Promise<Arrival[]> {
  const { payload } = msg;
  const contentType = requestHeader(msg, "content-type");
  if (typeof payload === "string" && isDamagedBody(msg, payload)) {
    throw unreadable(
      `The http in node read this body as UTF-8 text, which it is not, and has damaged it. ${KEEP_BYTES}`,
    );
  }
  if (isMisreadAsForm(msg, contentType)) {
    const advice = `Send it with a Content-Type that fits. Or: ${KEEP_BYTES}`;
    throw unreadable(`The body was sent as application/x-www-form-urlencoded, which it is not. ${advice}`);
  }
  if (isUnread(msg, contentType)) {
    throw unreadable(`The http in node has dropped this body, which is no upload. ${KEEP_BYTES}`);
  }
  if (typeof payload === "string" || Buffer.isBuffer(payload)) {
    const body = bytesOf(payload);
    // A parser in Node-RED's httpNodeMiddleware decompresses a body, and leaves its headers.
    const isAsSent = Number(requestHeader(msg, "content-length") ?? body.length) === body.length;
    return isAsSent ? arrivalsOfBody(msg, body, maxBytes) : [{ msg: withBody(msg, payload) }];
  }
  // So do the parsers of JSON and of forms.
  if (!Array.isArray(files) || !isRecord(payload)) return [{ msg: withBody(msg, payload) }];
  return arrivalsOfForm(msg, { files: files.flatMap(uploadedFileOf), fields: payload }, maxBytes);
}

export interface Unpacked {
  /** The request as one message, with its body as it came. */
  whole: Msg;
  arrivals: Arrival[] | BodyError;
}

async function unpack(msg: Msg, files: unknown, maxBytes: number): Promise<Unpacked> {
  const late = isUnread(msg, requestHeader(msg, "content-type")) ? readLate(msg, maxBytes) : undefined;
  const whole = late ? { ...msg, payload: await late } : msg;
  try {
    return { whole, arrivals: await arrivalsIn(whole, files, maxBytes) };
  } catch (error) {
    if (error instanceof BodyError) return { whole, arrivals: error };
    throw error;
  }
}

/**
 * The messages in a request that has come from `http in`, or nothing if the message is to be stored as it is.
 * The promise rejects with a BodyError if there is no body to keep, because it is cut off or too large to be read.
 */
export function unpackRequest(msg: Msg, maxBytes: number): Promise<Unpacked> | undefined {
  const { req, payload } = msg;
  // A request that has been stored has no `body`, and the payload of a GET is its query.
  if (!isRecord(req) || req.body === undefined || req.method === "GET") return undefined;
  const contentType = requestHeader(msg, "content-type");
  const needsWork =
    isForm(contentType) ||
    codingsIn(requestHeader(msg, "content-encoding")).length > 0 ||
    (typeof payload === "string"
      ? isDamagedBody(msg, payload)
      : isMisreadAsForm(msg, contentType) || isUnread(msg, contentType));
  return needsWork && isBody(payload, req.body) ? unpack(msg, req.files, maxBytes) : undefined;
}
