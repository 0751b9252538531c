import { Alarm, type Clock } from "../../model/clock.js";
import type { SendPortSettings } from "../../settings/send-port.js";
import type { Job } from "../job.js";
import { awaitsReply } from "../two-way.js";

/** Gathers an unordered port's claimed messages into batches. One that is being retried is put together as it was. */
export class Batcher {
  /** By their key, and by the id of the batch that they have been in, if any. */
  private readonly groups = new Map<string, Job[]>();
  private readonly alarm: Alarm;
  private sending = 0;
  private drained = false;
  private pacing = false;

  constructor(
    private readonly settings: Pick<SendPortSettings, "batchSize" | "batchWait" | "concurrency">,
    private readonly clock: Clock,
    private readonly send: (jobs: Job[]) => Promise<void>,
    private readonly isShortOfMemory: () => boolean,
  ) {
    this.alarm = new Alarm(clock, () => this.dispatch());
  }

  /** How many messages it holds that have not been sent. */
  get waiting(): number {
    let waiting = 0;
    for (const jobs of this.groups.values()) for (const { over } of jobs) if (!over) waiting++;
    return waiting;
  }

  /** How many more messages it can use. */
  get room(): number {
    return (this.settings.concurrency - this.sending) * this.settings.batchSize - this.waiting;
  }

  /** Whether it holds members of a batch that is being retried. */
  get holdsRetry(): boolean {
    for (const [first] of this.groups.values()) if (first?.meta.batch) return true;
    return false;
  }

  /** Only messages with the same `batchKey` go together. */
  add(job: Job, batchKey: string): void {
    const key = `${job.meta.batch?.id ?? ""} ${batchKey}`;
    if (this.groups.get(key)?.push(job) === undefined) this.groups.set(key, [job]);
  }

  /** Claimed messages are added a few at a time. Until the next `dispatch`, no batch goes that is not full. */
  expectMore(): void {
    this.drained = false;
  }

  /**
   * Sends the batches that are ready. `drained`: no more messages can be had now. `pacing`: that is only because of
   * the port's pace, so the rest of a batch that is being retried is still to come.
   */
  dispatch(drained = this.drained, pacing = this.pacing): void {
    this.drained = drained;
    this.pacing = pacing;
    // With every slot taken by batches that are not full, none of them could ever fill.
    const isJammed = this.sending === 0 && this.room <= 0;
    for (const [key, all] of this.groups) {
      const jobs = all.filter(({ over }) => !over);
      this.groups.set(key, jobs);
      while (jobs[0] && this.sending < this.settings.concurrency) {
        if (!this.isReady(jobs, jobs[0]) && !(isJammed && this.sending === 0)) break;
        this.sending++;
        void this.send(jobs.splice(0, this.sizeFor(jobs[0]))).finally(() => {
          this.sending--;
          this.dispatch();
        });
      }
      if (jobs.length === 0) this.groups.delete(key);
    }
  }

  /** Gives up the messages that have not been sent. */
  release(): Job[] {
    return [...this.groups.values()].flatMap((jobs) => jobs.splice(0));
  }

  close(): void {
    this.alarm.close();
  }

  private sizeFor(job: Job): number {
    return awaitsReply(job) ? 1 : Math.min(job.meta.batch?.size ?? Infinity, this.settings.batchSize);
  }

  private isReady(jobs: Job[], first: Job): boolean {
    if (jobs.length >= this.sizeFor(first)) return true;
    if (!this.drained || (this.pacing && first.meta.batch)) return false;
    if (this.isShortOfMemory()) return true;
    const due = first.meta.batch ? 0 : first.message.createdAt + this.settings.batchWait * 1000;
    if (due > this.clock.now()) this.alarm.at(due);
    return due <= this.clock.now();
  }
}
