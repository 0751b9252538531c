// Some nodes raise no error when they fail, but say so on the message and pass it on. Such a report fails the run,
// unless the flow takes it over: by reading or clearing the property, or with an acknowledge or dead-letter node.
import { isDeepStrictEqual } from "node:util";
import { isRefusal, judgeStatus, looksLikeRefusal } from "../adapters/wire/reply.js";
import { RUN_TOKEN } from "../engine/message/body.js";
import { onRouteOf } from "../engine/run/staging.js";
import { LONGEST_DETAIL, messageOf, type Fault } from "../model/failure.js";
import { isRecord, type Msg } from "../model/message.js";
import type { Behaviour, Wiring } from "./behaviour.js";
import { describe } from "./describe.js";
import type { Branch, ReportedFailure, RunAtNode, TrackedRun, Visit } from "./tracked-run.js";

/** On each copy of a message: the numbers, within its run, of the reports that this copy still carries. */
const MARK = "_esbFailures";

const SHOWS_FAILURE: Record<ReportedFailure["property"], (value: unknown) => boolean> = {
  statusCode: isRefusal,
  error: Boolean,
  rc: (rc) => isRecord(rc) && rc.code !== 0,
};

export const detailOf = (error: unknown): string => messageOf(error).slice(0, LONGEST_DETAIL);

function reportsOn(msg: Msg, { reports }: TrackedRun): ReportedFailure[] {
  const numbers = msg[MARK];
  return reports && Array.isArray(numbers) ? numbers.flatMap((number: number) => reports[number] ?? []) : [];
}

function mark(msg: Msg, reports: ReportedFailure[]): void {
  if (reports.length > 0) msg[MARK] = [...new Set(reports)].map(({ number }) => number);
  else unmark(msg);
}

/** The mark means nothing outside its run, so it is not stored. */
export function unmark(msg: Msg): void {
  if (msg[MARK] !== undefined) delete msg[MARK];
}

/** Notes a failure that the node of `atNode` has put on the messages that it is sending. */
export function report(
  branch: Branch,
  atNode: RunAtNode,
  sent: Msg[],
  property: ReportedFailure["property"],
  fault: Fault,
  isLabel = false,
): void {
  const { tracked } = branch;
  const takeOver = `To handle that in the flow, read msg.${property} in a switch or function node, or clear it.`;
  const made: ReportedFailure = {
    number: tracked.reports?.length ?? 0,
    property,
    value: sent[0]?.[property],
    fault: onRouteOf(branch, { ...fault, description: `${fault.description} ${takeOver}` }),
    isLabel,
    // A failure that is also raised as an error is for a Catch node to take.
    isTaken: isLabel || atNode.hasRaised === true,
    hasEscaped: false,
    isJudged: false,
  };
  (tracked.reports ??= []).push(made);
  for (const msg of sent) mark(msg, [...reportsOn(msg, tracked), made]);
}

export function reportStatus(branch: Branch, atNode: RunAtNode, msg: Msg, isLabel = false): void {
  const fault = judgeStatus(msg);
  if (!fault) return;
  const description = `${describe(atNode.node)}: ${fault.description}`;
  report(branch, atNode, [msg], "statusCode", { ...fault, description }, isLabel);
}

/** For a message of a run as it reaches a node. Gives the fault for which it must not go in. */
export function arrive(
  msg: Msg,
  tracked: TrackedRun,
  atNode: RunAtNode,
  behaviour: Behaviour,
  graph: Wiring,
): Fault | undefined {
  if (msg.error) ((atNode.known ??= {}).error ??= new Set()).add(msg.error);
  if (isRefusal(msg.statusCode)) ((atNode.known ??= {}).statusCode ??= new Set()).add(msg.statusCode);
  if (msg[MARK] === undefined) return undefined;

  const reads = (property: string): boolean => behaviour.reads?.(property, graph.configOf(atNode.node)) === true;
  const isRead = ({ property, value }: ReportedFailure): boolean => {
    // On the third output of `exec`, the code is the payload.
    const isPayload =
      property === "rc" && isRecord(value) && [value, value.code].some((rc) => isDeepStrictEqual(rc, msg.payload));
    return reads(property) || (isPayload && reads("payload"));
  };
  const standing: ReportedFailure[] = [];
  for (const each of reportsOn(msg, tracked)) {
    if (behaviour.end === "rejects" || isRead(each)) each.isTaken = true;
    else standing.push(each);
  }
  mark(msg, standing);
  const failures = standing.filter(({ isLabel }) => !isLabel);
  if (behaviour.end && behaviour.end !== "judges") for (const each of failures) each.hasEscaped = true;
  return behaviour.overwritesFailure ? failures[0]?.fault : undefined;
}

/** For an acknowledge node, whose outcome decides. Gives the first failure that the message still carries. */
export function takeReports(msg: Msg, tracked: TrackedRun): Fault | undefined {
  const reports = reportsOn(msg, tracked);
  for (const each of reports) each.isJudged = true;
  return reports[0]?.fault;
}

/** For a message as it goes into a node that may make a new one of it. */
export function noteCarried(visit: Visit, { sequenceOf }: Behaviour): void {
  const { atNode, msg, branch } = visit;
  const reports = reportsOn(msg, branch.tracked);
  // An attempt's status is for the acknowledge node to judge, even when the flow has read it.
  const statusCode = branch.tracked.run.isAttempt && isRefusal(msg.statusCode) ? msg.statusCode : undefined;
  let key: unknown = msg._msgid;
  if (sequenceOf) (atNode.sequences ??= new Map()).set(msg._msgid, (key = sequenceOf(msg)));
  // Add to an earlier entry only while its message is still in the node. Otherwise this is the next round of a loop.
  const earlier = atNode.carried?.get(key);
  if (earlier && atNode.visits?.has(earlier.visit)) {
    earlier.statusCode ??= statusCode;
    earlier.reports.push(...reports);
  } else if (statusCode === undefined && reports.length === 0) atNode.carried?.delete(key);
  else (atNode.carried ??= new Map()).set(key, { statusCode, reports, visit });
}

/** A new message has lost the failures of the one that it was made from, and a join keeps only the last part's. */
function passOn(msg: Msg, { carried, sequences }: RunAtNode): void {
  const noted = carried?.get(sequences ? sequences.get(msg._msgid) : msg._msgid);
  if (!noted || (!sequences && msg[RUN_TOKEN] !== undefined && msg.esb !== undefined)) return;
  const put = (property: string, value: unknown): void => {
    if (value !== undefined && (sequences || msg[property] === undefined)) msg[property] = value;
  };
  for (const { property, value } of noted.reports) put(property, value);
  put("statusCode", noted.statusCode);
  mark(msg, noted.reports);
}

/** For a message of a run as a node sends or completes it: finds what the node has reported on it, or cleared. */
export function depart(msg: Msg, branch: Branch, atNode: RunAtNode, behaviour: Behaviour, output = 0): void {
  const { tracked } = branch;
  if (atNode.carried) passOn(msg, atNode);
  if (msg[MARK] === undefined && !msg.error && !isRefusal(msg.statusCode)) return;

  let reports = reportsOn(msg, tracked);
  if (behaviour.edits) {
    const shows = ({ property }: ReportedFailure): boolean => SHOWS_FAILURE[property](msg[property]);
    for (const each of reports) each.isTaken ||= !shows(each);
    mark(msg, (reports = reports.filter(shows)));
  }
  // Any other node only carries what it is given, as a link call does with a failure that its subroutine took over.
  if (!behaviour.edits && !behaviour.isDestination && !behaviour.mayDeliver) return;
  // A function that sends the message to an output of its own has done what a switch would.
  const isLabel = behaviour.labels === true || (behaviour.edits === true && output > 0);
  const isNew = (property: ReportedFailure["property"]): boolean => {
    const value = msg[property];
    if (!SHOWS_FAILURE[property](value) || reports.some((each) => each.property === property)) return false;
    const known = atNode.known?.[property];
    if (!known) return true;
    // A flow that rewrites a failure which it already knows of, as after a Catch node, reports no other.
    return !behaviour.edits && !known.has(value) && ![...known].some((each) => isDeepStrictEqual(each, value));
  };
  if (isNew("statusCode") && looksLikeRefusal(msg.statusCode)) reportStatus(branch, atNode, msg, isLabel);
  if (isNew("error")) {
    const reason = tracked.run.isAttempt && behaviour.isDestination ? "transport" : "flow-error";
    const description = `${describe(atNode.node)} reported a failure in msg.error.`;
    report(branch, atNode, [msg], "error", { reason, description, detail: detailOf(msg.error) }, isLabel);
  }
}
