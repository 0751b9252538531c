// Keeps conversation endpoints as records. A write is guarded by the record that it read, and is made again from a new
// read if that has changed meanwhile.
import { conflictIn, type Operation, type Refusal } from "../../../store/operations.js";
import type { Store } from "../../../store/store.js";
import type { TargetBroker } from "../../port/target.js";
import type { Staged } from "../../run/run.js";
import { operationOf, type EffectQueues } from "./effects.js";
import { isClosed, transition, type Endpoint, type EndpointEvent } from "./endpoint.js";

/** Closed endpoints are kept apart, so that a list of the open ones never has to step over them. */
const OPEN = "dialogs";
const CLOSED = "ended dialogs";
/** The ids in the last window that an endpoint received, which are all that its sender can be in doubt about. */
const WINDOWS = "dialog windows";

/** The random end of an id is enough to tell it from the others of its dialog. */
const shortId = (id: string): string => id.slice(-12);

export interface EndpointStoreContext extends EffectQueues {
  store: Store;
  /** How long a closed endpoint is remembered. */
  retentionMs: number;
}

/** An endpoint as it was read, and what is to be written because of the events since. */
export class EndpointDraft {
  /** Absent if the store has none with this handle. */
  endpoint?: Endpoint;
  /** They are written after the endpoint's own record. */
  readonly writes: Operation[] = [];
  private readonly before?: Endpoint;

  constructor(
    private readonly context: EndpointStoreContext,
    readonly handle: string,
    private readonly record: string | undefined,
  ) {
    this.endpoint = this.before = record === undefined ? undefined : (JSON.parse(record) as Endpoint);
  }

  /** Does nothing if the endpoint exists. */
  begin(endpoint: Endpoint): void {
    if (this.endpoint) return;
    this.endpoint = endpoint;
    this.apply({ is: "begin" });
  }

  apply(event: EndpointEvent): void {
    if (!this.endpoint) return;
    const [endpoint, effects] = transition(this.endpoint, event);
    this.endpoint = endpoint;
    for (const effect of effects) this.writes.push(operationOf(this.context, endpoint, effect));
  }

  /** Changes what has no effects: the counts, and where the far side is. */
  assign(facts: Partial<Endpoint>): void {
    if (this.endpoint && !isClosed(this.endpoint)) this.endpoint = { ...this.endpoint, ...facts };
  }

  /** The far side has used this many more of the endpoint's sequence numbers. */
  countSent(messages: number): void {
    if (this.endpoint && messages > 0) this.assign({ sent: this.endpoint.sent + messages });
  }

  /** `ids` are those of the window, up to the last that is stored. */
  received(upTo: number, ids: string[]): void {
    this.assign({ received: upTo });
    this.writes.push({ op: "put", space: WINDOWS, key: this.handle, value: ids.map(shortId).join(" ") });
  }

  /** They conflict if the endpoint has changed since it was read, unless this draft leaves it as it is. */
  operations(): Operation[] {
    const { endpoint, handle: key } = this;
    if (!endpoint || endpoint === this.before) return this.writes;
    const value = JSON.stringify(endpoint);
    const put = { op: "put", space: OPEN, key, expect: this.record ?? null } as const;
    if (!isClosed(endpoint)) return [{ ...put, value }, ...this.writes];
    const expires = this.context.store.clock.now() + this.context.retentionMs;
    return [
      { ...put, value: null },
      { op: "put", space: CLOSED, key, value, expires },
      { op: "put", space: WINDOWS, key, value: null },
      ...this.writes,
    ];
  }
}

/** Whether a record changed between a read and the write that rested on it. @throws if the store is unavailable or full */
export function isStale(refusal: Refusal | undefined, operations: Operation[]): boolean {
  const guard = conflictIn(refusal);
  return guard !== undefined && operations[guard]?.op === "put";
}

/** Every method that reads or writes rejects if the store is unavailable. */
export class EndpointStore {
  constructor(
    private readonly broker: TargetBroker,
    private readonly context: EndpointStoreContext,
  ) {}

  /** For a handle that has just been made, and so needs no read. */
  newDraft(handle: string): EndpointDraft {
    return new EndpointDraft(this.context, handle, undefined);
  }

  async read(handle: string): Promise<EndpointDraft> {
    const { read, clock } = this.context.store;
    const record = (await read.record(OPEN, handle, 0)) ?? (await read.record(CLOSED, handle, clock.now()));
    return new EndpointDraft(this.context, handle, record);
  }

  /** Gives a test of whether a message was in the last window that the endpoint received. */
  async lastWindow(handle: string): Promise<(id: string) => boolean> {
    const ids = new Set((await this.context.store.read.record(WINDOWS, handle, 0))?.split(" "));
    return (id) => ids.has(shortId(id));
  }

  /** Those that are not closed, oldest first. */
  async list(after: string, limit: number): Promise<Endpoint[]> {
    const records = await this.context.store.read.records(OPEN, after, limit, 0);
    return records.map(({ value }) => JSON.parse(value) as Endpoint);
  }

  /** Commits what `edit` makes of an endpoint, and gives that. Gives nothing if a guard among its other writes fails. */
  async commit(
    first: EndpointDraft,
    edit: (draft: EndpointDraft) => unknown,
    incoming = false,
  ): Promise<EndpointDraft | undefined> {
    for (let draft = first; ; draft = await this.read(draft.handle)) {
      await edit(draft);
      const operations = draft.operations();
      const refusal = operations.length > 0 ? await this.context.store.commit({ operations, incoming }) : undefined;
      if (!isStale(refusal, operations)) return refusal ? undefined : draft;
    }
  }

  /** Like `commit`, but leaves the write to `succeed`, which commits it with the completion of a job. */
  stage(first: EndpointDraft, edit: (draft: EndpointDraft) => void): Staged {
    let draft: EndpointDraft | undefined;
    return {
      broker: this.broker,
      prepare: async () => edit((draft = draft ? await this.read(first.handle) : first)),
      operations: () => draft?.operations() ?? [],
    };
  }
}
