import { Alarm } from "../model/clock.js";
import type { Count } from "../store/driver.js";
import type { State } from "../store/operations.js";
import type { Broker } from "./broker.js";

const REFRESH_MS = 200;
const DISK_NOTICE_GAP_MS = 600_000;

export function countsByState(counts: Count[], queue: number | undefined): Partial<Record<State, number>> {
  const byState: Partial<Record<State, number>> = {};
  for (const each of counts) if (each.queue === queue) byState[each.state] = (byState[each.state] ?? 0) + each.count;
  return byState;
}

/** After the store has changed, and at most five times a second: gives the ports their counts, and reports trouble. */
export class Monitor {
  private readonly alarm: Alarm;
  private reportedProblem?: string;
  private lastDiskNotice = -Infinity;
  /** A refusal deserves its notice even if the next write or pruning has found room again. */
  private sawLowDisk = false;
  private reading = false;

  constructor(private readonly broker: Broker) {
    this.alarm = new Alarm(broker.clock, () => void this.refresh());
  }

  touch(): void {
    this.sawLowDisk ||= this.broker.store.lowDisk;
    this.alarm.after(REFRESH_MS);
  }

  close(): void {
    this.alarm.close();
  }

  private async refresh(): Promise<void> {
    const { broker } = this;
    this.reportTrouble();
    if (broker.problem === undefined) {
      if (this.reading) return this.touch();
      this.reading = true;
      const counts = await broker.store.read.counts().catch(() => undefined);
      this.reading = false;
      if (counts) for (const port of broker.ports) port.counts = countsByState(counts, port.queue?.id);
    }
    for (const port of broker.ports) port.host.changed();
  }

  private reportTrouble(): void {
    const { problem, host, store, clock, notices } = this.broker;
    if (problem !== this.reportedProblem) {
      if (problem === undefined) host.log("The store is available again.");
      else host.error(`The store is unavailable: ${problem}. New messages are refused until it is back.`);
      this.reportedProblem = problem;
    }
    const wasLow = this.sawLowDisk || store.lowDisk;
    this.sawLowDisk = false;
    if (wasLow && clock.now() - this.lastDiskNotice > DISK_NOTICE_GAP_MS) {
      this.lastDiskNotice = clock.now();
      const description = "The store's disk is nearly full. New messages are refused until there is room again.";
      host.error(description);
      notices.raise({ topic: "disk", payload: { description, count: 1, ids: [] } });
    }
  }
}
