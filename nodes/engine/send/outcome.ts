// Writes down what an attempt came to.
import { failureOf, messageOf, type Fault } from "../../model/failure.js";
import type { Reply } from "../../model/message.js";
import type { Operation, State, Update } from "../../store/operations.js";
import { fail, momentAt, stepFor } from "../failure/fail.js";
import type { Caller } from "../message/meta.js";
import type { Job } from "../port/job.js";
import { claimNothingUntilWritten, requeue } from "../port/requeue.js";
import { tellCaller, type News } from "../receive/callers.js";
import { succeed } from "../run/succeed.js";
import { markBatch, type AttemptResult, type Jobs } from "./attempt.js";
import { resultsOf } from "./result.js";
import type { SendPort } from "./send-port.js";

/** A folder has no answer to give. A server whose answer was lost has the request, and must not get it again. */
function newsOf(port: SendPort, job: Job, reply: Reply | undefined): News {
  if (reply || port.settings.transport !== "http") return { reply: reply ?? { statusCode: 204, payload: "" } };
  const description = "The request was delivered, but its reply was cut off or over the broker's maxMessageSize.";
  return { failure: failureOf({ reason: "transport", description }, port.name, job.attempt) };
}

function answer(port: SendPort, job: Job, caller: Caller, reply: Reply | undefined): Operation {
  try {
    return tellCaller(caller, newsOf(port, job, reply));
  } catch (error) {
    const description = "The request was delivered, but its reply holds a value that cannot be passed on.";
    const fault: Fault = { reason: "flow-error", description, detail: messageOf(error) };
    return tellCaller(caller, { failure: failureOf(fault, port.name, job.attempt) });
  }
}

const doneUnderClaim = (job: Job): Update => job.done();

/** `done` gives the update that finishes a job. By default it applies only while the job holds its claim. */
export function delivered(
  port: SendPort,
  jobs: Jobs,
  { reply, staged }: AttemptResult,
  began: number,
  done = doneUnderClaim,
): Promise<boolean> {
  const own: Operation[] = jobs.map(done);
  for (const job of jobs) {
    if (job.meta.caller) own.push(answer(port, job, job.meta.caller, reply));
    own.push(...resultsOf(port, job, { reply }));
  }
  port.limiter.succeeded();
  const since = port.health.succeeded(began);
  if (since !== undefined) own.push({ op: "hasten", queue: jobs[0].queue, since });
  return succeed(port, jobs, own, staged);
}

/** The answer came after the timeout. It finishes its own message if that is still unfinished, and nothing else. */
export function deliveredLate(port: SendPort, jobs: Jobs, tried: AttemptResult): void {
  // On an ordered port, the next message must not start while a repeat of this one is in flight.
  const states: State[] = port.settings.ordered ? ["queued", "retrying"] : ["queued", "retrying", "active"];
  const done = (job: Job): Update => ({ ...job.done(), claim: undefined, attempts: undefined, states });
  void delivered(port, jobs, tried, port.broker.clock.now(), done);
}

/** Gives whether the attempt will be repeated. */
export function undelivered(port: SendPort, jobs: Jobs, fault: Fault, began: number): boolean {
  const [first] = jobs;
  const moment = momentAt(port, first);
  moment.heldFor = port.limiter.backoff.heldFor(moment.retryAt ?? first.message.changedAt, began);
  const retries = stepFor(port, first, fault, first.attempt, moment).kind === "retry";
  const followersFail = !retries && port.settings.onFailure === "continue";
  if (port.settings.batchSize > 1) markBatch(jobs);
  for (const job of jobs) {
    if (job.follower && !followersFail) requeue(port, job);
    else fail(port, job, fault, first.attempt, moment);
  }
  // A large batch fails over several transactions, between which a member would become the head of its lane.
  if (followersFail && jobs[1]?.follower) claimNothingUntilWritten(port, { operations: [] });
  return retries;
}
