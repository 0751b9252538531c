import { FaultError, messageOf } from "../../../model/failure.js";
import type { DialogRef } from "../../../model/message.js";
import { UnavailableError } from "../../receive/intake.js";
import type { Run } from "../../run/run.js";
import { isStale } from "../endpoints/endpoint-store.js";
import { dialogError, type Action } from "./actions.js";
import { DialogTransaction, type TransactionContext } from "./transaction.js";

const MOST_AT_ONCE = 1000;

interface PendingAction {
  action: Action;
  resolve(dialog: DialogRef | undefined): void;
  reject(error: unknown): void;
}

const notStored = (error: unknown): FaultError =>
  error instanceof FaultError ? error : new UnavailableError(`The dialog cannot be stored: ${messageOf(error)}.`);

/** Gets dialog actions into the store: with the commit of their run, or at once if they are outside any. */
export class ActionWriter {
  private readonly ofRuns = new WeakMap<Run, DialogTransaction>();
  /** By handle: actions from outside any run, which are written in the order in which they came. */
  private readonly pending = new Map<string, PendingAction[]>();

  constructor(private readonly context: TransactionContext) {}

  /** Resolves once the action is staged with its run, or outside a run is on disk. @throws FaultError */
  write(action: Action, run?: Run): Promise<DialogRef | undefined> {
    if (run) return this.stage(action, run);
    return new Promise((resolve, reject) => {
      const queue = this.pending.get(action.handle);
      if (queue) queue.push({ action, resolve, reject });
      else void this.drain(action.handle, [{ action, resolve, reject }]);
    });
  }

  private async stage(action: Action, run: Run): Promise<DialogRef | undefined> {
    if (run.port.broker !== this.context.broker) {
      throw dialogError(
        `${run.port.label} uses another broker, so this action could not be committed with its run. Put a port of this broker in between.`,
      );
    }
    let transaction = this.ofRuns.get(run);
    if (!transaction) this.ofRuns.set(run, (transaction = new DialogTransaction(this.context, run)));
    const dialog = await transaction.add(action).catch((error: unknown) => {
      // The store became unavailable, which is no fault of the message's, so it runs again with no attempt spent.
      if (!(error instanceof FaultError)) run.abandon();
      throw error;
    });
    if (transaction.actions[0] === action) {
      // Runs that share a dialog must commit in their order. A service's do so anyway, since each dialog is a lane.
      transaction.ordered = action.is !== "begin" && run.port.kind !== "service";
      run.stage(transaction);
    }
    return dialog;
  }

  private async drain(handle: string, queue: PendingAction[]): Promise<void> {
    this.pending.set(handle, queue);
    while (queue.length > 0) {
      const transaction = new DialogTransaction(this.context);
      const added: [PendingAction, DialogRef | undefined][] = [];
      // More may join the queue while the endpoint is being read.
      for (let next; added.length < MOST_AT_ONCE && (next = queue.shift());) {
        try {
          added.push([next, await transaction.add(next.action)]);
        } catch (error) {
          next.reject(notStored(error));
        }
      }
      try {
        await this.commit(transaction);
        for (const [{ resolve }, dialog] of added) resolve(dialog);
      } catch (error) {
        for (const [{ reject }] of added) reject(notStored(error));
      }
    }
    this.pending.delete(handle);
  }

  private async commit(transaction: DialogTransaction): Promise<void> {
    // Ending a dialog frees room, so a disk that is nearly full does not stop it.
    const incoming = transaction.actions.some(({ is }) => is !== "event");
    for (;;) {
      await transaction.prepare();
      const operations = transaction.operations();
      const refusal = operations.length > 0 ? await this.context.store.commit({ operations, incoming }) : undefined;
      if (!isStale(refusal, operations)) return transaction.committed();
    }
  }
}
