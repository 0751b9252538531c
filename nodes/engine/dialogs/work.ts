// Gathers dialog actions into one write: those of a run, or those that are waiting outside any.
import { FaultError, messageOf } from "../../model/failure.js";
import type { DialogRef } from "../../model/message.js";
import type { Operation } from "../../store/operations.js";
import type { Broker } from "../broker/broker.js";
import { UnavailableError } from "../receive/intake.js";
import type { Run, Staged } from "../run/run.js";
import { admit, misuse, perform, unknownDialog, type Action } from "./actions.js";
import type { Dialogs } from "./dialogs.js";
import { refOf } from "./side.js";
import { Draft, isStale } from "./sides.js";

const MOST_AT_ONCE = 1000;

/** No later run has any business sending on a dialog that this one ends. */
const isEndOf = (action: Action, handle: string): boolean =>
  action.is === "event" && action.event.is !== "set-timer" && action.handle === handle;

export class Work implements Staged {
  readonly broker: Broker;
  readonly actions: Action[] = [];
  ordered = false;

  private readonly drafts = new Map<string, Draft>();
  private turn: Promise<unknown> = Promise.resolve();
  private tried = false;

  constructor(
    private readonly dialogs: Dialogs,
    private readonly run?: Run,
  ) {
    this.broker = dialogs.broker;
  }

  /**
   * A timer or an end rests on the side's record, which every acknowledgement changes. That matters if the run also
   * hands on something that a later run could overtake.
   */
  get mayBeRewritten(): boolean {
    for (const event of this.actions) {
      if (event.is !== "event") continue;
      for (const { is, handle } of this.actions) if (is === "send" && !isEndOf(event, handle)) return true;
      for (const other of this.run?.staged ?? []) if (other !== this && other.ordered) return true;
    }
    return false;
  }

  /** Each action sees what those before it did. */
  add(action: Action): Promise<DialogRef | undefined> {
    const adding = this.turn.then(() => this.take(action));
    this.turn = adding.catch(() => undefined);
    return adding;
  }

  async prepare(): Promise<void> {
    if (!this.tried) return;
    this.drafts.clear();
    // A run is not repeated because its outcome cannot be written, so it waits for the store to be back.
    while (this.run && !(await this.reread())) {
      if (await this.broker.store.commitWithRetry({ operations: [] })) break;
    }
    for (const action of this.actions) perform(this.dialogs, action, await this.draftOf(action.handle));
  }

  operations(): Operation[] {
    this.tried = true;
    return [...this.drafts.values()].flatMap((draft) => draft.operations());
  }

  readonly committed = (): void => {
    for (const action of this.actions) if (action.is === "event") action.sweep?.committed();
  };

  private async take(action: Action): Promise<DialogRef | undefined> {
    const { dialogs } = this;
    await dialogs.bound();
    if (action.is === "begin") {
      this.drafts.set(action.handle, new Draft(dialogs, action.handle, undefined));
      if (action.relatedTo !== undefined) {
        const { side } = await this.draftOf(action.relatedTo);
        if (!side) throw unknownDialog(action.relatedTo);
        action.side.group = side.group;
      }
    }
    const draft = await this.draftOf(action.handle);
    await admit(dialogs, action, draft.side);
    perform(dialogs, action, draft);
    this.actions.push(action);
    return draft.side && refOf(draft.side);
  }

  private reread(): Promise<boolean> {
    const reads = [...new Set(this.actions.map(({ handle }) => handle))].map((handle) => this.draftOf(handle));
    return Promise.allSettled(reads).then((results) => results.every(({ status }) => status === "fulfilled"));
  }

  private async draftOf(handle: string): Promise<Draft> {
    let draft = this.drafts.get(handle);
    if (!draft) this.drafts.set(handle, (draft = await this.dialogs.sides.read(handle)));
    return draft;
  }
}

interface Waiting {
  action: Action;
  resolve(dialog: DialogRef | undefined): void;
  reject(error: unknown): void;
}

const unstored = (error: unknown): FaultError =>
  error instanceof FaultError ? error : new UnavailableError(`The dialog cannot be stored: ${messageOf(error)}.`);

export class Desk {
  private readonly ofRuns = new WeakMap<Run, Work>();
  /** By handle: actions from outside any run, which are written in the order in which they came. */
  private readonly waiting = new Map<string, Waiting[]>();

  constructor(private readonly dialogs: Dialogs) {}

  /** Resolves once the action is staged with its run, or outside a run is on disk. @throws FaultError */
  act(action: Action, run?: Run): Promise<DialogRef | undefined> {
    if (run) return this.stage(action, run);
    return new Promise((resolve, reject) => {
      const waiting = { action, resolve, reject };
      if (this.waiting.get(action.handle)?.push(waiting) === undefined) void this.drain(action.handle, [waiting]);
    });
  }

  private async stage(action: Action, run: Run): Promise<DialogRef | undefined> {
    if (run.port.broker !== this.dialogs.broker) {
      throw misuse(
        `${run.port.label} uses another broker, so this action could not be committed with its run. Put a port of this broker in between.`,
      );
    }
    let work = this.ofRuns.get(run);
    if (!work) this.ofRuns.set(run, (work = new Work(this.dialogs, run)));
    const dialog = await work.add(action).catch((error: unknown) => {
      // The store went away, which is no fault of the message's.
      if (!(error instanceof FaultError)) run.abandon();
      throw error;
    });
    if (work.actions[0] === action) {
      // Runs that share a dialog take turns. Those of a service already do.
      work.ordered = action.is !== "begin" && run.port.kind !== "service";
      run.stage(work);
    }
    return dialog;
  }

  private async drain(handle: string, queue: Waiting[]): Promise<void> {
    this.waiting.set(handle, queue);
    while (queue.length > 0) {
      const work = new Work(this.dialogs);
      const added: [Waiting, DialogRef | undefined][] = [];
      // More may join while the first is being read.
      for (let next; added.length < MOST_AT_ONCE && (next = queue.shift());) {
        try {
          added.push([next, await work.add(next.action)]);
        } catch (error) {
          next.reject(unstored(error));
        }
      }
      try {
        await this.commit(work);
        for (const [{ resolve }, dialog] of added) resolve(dialog);
      } catch (error) {
        for (const [{ reject }] of added) reject(unstored(error));
      }
    }
    this.waiting.delete(handle);
  }

  private async commit(work: Work): Promise<void> {
    // Ending a dialog frees room, so a disk that is nearly full does not stop it.
    const incoming = work.actions.some(({ is }) => is !== "event");
    for (;;) {
      await work.prepare();
      const operations = work.operations();
      const refusal = operations.length > 0 ? await work.broker.store.commit({ operations, incoming }) : undefined;
      if (!isStale(refusal, operations)) return work.committed();
    }
  }
}
