import type { Demand } from "../driver.js";
import { likenessOf } from "../history.js";
import { HISTORY_LIMIT, type Insert } from "../operations.js";
import { sizeOf } from "../size.js";
import { CODE } from "../state-codes.js";
import type { Draft, Entry } from "./draft.js";
import { laneName, type Row } from "./rows.js";
import { byteaArray, toTerm, toText } from "./values.js";

export type NewEntry = Entry & { insert: Insert };

const LARGEST_INT = 2 ** 31 - 1;

/** Leaves out the lists that are empty, so that the server skips their statements. */
function compact(parts: Record<string, unknown[]>): object {
  return Object.fromEntries(Object.entries(parts).filter(([, list]) => list.length > 0));
}

/** What inserts and updates both write. The rest is assigned, which is far cheaper than a spread. */
function columnsOf({ row, failure }: Entry): Record<string, unknown> {
  return {
    queue: row.queue,
    state: row.state,
    due: row.due,
    changed_at: row.changed_at,
    attempts: row.attempts,
    crashes: row.crashes,
    lane: row.lane ?? undefined,
    lock: row.lock ?? undefined,
    not_before: row.not_before ?? undefined,
    reason: failure?.reason ?? undefined,
    failure: failure?.failure ?? undefined,
    report: failure?.report ?? undefined,
  };
}

function describeInsert(entry: NewEntry, direct: boolean): object {
  const { row, insert } = entry;
  const columns = columnsOf(entry);
  columns.id = row.id;
  columns.trace = insert.trace === insert.id ? undefined : toText(insert.trace);
  columns.parent = row.parent ?? undefined;
  columns.priority = insert.priority;
  columns.size = sizeOf((entry.meta ?? insert.meta).length, insert.body.length, entry.failure?.failure);
  columns.body_size = insert.body.length;
  columns.direct = direct;
  return columns;
}

function describeUpdate(entry: Entry): object {
  const columns = columnsOf(entry);
  columns.position = entry.row.position;
  columns.version = entry.row.version;
  columns.judged = entry.failure !== undefined;
  return columns;
}

/** A draft and its demands as the arguments of `write_batch`. */
export class Plan {
  /** In the order of their positions. */
  readonly inserts: NewEntry[] = [];
  /** The new messages that are claimed as they are inserted, if nothing in their queue is ahead of them. */
  readonly direct = new Set<Entry>();
  /** The queues that it writes to. */
  readonly written: number[];

  private readonly updates: Entry[] = [];
  private readonly deletes: Row[] = [];
  /** By queue: whether no other instance may work on it meanwhile. */
  private readonly queues = new Map<number, boolean>();
  private readonly lanes = new Set<string>();
  private readonly released = new Set<string>();
  private withLocks = false;

  constructor(
    private readonly draft: Draft,
    private readonly demands: Demand[],
  ) {
    for (const [id, entry] of draft.entries) {
      const found = draft.known.rows.get(id);
      if (found) {
        this.touch(found, found.state !== CODE.active);
        if (found.lock !== null) this.released.add(found.lock);
        if (!entry?.before) this.deletes.push(found);
      }
      if (!entry) continue;
      this.touch(entry.row, false);
      (entry.insert ? this.inserts : this.updates).push(entry as NewEntry);
    }
    this.inserts.sort((a, b) => a.row.position - b.row.position);
    for (const { queue } of draft.sweeps) this.queues.set(queue, true);
    this.written = [...this.queues.keys()];
    for (const { queue, exclusive } of demands) this.queues.set(queue, this.queues.get(queue) || exclusive === true);
  }

  /** False if it only claims and finishes plain messages. */
  get makesWork(): boolean {
    const waits = ({ row }: Entry): boolean => row.state <= CODE.retrying;
    const frees = this.withLocks || this.written.some((queue) => this.queues.get(queue));
    return frees || this.inserts.length > 0 || this.updates.some(waits);
  }

  values(): unknown[] {
    const { draft, inserts, updates } = this;
    const demands = this.demands.map((demand) => this.describeDemand(demand));
    const plan = {
      now: draft.now,
      historyLimit: HISTORY_LIMIT,
      withLocks: this.withLocks,
      demands,
      queues: [...this.queues].sort(([a], [b]) => b - a).map(([queue, alone]) => ({ queue, alone })),
      planned: draft.sweeps.length > 0 ? [...draft.known.rows.values()].map(({ position }) => position) : [],
      ...compact({
        sweeps: draft.sweeps,
        deletes: this.deletes.map(({ position, version }) => ({ position, version })),
        updates: updates.map(describeUpdate),
        inserts: inserts.map((entry) => describeInsert(entry, this.direct.has(entry))),
        ...this.details(),
        records: [...draft.records].map(([name, record]) => ({
          ...record,
          read: draft.known.records.has(name),
          was: draft.known.records.get(name),
        })),
        lanes: [...this.lanes],
        released: [...this.released],
        topics: draft.signals.map(({ topic }) => toText(topic)),
      }),
    };
    return [
      JSON.stringify(plan),
      byteaArray(inserts.map(({ meta, insert }) => meta ?? insert.meta)),
      byteaArray(inserts.map(({ insert }) => insert.body)),
      byteaArray(updates.map(({ meta }) => meta)),
      byteaArray(draft.signals.map(({ data }) => data)),
    ];
  }

  /** Lanes are changed by one instance at a time, which makes their order that of the commits. */
  private touch({ queue, lane, lock }: Row, alone: boolean): void {
    this.queues.set(queue, this.queues.get(queue) || alone || lane !== null);
    if (lane !== null) this.lanes.add(laneName(queue, lane));
    this.withLocks ||= lock !== null;
  }

  private describeDemand(demand: Demand): object {
    const { queue, limit, bytes, room, freshFirst = false, newestFirst = false, exclusive = false } = demand;
    let direct = 0;
    let directBytes = 0;
    const arrivals = this.queues.get(queue) || newestFirst ? [] : this.inserts.filter(({ row }) => row.queue === queue);
    for (const entry of arrivals.some(({ row }) => row.state === CODE.retrying) ? [] : arrivals) {
      const { row, insert } = entry;
      if (row.state !== CODE.queued || row.lock !== null || direct >= limit || directBytes >= bytes) break;
      if (directBytes + insert.body.length > (room ?? Infinity)) break;
      this.direct.add(entry);
      direct++;
      directBytes += insert.body.length;
    }
    const most = { limit: Math.min(limit, LARGEST_INT), bytes: Math.min(bytes, Number.MAX_SAFE_INTEGER) };
    return { queue, ...most, room, freshFirst, newestFirst, exclusive, direct, directBytes };
  }

  private details(): { terms: object[]; history: object[] } {
    const terms: object[] = [];
    const history: object[] = [];
    const add = (entry: Entry, at: number): void => {
      for (const term of new Set(entry.terms)) terms.push({ at, term: toTerm(term) });
      for (const line of entry.history)
        history.push({ at, entry: JSON.stringify(line), likeness: likenessOf(line), time: line.at });
    };
    this.inserts.forEach((entry, index) => add(entry, -index - 1));
    for (const entry of this.updates) add(entry, entry.row.position);
    return { terms, history };
  }
}
