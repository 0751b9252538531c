import { Alarm } from "../../model/clock.js";
import type { Fault } from "../../model/failure.js";
import type { SendPortSettings } from "../../settings/send-port.js";
import type { PortMemory } from "../memory/port-memory.js";
import { awaitsReply } from "../message/caller.js";
import type { Lineage } from "../message/lineage.js";
import type { Job } from "../port/job.js";
import { readFollowers, type FollowerReader, type Followers } from "./followers.js";
import { queuedAt } from "./schedule/fields.js";
import type { Timetable } from "./schedule/timetable.js";

/** The ordered port whose batches are gathered. `SendPort` describes these members. */
export interface BatchingPort extends FollowerReader {
  readonly settings: Pick<SendPortSettings, "batchSize" | "batchWait">;
  readonly memory: Pick<PortMemory, "isShort" | "readFollowers">;
  readonly mostAtOnce: number;
  readonly mostBytesAtOnce: number;
  readonly holdsBatches: boolean;
  readonly timetable: Pick<Timetable, "obstacleTo">;
  batchKeyOf(job: Job): string;
  refusalOf(lineage: Lineage): Fault | undefined;
}

/** While messages keep arriving, a batch that is filling looks for them no more often than this. */
const LOOK_GAP_MS = 100;

/** Finds the rest of an ordered port's batches: the messages behind each head, as many as it had before if it is a retry. */
export class LaneBatcher {
  /** One for each batch that is waiting to fill. */
  private readonly waiting = new Set<Alarm>();
  private changes = 0;

  constructor(private readonly port: BatchingPort) {}

  /** The port's queue is being written to, here or by another instance. */
  queueChanged(): void {
    this.changes++;
    for (const alarm of this.waiting) alarm.after(LOOK_GAP_MS);
  }

  /** Has the batches that are filling look again whether they should go on waiting. */
  interrupt(): void {
    for (const alarm of this.waiting) alarm.after(0);
  }

  async of(head: Job): Promise<Job[]> {
    const { broker, settings, mostAtOnce, mostBytesAtOnce } = this.port;
    if (settings.batchSize > 1 && awaitsReply(head)) return [];
    const most = Math.min(head.meta.batch?.size ?? Infinity, mostAtOnce) - 1;
    const due =
      head.meta.batch || settings.batchSize === 1 ? 0 : queuedAt(head.message, head.meta) + settings.batchWait * 1000;
    // While the batch fills, only new arrivals are read, and none is kept in memory.
    let [seen, bytes] = [0, 0];
    while (broker.clock.now() < due && this.mayWait(head)) {
      const { changes } = this;
      const { jobs, isBarred } = await this.read(head, most - seen, mostBytesAtOnce - bytes, seen);
      for (const { message } of jobs) bytes += message.body.length;
      if (isBarred || seen + jobs.length >= most || bytes >= mostBytesAtOnce) {
        if (seen === 0) return jobs;
        break;
      }
      seen += jobs.length;
      if (jobs.length === 0 && this.mayWait(head)) await this.nextChange(head, due, changes !== this.changes);
    }
    return head.ended ? [] : (await this.read(head, most, mostBytesAtOnce, 0)).jobs;
  }

  private mayWait(head: Job): boolean {
    return !head.ended && !this.port.holdsBatches && !this.port.memory.isShort;
  }

  private read(head: Job, limit: number, bytes: number, skip: number): Promise<Followers> {
    const { port } = this;
    const key = port.settings.batchSize > 1 ? port.batchKeyOf(head) : undefined;
    const mayJoin = (job: Job): boolean =>
      !port.refusalOf(job.meta) &&
      !port.timetable.obstacleTo(job) &&
      (key === undefined || port.batchKeyOf(job) === key);
    return readFollowers(port, head, { limit, bytes, skip }, mayJoin);
  }

  private async nextChange(head: Job, due: number, hasChanged: boolean): Promise<void> {
    const { store, clock } = this.port.broker;
    await new Promise<void>((resolve) => {
      const end = (): void => {
        alarm.close();
        this.waiting.delete(alarm);
        resolve();
      };
      const alarm = new Alarm(clock, end);
      alarm.at(due);
      if (hasChanged) alarm.after(LOOK_GAP_MS);
      this.waiting.add(alarm);
      head.work = { abandon: end };
    });
    // The change may still be on its way to the store.
    if (!head.ended) await store.commit({ operations: [] });
  }
}
