// Writes down what an attempt came to.
import { failureOf, messageOf, type Fault } from "../../model/failure.js";
import { NO_CONTENT, type Reply } from "../../model/message.js";
import type { SendPortSettings } from "../../settings/send-port.js";
import type { Operation, State, Update } from "../../store/operations.js";
import { fail, timingOf } from "../failure/fail.js";
import type { Caller } from "../message/caller.js";
import type { Job } from "../port/job.js";
import { claimNothingUntilWritten, requeue } from "../port/requeue.js";
import { tellCaller, type News } from "../receive/callers.js";
import { succeed, type SucceedingPort } from "../run/succeed.js";
import { markBatch, type AttemptResult, type Jobs } from "./attempt.js";
import type { Health } from "./health.js";
import type { Limiter } from "./limiter.js";
import { resultsOf, type ResultQueues } from "./result.js";

/** The send port that made the attempt. */
type DeliveringPort = SucceedingPort & {
  readonly broker: ResultQueues;
  readonly settings: Pick<SendPortSettings, "batchSize">;
  readonly expectsReply: boolean;
  readonly limiter: Pick<Limiter, "succeeded" | "backoff">;
  readonly health: Pick<Health, "succeeded">;
};

/** A folder has no answer to give. A server whose answer was lost has the request, and must not get it again. */
function newsOf(port: DeliveringPort, job: Job, reply: Reply | undefined): News {
  if (reply || !port.expectsReply) return { reply: reply ?? NO_CONTENT };
  const description = "The request was delivered, but its reply was cut off or over the broker's maxMessageSize.";
  return { failure: failureOf({ reason: "transport", description }, port.name, job.attempt) };
}

function answer(port: DeliveringPort, job: Job, caller: Caller, reply: Reply | undefined): Operation {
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
  port: DeliveringPort,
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
export function deliveredLate(port: DeliveringPort, jobs: Jobs, tried: AttemptResult): void {
  // On an ordered port, the next message must not start while a repeat of this one is in flight.
  const states: State[] = port.settings.ordered ? ["queued", "retrying"] : ["queued", "retrying", "active"];
  const done = (job: Job): Update => ({ ...job.done(), claim: undefined, attempts: undefined, states });
  void delivered(port, jobs, tried, port.broker.clock.now(), done);
}

/** Gives whether the attempt will be repeated. */
export function undelivered(port: DeliveringPort, jobs: Jobs, fault: Fault, began: number): boolean {
  const [first, ...rest] = jobs;
  const timing = timingOf(port, first);
  timing.heldFor = port.limiter.backoff.heldFor(timing.retryAt ?? first.message.changedAt, began);
  if (port.settings.batchSize > 1) markBatch(jobs);
  const step = fail(port, first, fault, first.attempt, timing);
  const retries = step === undefined || step.kind === "retry";
  // Followers stay queued behind their head, unless the lane goes on without the whole batch.
  const followersFail = !retries && port.settings.onFailure === "continue";
  for (const job of rest) {
    if (job.follower && !followersFail) requeue(port, job);
    else fail(port, job, fault, first.attempt, timing);
  }
  // A large batch fails over several transactions, between which a member would become the head of its lane.
  if (followersFail && jobs[1]?.follower) claimNothingUntilWritten(port, { operations: [] });
  return retries;
}
