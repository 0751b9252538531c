import type { Job } from "../port/job.js";
import type { Dialogs } from "./dialogs.js";
import { lifetimeIdOf } from "./effects.js";
import { OwnQueue } from "./own-queue.js";
import { EXPIRED } from "./side.js";

/** Timers and lifetimes wait here as messages that are due later, so each fires once, on whichever instance is up. */
export class Timers extends OwnQueue {
  constructor(dialogs: Dialogs) {
    super(dialogs, "timers");
  }

  protected async handle(job: Job, handle: string): Promise<void> {
    const { sides } = this.dialogs;
    await sides.change(await sides.read(handle), (draft) => {
      const isLifetime = draft.side && lifetimeIdOf(draft.side) === job.id;
      draft.writes.push(job.done(), { op: "delete", id: job.id });
      draft.on(isLifetime ? { is: "give-up", error: EXPIRED } : { is: "timer", id: job.id });
    });
  }
}
