// The ways in which a job ends, other than `succeed`. Each frees the job's slot at once, and has its outcome written
// however long the store is away.
import { failureOf, type Fault } from "../../model/failure.js";
import type { Unit } from "../../store/operations.js";
import { earliestRetry } from "../failure/next-step.js";
import { replyDeadlineOf } from "../message/meta.js";
import type { Job } from "./job.js";
import type { Port } from "./port.js";

/** Puts the message back as it was, with no attempt spent. */
export function requeue(port: Port, job: Job): void {
  if (job.ended) return;
  port.leave(job, true);
  if (!job.follower) claimNothingUntilWritten(port, { operations: [job.update("queued")] });
}

/** Holds the port until this unit, and so all before it, is in the store. */
export function claimNothingUntilWritten(port: Port, unit: Unit): void {
  const release = port.holdClaims();
  void port.broker.store.commitWithRetry(unit).then(release);
}

/** Waits until the jobs that began earlier have ended. False if this one has ended or been put back meanwhile. */
export async function awaitTurn(port: Port, job: Job): Promise<boolean> {
  if ((await job.ticket?.turn()) === false) requeue(port, job);
  return !job.ended;
}

/** Puts the message into the lane where it belongs, or takes it out of one, keeping its time of arrival. */
export async function changeLane(port: Port, job: Job, lane: string | undefined): Promise<void> {
  if (!(await awaitTurn(port, job))) return;
  port.leave(job, false);
  void port.broker.store.commitWithRetry({
    operations: [{ ...job.update("queued"), move: { queue: job.queue, lane } }],
  });
}

/** Has the message wait until `time`, or for as long as the far server asks, with no attempt spent. */
export function postpone(port: Port, job: Job, fault: Fault, time: number): void {
  const notBefore = earliestRetry(fault, port.broker.clock.now(), replyDeadlineOf(job.meta));
  const due = Math.max(time, notBefore ?? 0);
  const failure = failureOf(fault, port.name, job.message.attempts);
  port.leave(job, false);
  void port.broker.store.commitWithRetry({
    operations: [{ ...job.update("retrying"), due, notBefore, crashes: 0, failure }],
  });
}
