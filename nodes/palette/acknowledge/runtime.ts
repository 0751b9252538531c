import { onRouteOf } from "../../engine/handover.js";
import { FaultError, type Fault } from "../../model/failure.js";
import { isRecord, type Msg, type Reply } from "../../model/message.js";
import { faultOfStatus } from "../../model/transport.js";
import { acknowledgeSchema, type AcknowledgeSettings } from "../../settings/acknowledge.js";
import { readSettings } from "../../settings/fields.js";
import { mediaTypeOf } from "../../transport/body.js";
import { describe } from "../../wires/node-types.js";
import { arriveAtEnd, showProblem, type SetUp } from "../context.js";

const LONGEST_DETAIL = 500;

/** `name` is in lower case, and a flow may write it in any. */
const headerOf = ({ headers }: Msg, name: string): unknown =>
  isRecord(headers) ? Object.entries(headers).findLast(([key]) => key.toLowerCase() === name)?.[1] : undefined;

function statusOf({ statusCode }: Msg): number | undefined {
  return typeof statusCode === "number" || /^\d{3}$/.test(String(statusCode)) ? Number(statusCode) : undefined;
}

function judgeStatus(msg: Msg): Fault | undefined {
  if (msg.statusCode === undefined || msg.statusCode === null) return undefined;
  const status = statusOf(msg);
  const fault: Fault | undefined =
    status === undefined
      ? { reason: "transport", description: "The destination gave no HTTP status: it could not be reached." }
      : faultOfStatus(status, headerOf(msg, "retry-after"), Date.now());
  const { payload } = msg;
  if (fault && typeof payload === "string") fault.detail = payload.slice(0, LONGEST_DETAIL);
  return fault;
}

function judge(
  outcome: AcknowledgeSettings["outcome"],
  label: string,
  msg: Msg,
  caught: Fault | undefined,
): Fault | undefined {
  if (outcome === "success") return undefined;
  const found = (msg.error ? caught : undefined) ?? judgeStatus(msg);
  if (outcome === "auto") return found;
  const because = found ? ` ${found.description}` : "";
  if (outcome === "retry")
    return { ...found, reason: "transport", description: `${label} asked for a retry.${because}`, final: false };
  return {
    reason: "rejected",
    description: `${label} failed the message.${because}`,
    detail: found?.detail,
    final: true,
  };
}

function replyOf(msg: Msg): Reply {
  const { payload } = msg;
  const reply = { statusCode: statusOf(msg), payload };
  // A payload that has been turned into an object goes out as JSON, whatever it came in as.
  if (typeof payload !== "string" && !Buffer.isBuffer(payload)) return reply;
  const given = headerOf(msg, "content-type");
  // With no type, `http response` would send text as a page.
  return { ...reply, contentType: typeof given === "string" ? given : mediaTypeOf(payload, Boolean(msg.esb?.type)) };
}

export const setUp: SetUp = (context, node, config) => {
  const { settings, problems } = readSettings(acknowledgeSchema, config);
  const [problem] = problems;
  if (problem) showProblem(node, problem.message);
  const label = describe(node);

  node.on("input", (msg, _send, done) => {
    if (problem)
      return done(
        new FaultError({ reason: "flow-error", description: `${label} has a wrong setting. ${problem.message}` }),
      );
    const source = arriveAtEnd(context, node, msg);
    if (source?.run) {
      const fault = judge(settings.outcome, label, msg, source.errors?.at(-1)?.fault);
      source.run.acknowledge(fault && onRouteOf(source, fault), replyOf(msg));
    }
    done();
  });
};
