// How a job ends well. Its completion is written in one unit with all that its run staged, so a message moves from port
// to port exactly once. The transaction that stores the staged messages also claims them for their ports.
import { faultOf, type Fault } from "../../model/failure.js";
import { isOutbound } from "../../model/kinds.js";
import type { Operation, Refusal } from "../../store/operations.js";
import { recordFailure, timingOf, type FailingPort } from "../failure/fail.js";
import type { Account } from "../memory/budget.js";
import { bodyBytesIn } from "../message/body.js";
import { sharingBodies } from "../message/shared-bodies.js";
import type { Job } from "../port/job.js";
import { awaitTurn, requeue } from "../port/requeue.js";
import type { TargetBroker } from "../port/target.js";
import type { Staged } from "./run.js";

/** The port whose jobs succeed. They fail there after all if what they handed on cannot be stored. */
export type SucceedingPort = FailingPort & {
  readonly broker: TargetBroker;
  readonly memory: { readonly account: Pick<Account, "hold" | "release"> };
};

const UNWRITTEN: Fault = { reason: "flow-error", description: "What the run handed on could not be stored." };

/**
 * Commits `own`, the operations that finish the jobs, together with what their run staged.
 * Resolves with whether that was written. The port then counts `count` more messages as delivered.
 */
export function succeed(
  port: SucceedingPort,
  jobs: Job[],
  own: Operation[],
  staged: Staged[] = [],
  count = jobs.length,
): Promise<boolean> {
  const completion = new Completion(port, jobs, own, staged, count);
  // Most runs have nothing to wait for, and are written without the cost of an async function.
  const waits = staged.some((each) => each.ordered || each.prepare || each.broker !== port.broker);
  return waits ? completion.writeWhenReady() : completion.write();
}

// These are made once, here, so that no array or closure has to be made for each message.
const NOTHING: Staged[] = [];
const committedOf = ({ committed }: Staged) => committed;
const prepareOf = ({ prepare }: Staged) => prepare;
const isOutdated = (staged: Staged) => staged.isOutdated;
const mayBeRewritten = (staged: Staged) => staged.mayBeRewritten;

/**
 * One call of `succeed`. It writes again if a guard of the staged work fails, and fails the jobs if it cannot write.
 *
 * The jobs hold their slots while it waits to write, and are _released_ at its first write. If something else ends them
 * before that, they are _abandoned_, and nothing is written. A _late_ completion has jobs that were ended before it began,
 * by their timeout: it writes if it can, and fails nothing if it cannot, since their failure is already recorded.
 */
class Completion {
  /** The answer came after the attempt's timeout, so the jobs had already ended. */
  private readonly isLate: boolean;
  /** The jobs have given up their slots. */
  private isReleased = false;
  private callbacks?: Staged["committed"][];

  constructor(
    private readonly port: SucceedingPort,
    private readonly jobs: Job[],
    private readonly own: Operation[],
    private staged: Staged[],
    private readonly count: number,
  ) {
    this.isLate = jobs[0]?.ended === true;
  }

  /**
   * Before it writes, waits for the stores of other brokers and for what the staged work has to read. With work for an
   * ordered port it first waits its turn, which comes when the jobs that were claimed before it have ended.
   */
  async writeWhenReady(): Promise<boolean> {
    const { port, staged } = this;
    // A send port's attempts end when their destination answers, and keep no order among themselves.
    const takesTurns = !this.isLate && !this.isReleased && !isOutbound(port) && staged.some(({ ordered }) => ordered);
    try {
      if (takesTurns && !(await awaitTurn(port, this.jobs[0] as Job))) return false;
      if (staged.some((each) => each.broker !== port.broker)) await this.writeElsewhere();
      for (const each of staged) if (each.broker === port.broker && each.prepare) await each.prepare();
    } catch (error) {
      return this.failed(error);
    }
    if (this.isAbandoned) return false;
    return takesTurns && staged.some(mayBeRewritten) ? this.writeKeepingTurn() : this.write();
  }

  private async writeElsewhere(): Promise<void> {
    const elsewhere = this.staged.filter(({ broker }) => broker !== this.port.broker);
    for (const each of elsewhere) await each.prepare?.();
    for (const broker of new Set(elsewhere.map((each) => each.broker))) await commitElsewhere(broker, elsewhere);
  }

  /** The job gives up its slot as usual, but keeps its ticket, and so has later jobs wait, until the unit is on disk. */
  private writeKeepingTurn(): Promise<boolean> {
    const job = this.jobs[0] as Job;
    const { ticket } = job;
    job.ticket = undefined;
    return this.write().finally(() => ticket?.release(false));
  }

  write(): Promise<boolean> {
    const { port, staged } = this;
    if (!this.isLate && !this.isReleased && staged.some(isOutdated)) return Promise.resolve(this.runAgain());
    const operations = this.own.slice();
    try {
      for (const each of staged)
        if (each.broker === port.broker) for (const one of each.operations()) operations.push(one);
    } catch (error) {
      return Promise.resolve(this.failed(error));
    }
    // A run may hand on far more than it took, and its port must not claim faster than that is written.
    const bytes = bodyBytesIn(operations);
    port.memory.account.hold(bytes);
    this.releaseJobs();
    sharingBodies(operations, this.jobs[0] as Job);
    // Staged work is kept through the sync only if a failed guard could have it prepared again. Its callbacks always are.
    this.callbacks = staged.map(committedOf);
    if (!staged.some(prepareOf)) this.staged = NOTHING;
    return port.broker.store.commitWithRetry({ operations }).then((refusal) => {
      port.memory.account.release(bytes);
      return this.answered(refusal);
    });
  }

  /** Something else, such as a deploy, has ended the jobs while this was waiting. */
  private get isAbandoned(): boolean {
    return !this.isLate && !this.isReleased && this.jobs[0]?.ended === true;
  }

  private releaseJobs(): void {
    this.isReleased = true;
    for (const job of this.jobs) this.port.dispatcher.release(job, false);
  }

  private answered(refusal: Refusal | undefined): Promise<boolean> | boolean {
    if (refusal === undefined) {
      this.port.totals.delivered += this.count;
      for (const committed of this.callbacks ?? []) committed?.();
      return true;
    }
    if (refusal.kind === "error") return this.failed(new Error(refusal.message));
    // If one of its own guards failed, the job has lost its claim and there is nothing more to do.
    const isStagedGuard = refusal.kind === "conflict" && refusal.operation >= this.own.length;
    return isStagedGuard && this.staged.length > 0 ? this.writeWhenReady() : false;
  }

  private runAgain(): false {
    for (const job of this.jobs) requeue(this.port, job);
    return false;
  }

  private failed(error: unknown): false {
    const { port, jobs } = this;
    if (this.isLate || this.isAbandoned) return false;
    // A broker that a deploy has stopped is no fault of the message's.
    if (!this.isReleased && this.staged.some((each) => each.broker.stopped)) return this.runAgain();
    this.releaseJobs();
    const timing = timingOf(port, jobs[0] as Job);
    for (const job of jobs) recordFailure(port, job, faultOf(error, UNWRITTEN), job.attempt, timing);
    return false;
  }
}

/** Gives false if one of the messages is there already. */
async function insertInto({ store }: TargetBroker, operations: Operation[]): Promise<boolean> {
  const refusal = await store.commitWithRetry({ operations });
  if (refusal?.kind === "error") throw new Error(refusal.message);
  return refusal === undefined;
}

/**
 * Work for another broker's store is written first, under ids that a repeat of the run arrives at again. Those ids are
 * numbered, and a repeat may make its messages in another order, so all are written together.
 */
async function commitElsewhere(broker: TargetBroker, staged: Staged[]): Promise<void> {
  const units = staged.filter((each) => each.broker === broker).map((each) => each.operations());
  if (await insertInto(broker, units.flat())) return;
  // This run is a repeat, and may have made more messages than the first did.
  await Promise.all(units.map((operations) => insertInto(broker, operations)));
}
