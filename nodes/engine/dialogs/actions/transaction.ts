import type { DialogRef } from "../../../model/message.js";
import type { Operation } from "../../../store/operations.js";
import type { TargetBroker } from "../../port/target.js";
import type { Run, Staged } from "../../run/run.js";
import type { EndpointDraft, EndpointStore } from "../endpoints/endpoint-store.js";
import { refOf } from "../endpoints/endpoint.js";
import { applyAction, checkAction, unknownDialog, type Action, type ActionContext } from "./actions.js";

export interface TransactionContext extends ActionContext {
  broker: TargetBroker;
  endpoints: Pick<EndpointStore, "newDraft" | "read">;
  /** Resolves once every port has its queue. @throws FaultError if the store is unavailable */
  whenBound(): Promise<void>;
}

const isEndOf = (action: Action, handle: string): boolean =>
  action.is === "event" && action.event.is !== "set-timer" && action.handle === handle;

/** Dialog actions that are written together: those of one run, or those that have come for one dialog outside any run. */
export class DialogTransaction implements Staged {
  readonly broker: TargetBroker;
  readonly actions: Action[] = [];
  ordered = false;

  private readonly drafts = new Map<string, EndpointDraft>();
  private lastAdded: Promise<unknown> = Promise.resolve();
  private wasWritten = false;

  constructor(
    private readonly context: TransactionContext,
    private readonly run?: Run,
  ) {
    this.broker = context.broker;
  }

  /**
   * A timer or an end is guarded by the endpoint's record, which every acknowledgement changes. That matters if the run
   * also hands on something that a later run could overtake. No later run can send on a dialog that this one ends.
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
    const take = (): Promise<DialogRef | undefined> => this.take(action);
    // The error of an earlier action has gone to whoever added that one.
    const adding = this.lastAdded.then(take, take);
    this.lastAdded = adding;
    return adding;
  }

  /** After a write that met a conflict, applies the actions again to the endpoints as they are now. */
  async prepare(): Promise<void> {
    if (!this.wasWritten) return;
    this.drafts.clear();
    // A run is not repeated because its outcome cannot be written, so it waits for the store to be back.
    while (this.run && !(await this.readAgain())) {
      if (await this.context.store.commitWithRetry({ operations: [] })) break;
    }
    for (const action of this.actions) applyAction(this.context, action, await this.draftOf(action.handle));
  }

  operations(): Operation[] {
    this.wasWritten = true;
    return [...this.drafts.values()].flatMap((draft) => draft.operations());
  }

  readonly committed = (): void => {
    for (const action of this.actions) if (action.is === "event") action.sweep?.committed?.();
  };

  private async take(action: Action): Promise<DialogRef | undefined> {
    const { context } = this;
    await context.whenBound();
    if (action.is === "begin") {
      this.drafts.set(action.handle, context.endpoints.newDraft(action.handle));
      if (action.relatedTo !== undefined) {
        const { endpoint: related } = await this.draftOf(action.relatedTo);
        if (!related) throw unknownDialog(action.relatedTo);
        action.endpoint.group = related.group;
      }
    }
    const draft = await this.draftOf(action.handle);
    await checkAction(context, action, draft.endpoint);
    applyAction(context, action, draft);
    this.actions.push(action);
    return draft.endpoint && refOf(draft.endpoint);
  }

  /** Gives false if a read failed, which the store itself reports. */
  private async readAgain(): Promise<boolean> {
    const reads = [...new Set(this.actions.map(({ handle }) => handle))].map((handle) => this.draftOf(handle));
    return (await Promise.allSettled(reads)).every(({ status }) => status === "fulfilled");
  }

  private async draftOf(handle: string): Promise<EndpointDraft> {
    let draft = this.drafts.get(handle);
    if (!draft) this.drafts.set(handle, (draft = await this.context.endpoints.read(handle)));
    return draft;
  }
}
