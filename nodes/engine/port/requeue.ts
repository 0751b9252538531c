// The ways to put a claimed message back in its queue with no attempt spent. Each frees the job's slot at once, and has
// its change written however long the store is unavailable. A job's other two ends are `succeed` and `fail`.
import { failureOf, type Fault } from "../../model/failure.js";
import type { Unit } from "../../store/operations.js";
import { earliestRetry } from "../failure/next-step.js";
import { replyDeadlineOf } from "../message/caller.js";
import type { Job } from "./job.js";
import type { StoreAccess } from "./target.js";

/** The port that has claimed a job, as far as ending the job needs it. */
export interface JobOwner {
  readonly name: string;
  readonly broker: StoreAccess;
  readonly dispatcher: {
    release(job: Job, requeued: boolean): void;
    holdClaims(): () => void;
  };
}

/** Puts the message back as it was. */
export function requeue(port: JobOwner, job: Job): void {
  if (job.ended) return;
  port.dispatcher.release(job, true);
  if (!job.follower) claimNothingUntilWritten(port, { operations: [job.update("queued")] });
}

/** Keeps the port from claiming until this unit, and so all before it, is in the store. */
export function claimNothingUntilWritten(port: JobOwner, unit: Unit): void {
  const release = port.dispatcher.holdClaims();
  void port.broker.store.commitWithRetry(unit).then(release);
}

/** Waits until the jobs that were claimed earlier have ended. Gives false if this one has ended or been requeued meanwhile. */
export async function awaitTurn(port: JobOwner, job: Job): Promise<boolean> {
  if ((await job.ticket?.turn()) === false) requeue(port, job);
  return !job.ended;
}

/** Puts the message into the lane where it belongs, or takes it out of one, keeping its time of arrival. */
export async function changeLane(port: JobOwner, job: Job, lane: string | undefined): Promise<void> {
  if (!(await awaitTurn(port, job))) return;
  port.dispatcher.release(job, false);
  void port.broker.store.commitWithRetry({
    operations: [{ ...job.update("queued"), move: { queue: job.queue, lane } }],
  });
}

/** Has the message wait until `time`, or for as long as the far server asks. The operator sees the fault as the reason. */
export function postpone(port: JobOwner, job: Job, fault: Fault, time: number): void {
  const notBefore = earliestRetry(fault, port.broker.clock.now(), replyDeadlineOf(job.meta));
  const due = Math.max(time, notBefore ?? 0);
  const failure = failureOf(fault, port.name, job.message.attempts);
  port.dispatcher.release(job, false);
  void port.broker.store.commitWithRetry({
    operations: [{ ...job.update("retrying"), due, notBefore, crashes: 0, failure }],
  });
}
