// The send engine: one attempt at delivering a message, and what is written because of it. A send port and the dialogs'
// transmission queue are both senders. Each says in `tryOnce` how its messages go out, and the rest happens here:
//
//   work -> attempt -> tryOnce -> delivered -> succeed
//                              -> failed -> undelivered -> fail (a retry, the backup, an error message or suspension)
import { faultOf, type Fault } from "../../model/failure.js";
import type { Reply } from "../../model/message.js";
import type { PortSettings } from "../../settings/port.js";
import type { Operation, Signal } from "../../store/operations.js";
import { fail, timingOf } from "../failure/fail.js";
import type { Timing } from "../failure/next-step.js";
import type { Job } from "../port/job.js";
import { Port } from "../port/port.js";
import { claimNothingUntilWritten, requeue } from "../port/requeue.js";
import { isAnswerToCaller, type Staged } from "../run/run.js";
import { succeed } from "../run/succeed.js";

/**
 * The messages of one attempt, in their order. In an ordered queue only the first, the head of its lane, is claimed. The
 * others are its followers, which stay queued in the store until they are finished.
 */
export type Jobs = [Job, ...Job[]];

/** With no fault, the messages were delivered. */
export interface AttemptResult {
  fault?: Fault;
  reply?: Reply;
  /** What is committed with a delivery, such as the messages that an attempt on wires has handed to other ports. */
  staged?: Staged[];
  /** How many of the jobs count as delivered messages, if not all do. */
  count?: number;
  /** A retry is due by this time at the latest, whatever the rule says. */
  retryBy?: number;
  /** It is sent to all instances once the failure has been written. */
  signal?: Signal;
}

export type FailedAttempt = AttemptResult & { fault: Fault };

const done = (job: Job): Operation => job.done();

export abstract class Sender<S extends PortSettings = PortSettings> extends Port<S> {
  /**
   * Sends the messages once. It may add followers to `jobs`, or shorten it to those that the result is about. It gives
   * nothing if the attempt was abandoned, or if it has ended the first job itself.
   */
  protected abstract tryOnce(jobs: Jobs): Promise<AttemptResult | undefined>;

  /** A send port overrides this to gather a batch first. */
  protected work(job: Job): Promise<void> | void {
    return this.attempt([job]);
  }

  /** Never rejects: whatever is thrown becomes the failure of the messages. */
  protected async attempt(jobs: Jobs): Promise<void> {
    const [first] = jobs;
    if (first.ended) return;
    const began = this.broker.clock.now();
    const isProbe = this.isProbing;
    try {
      const result = await this.tryOnce(jobs);
      if (!result || first.ended) return jobs.forEach((job) => requeue(this, job));
      this.attemptEnded(began);
      const { fault, reply } = result;
      if (!fault || isAnswerToCaller(first, fault, reply)) return this.delivered(jobs, result, began);
      this.failed(jobs, { ...result, fault }, began, isProbe);
    } catch (error) {
      const fault = faultOf(error, { reason: "flow-error", description: `${this.label} could not send the message.` });
      this.undelivered(jobs, { fault }, began);
    }
  }

  /** Finishes the messages. `own` has the update for each, which by default applies only while the claim holds. */
  protected delivered(jobs: Jobs, result: AttemptResult, began: number, own: Operation[] = jobs.map(done)): void {
    this.addToDelivery(own, jobs, result, began);
    void succeed(this, jobs, own, result.staged, result.count);
  }

  /** Fails the messages, with one attempt spent. Gives whether they will be retried. */
  protected undelivered([first, ...rest]: Jobs, { fault, retryBy, signal }: FailedAttempt, began: number): boolean {
    const timing = { ...this.timingFor(first, began), retryBy };
    const step = fail(this, first, fault, first.attempt, timing);
    const retries = step === undefined || step.kind === "retry";
    // Followers stay queued behind their head, unless the lane goes on without any of them.
    const followersFail = !retries && (this.settings.onFailure === "continue" || fault.setAside === true);
    for (const job of rest) {
      if (job.follower && !followersFail) requeue(this, job);
      else fail(this, job, fault, first.attempt, timing);
    }
    // A large batch fails over several transactions, between which a member would become the head of its lane.
    if (followersFail && rest[0]?.follower) claimNothingUntilWritten(this, { operations: [] });
    if (signal) void this.broker.store.commitWithRetry({ operations: [signal] });
    return retries;
  }

  // Hooks by which a send port, which has one destination, keeps track of that destination's health.

  /** Whether an attempt that begins now is only a test of a destination that is known to be down. */
  protected get isProbing(): boolean {
    return false;
  }

  /** An attempt has come to a result, good or bad. */
  protected attemptEnded(_began: number): void {}

  /** Adds to `own` what else is committed with a delivery. */
  protected addToDelivery(_own: Operation[], _jobs: Jobs, _result: AttemptResult, _began: number): void {}

  /** The times from which `nextStep` works out when a retry is due. */
  protected timingFor(first: Job, _began: number): Timing {
    return timingOf(this, first);
  }

  /** The destination did not take the messages. */
  protected failed(jobs: Jobs, result: FailedAttempt, began: number, _isProbe: boolean): void {
    this.undelivered(jobs, result, began);
  }
}
