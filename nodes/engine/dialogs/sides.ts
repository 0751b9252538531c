import { conflictIn, type Operation, type Refusal } from "../../store/operations.js";
import type { Dialogs } from "./dialogs.js";
import { operationOf } from "./effects.js";
import { isClosed, step, type Event, type Side } from "./side.js";

/** Closed sides are kept apart, so that a list of the open ones never has to step over them. */
const OPEN = "dialogs";
const CLOSED = "ended dialogs";
/** The ids in the last window that a side received, which are all that its sender can be in doubt about. */
const WINDOWS = "dialog windows";

/** The random end of an id is enough to tell it from the others of its dialog. */
const markOf = (id: string): string => id.slice(-12);

/** A side as it was read, and what is to be written because of the events since. */
export class Draft {
  side?: Side;
  /** Written after the side's own record. */
  readonly writes: Operation[] = [];
  private readonly before?: Side;

  constructor(
    private readonly dialogs: Dialogs,
    readonly handle: string,
    private readonly text: string | undefined,
  ) {
    this.side = this.before = text === undefined ? undefined : (JSON.parse(text) as Side);
  }

  begin(side: Side): void {
    if (this.side) return;
    this.side = side;
    this.on({ is: "begin" });
  }

  on(event: Event): void {
    if (!this.side) return;
    const [side, effects] = step(this.side, event);
    this.side = side;
    for (const effect of effects) this.writes.push(operationOf(this.dialogs, side, effect));
  }

  /** Changes what has no effects: the counts, and where the far side is. */
  note(facts: Partial<Side>): void {
    if (this.side && !isClosed(this.side)) this.side = { ...this.side, ...facts };
  }

  /** `ids` are those of the window, up to the last that is stored. */
  received(upTo: number, ids: string[]): void {
    this.note({ received: upTo });
    this.writes.push({ op: "put", space: WINDOWS, key: this.handle, value: ids.map(markOf).join(" ") });
  }

  /** They conflict if the side has changed since it was read, unless this draft leaves it as it is. */
  operations(): Operation[] {
    const { side, handle: key } = this;
    if (!side || side === this.before) return this.writes;
    const value = JSON.stringify(side);
    const put = { op: "put", space: OPEN, key, expect: this.text ?? null } as const;
    if (!isClosed(side)) return [{ ...put, value }, ...this.writes];
    const { clock, settings } = this.dialogs.broker;
    const expires = clock.now() + Math.ceil(settings.retention * 1000);
    return [
      { ...put, value: null },
      { op: "put", space: CLOSED, key, value, expires },
      { op: "put", space: WINDOWS, key, value: null },
      ...this.writes,
    ];
  }
}

/** A record changed between a read and the write that rested on it. @throws if the store is away or full */
export function isStale(refusal: Refusal | undefined, operations: Operation[]): boolean {
  const guard = conflictIn(refusal);
  return guard !== undefined && operations[guard]?.op === "put";
}

/** The sides of dialogs in the store. Every method rejects if the store is away. */
export class Sides {
  constructor(private readonly dialogs: Dialogs) {}

  async read(handle: string): Promise<Draft> {
    const { store, clock } = this.dialogs.broker;
    const text = (await store.read.record(OPEN, handle, 0)) ?? (await store.read.record(CLOSED, handle, clock.now()));
    return new Draft(this.dialogs, handle, text);
  }

  /** Gives a test of whether a message was in the last window that the side received. */
  async lastWindow(handle: string): Promise<(id: string) => boolean> {
    const marks = new Set((await this.dialogs.broker.store.read.record(WINDOWS, handle, 0))?.split(" "));
    return (id) => marks.has(markOf(id));
  }

  /** Those that are not closed, oldest first. */
  async list(after: string, limit: number): Promise<Side[]> {
    const records = await this.dialogs.broker.store.read.records(OPEN, after, limit, 0);
    return records.map(({ value }) => JSON.parse(value) as Side);
  }

  /** Writes what `edit` makes of a side, reading and editing it again if someone else came first. */
  async change(first: Draft, edit: (draft: Draft) => unknown, incoming = false): Promise<Refusal | undefined> {
    const { store } = this.dialogs.broker;
    for (let draft = first; ; draft = await this.read(draft.handle)) {
      await edit(draft);
      const operations = draft.operations();
      const refusal = operations.length > 0 ? await store.commit({ operations, incoming }) : undefined;
      if (!isStale(refusal, operations)) return refusal;
    }
  }
}
