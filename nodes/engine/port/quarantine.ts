import type { Cancel } from "../../model/clock.js";
import type { Broker } from "../broker/broker.js";
import type { Job } from "./job.js";

/** After this many crashes a message is run alone, so that the next crash is counted against no bystander. */
export const SUSPECT_AFTER = 2;
export const POISON_AFTER = 5;

const PATIENCE_MS = 1000;

/** Runs one suspect at a time. A crash takes the whole process, so all of its brokers share this. */
class Quarantine {
  /** No port may claim. */
  pausesAll = false;
  suspect?: Job;
  readonly brokers = new Set<Broker>();

  private cancelHush?: Cancel;

  /** Resolves when other work has ended, or has had its second, and all that was put back is on disk. */
  async isolate(job: Job, broker: Broker): Promise<void> {
    this.suspect = job;
    this.pausesAll = true;
    const others = [...this.brokers].flatMap(({ ports }) => [...ports].map((port) => port.whenAlone(job)));
    let cancel: Cancel | undefined;
    const patience = new Promise<void>((resolve) => (cancel = broker.clock.after(PATIENCE_MS, resolve)));
    await Promise.race([Promise.all(others), patience]);
    cancel?.();
    // A store that is away is not waited for, since every broker is paused meanwhile.
    await Promise.all([...this.brokers].map(({ store }) => store.commit({ operations: [] })));
    if (this.suspect === job) this.cancelHush = broker.clock.after(PATIENCE_MS, () => this.endHush());
  }

  release(): void {
    this.suspect = undefined;
    this.cancelHush?.();
    this.endHush();
  }

  private endHush(): void {
    this.pausesAll = false;
    for (const broker of this.brokers) broker.wakeAll();
  }
}

export const quarantine = new Quarantine();
