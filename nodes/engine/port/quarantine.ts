// When the process dies, the store counts a crash against every message that was in flight. A message with several
// crashes is a suspect. It is run alone, so that the next crash is counted against no bystander.
import type { Cancel, Clock } from "../../model/clock.js";
import type { Store } from "../../store/store.js";
import type { Job } from "./job.js";

const SUSPECT_AFTER = 2;
/** After this many crashes a message fails as poison, without being run again. */
export const POISON_AFTER = 5;

/** How long a suspect waits for other work to end, and how long other work then waits for the suspect. */
const PATIENCE_MS = 1000;

export const isSuspect = ({ message: { crashes } }: Job): boolean => crashes >= SUSPECT_AFTER && crashes < POISON_AFTER;

/** A broker whose ports stand still while a suspect runs. */
interface Bystander {
  readonly store: Store;
  /** Resolves when its ports have no job but this one. */
  whenIdle(except: Job): Promise<unknown>;
  wakeAll(): void;
}

/** Runs one suspect at a time. A crash takes the whole process, so all of its brokers share this. */
class Quarantine {
  /** While this is set, no port may claim. */
  pausesAll = false;
  suspect?: Job;
  readonly brokers = new Set<Bystander>();

  private cancelPauseTimer?: Cancel;

  /** Resolves when other work has ended or has had its time, and all that was requeued is on disk. */
  async isolate(job: Job, clock: Clock): Promise<void> {
    job.isolated = true;
    this.suspect = job;
    this.pausesAll = true;
    const others = [...this.brokers].map((broker) => broker.whenIdle(job));
    let cancel: Cancel | undefined;
    const patience = new Promise<void>((resolve) => (cancel = clock.after(PATIENCE_MS, resolve)));
    await Promise.race([Promise.all(others), patience]);
    cancel?.();
    // A store that is unavailable is not waited for, since every broker is paused meanwhile.
    await Promise.all([...this.brokers].map(({ store }) => store.commit({ operations: [] })));
    if (this.suspect === job) this.cancelPauseTimer = clock.after(PATIENCE_MS, () => this.endPause());
  }

  /** Called for each job that ends. If it was the suspect, all ports go on. */
  release(job: Job): void {
    if (this.suspect !== job) return;
    this.suspect = undefined;
    this.cancelPauseTimer?.();
    this.endPause();
  }

  private endPause(): void {
    this.pausesAll = false;
    for (const broker of this.brokers) broker.wakeAll();
  }
}

export const quarantine = new Quarantine();
