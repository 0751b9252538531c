// Reads a destination's reply off a message on the wires. Nodes put it there as `http request` does: in `statusCode`,
// `headers` and `payload`.
import { mediaTypeOf } from "../../model/content-type.js";
import { csvNoteLike, csvOf } from "../../model/csv-payload.js";
import { LONGEST_DETAIL, type Fault } from "../../model/failure.js";
import { sentContentTypeOf, writtenCharsetOf } from "../../model/labels.js";
import { isRecord, type Msg, type Reply } from "../../model/message.js";
import { faultOfStatus, withVerdict } from "../http/status.js";

/** Whether a `msg.statusCode` is there, and is anything but a success. */
export const isRefusal = (statusCode: unknown): boolean =>
  statusCode !== undefined && statusCode !== null && statusCode !== 200 && !/^2\d\d$/.test(String(statusCode));

/** Other protocols have a `statusCode` too, so from a node that may not speak HTTP only these are failures. */
export const looksLikeRefusal = (statusCode: unknown): boolean =>
  typeof statusCode !== "object" && /^([345]\d\d|E[A-Z_]+)$/.test(String(statusCode));

/** Whether the message shows that a destination has taken it. One without a status shows nothing. */
export const showsAcceptance = (msg: Msg | undefined): boolean => Number(msg?.statusCode) < 300;

/** `name` is in lower case, and a flow may write it in any. */
const headerOf = ({ headers }: Msg, name: string): unknown =>
  isRecord(headers) ? Object.entries(headers).findLast(([key]) => key.toLowerCase() === name)?.[1] : undefined;

function statusOf({ statusCode }: Msg): number | undefined {
  return typeof statusCode === "number" || /^\d{3}$/.test(String(statusCode)) ? Number(statusCode) : undefined;
}

/** Gives nothing if the message has no status, or a successful one. */
export function judgeStatus(msg: Msg): Fault | undefined {
  if (msg.statusCode === undefined || msg.statusCode === null) return undefined;
  const status = statusOf(msg);
  // A date in Retry-After is by the destination's clock, which ours need not agree with.
  const now = Date.parse(String(headerOf(msg, "date"))) || Date.now();
  const fault: Fault | undefined =
    status === undefined
      ? {
          reason: "transport",
          description: "The destination gave no HTTP status: it could not be reached.",
          cause: { why: "failed" },
        }
      : faultOfStatus(status, headerOf(msg, "retry-after"), now);
  const { payload } = msg;
  if (fault && typeof payload === "string") fault.detail = payload.slice(0, LONGEST_DETAIL);
  return fault;
}

/** Only a reply that `hasCaller` is given its Content-Type, which takes a look at the payload. */
export function replyOf(msg: Msg, hasCaller: boolean): Reply {
  const { payload } = msg;
  const reply = withVerdict({ statusCode: statusOf(msg), payload });
  const charset = writtenCharsetOf(msg);
  if (charset !== undefined && Buffer.isBuffer(payload)) {
    const csv = csvOf(payload, msg.esb?.context);
    reply.written = { charset, csv: csv && csvNoteLike(payload, csv) };
  }
  // A payload that has been turned into an object goes out as JSON, whatever it came in as.
  if (!hasCaller || (typeof payload !== "string" && !Buffer.isBuffer(payload))) return reply;
  const given = headerOf(msg, "content-type");
  const content = {
    payload,
    type: msg.esb?.type,
    csv: csvOf(payload, msg.esb?.context),
    contentType: sentContentTypeOf(msg),
  };
  // With no type, `http response` would send text as a page.
  reply.contentType = typeof given === "string" ? given : mediaTypeOf(content);
  return reply;
}
