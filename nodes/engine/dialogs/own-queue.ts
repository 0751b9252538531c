import { readSettings } from "../../settings/fields.js";
import { portSchema } from "../../settings/port.js";
import type { PortKind } from "../../model/kinds.js";
import type { Job } from "../port/job.js";
import { Port, type PortHost } from "../port/port.js";
import type { Output } from "../run/run.js";
import { requeue } from "../port/requeue.js";
import type { Dialogs } from "./dialogs.js";

const CONCURRENCY = 512;
/** Keeps a store that can be written but not read from being asked without a pause. */
const PAUSE_MS = 250;

const NO_WIRES: Output = {
  downstream: () => ({ wired: false, acknowledge: false, port: false, orderedPort: false, warnings: [] }),
  follow() {
    throw new Error("A queue of the broker's own has no wires.");
  },
};

/** The store went away, which is no fault of the message's. */
export function putBack(port: Port, job: Job): void {
  job.work = { abandon: port.broker.clock.after(PAUSE_MS, () => requeue(port, job)) };
}

/** A queue that the broker keeps for its dialogs, with no node to stand for it. */
export abstract class OwnQueue extends Port {
  constructor(
    protected readonly dialogs: Dialogs,
    kind: PortKind,
  ) {
    const { nodeId, warn } = dialogs.host;
    const host: PortHost = { nodeId, warn, output: NO_WIRES, property: () => undefined, changed() {} };
    super(dialogs.broker, kind, readSettings(portSchema("none", CONCURRENCY), { name: kind }).settings, host);
  }

  /** Writes the job's outcome itself. @throws if the store is away */
  protected abstract handle(job: Job, handle: string): Promise<void>;

  protected async work(job: Job): Promise<void> {
    try {
      await this.handle(job, job.meta.dialog?.handle ?? "");
    } catch {
      return putBack(this, job);
    }
    // The commit that settled it could not claim for a slot that was still taken.
    const wasFull = this.dispatcher.demand() === undefined;
    this.dispatcher.release(job, false);
    if (wasFull || this.dispatcher.size >= CONCURRENCY / 2) this.wake();
  }
}
