import { messageOf } from "../../model/failure.js";
import type { BatchResult } from "../driver.js";
import type {
  Hasten,
  HistoryEntry,
  Insert,
  Operation,
  Put,
  Refusal,
  Signal,
  Unit,
  Unstage,
  Update,
} from "../operations.js";
import { CODE, codeFor, guardHolds } from "../state-codes.js";
import { failureColumns, type FailureColumns, type Row } from "./rows.js";
import { toOptionalText, toText, toTime } from "./values.js";

/** A message as the batch leaves it. An entry is replaced and never changed, so that a unit can be taken back. */
export interface Entry {
  row: Row;
  /** One of these two is set: how it was found, or what made it. */
  before?: Row;
  insert?: Insert;
  failure?: FailureColumns;
  meta?: Uint8Array;
  terms: string[];
  history: HistoryEntry[];
}

export interface RecordEntry {
  space: string;
  key: string;
  value: string | null;
  expires?: number;
}

/** What a batch has read, by stored id and by `recordKey`. What is not here is taken to be absent. */
export interface Known {
  rows: Map<string, Row>;
  records: Map<string, string | null>;
}

/** A stored text has no NUL. */
export const recordKey = (space: string, key: string): string => `${space}\u0000${key}`;

/** Works out in memory what a batch's units come to, so that the outcome can be written set-wise. */
export class Draft {
  readonly refusals: BatchResult["refusals"] = [];
  /** Null for a message that is removed. */
  readonly entries = new Map<string, Entry | null>();
  readonly records = new Map<string, RecordEntry>();
  /** Operations on whole sets, which the database applies to the messages that are not known here. */
  readonly sweeps: (Unstage | Hasten)[] = [];
  readonly signals: Signal[] = [];

  private inserted = 0;
  private undo: (() => void)[] = [];

  constructor(
    readonly known: Known,
    readonly now: number,
    units: Unit[],
  ) {
    units.forEach((unit, index) => {
      this.undo = [];
      const refusal = this.applyUnit(unit);
      if (!refusal) return;
      for (const undo of this.undo.toReversed()) undo();
      this.refusals.push([index, refusal]);
    });
  }

  private applyUnit({ operations }: Unit): Refusal | undefined {
    try {
      const operation = operations.findIndex((each) => !this.apply(each));
      return operation < 0 ? undefined : { kind: "conflict", operation };
    } catch (error) {
      return { kind: "error", message: messageOf(error) };
    }
  }

  private apply(operation: Operation): boolean {
    switch (operation.op) {
      case "insert":
        return this.insert(operation);
      case "update":
        return this.update(operation) || operation.optional === true;
      case "put":
        return this.put(operation) || operation.optional === true;
      case "delete": {
        const id = toText(operation.id);
        if ((this.find(id)?.row.state ?? CODE.active) !== CODE.active) this.set(this.entries, id, null);
        return true;
      }
      case "release":
      case "discard":
        return this.sweep({ ...operation, parent: toText(operation.parent) });
      case "hasten":
        return this.sweep({ ...operation, since: toTime(operation.since) });
      case "signal":
        this.append(this.signals, operation);
        return true;
    }
  }

  private set<Value>(map: Map<string, Value>, key: string, value: Value): void {
    const before = map.get(key);
    this.undo.push(() => (before === undefined ? map.delete(key) : map.set(key, before)));
    map.set(key, value);
  }

  private append<Item>(list: Item[], item: Item): void {
    list.push(item);
    this.undo.push(() => list.pop());
  }

  private find(id: string): Entry | null {
    const entry = this.entries.get(id);
    if (entry !== undefined) return entry;
    const row = this.known.rows.get(id);
    return row ? { row, before: row, terms: [], history: [] } : null;
  }

  private insert(insert: Insert): boolean {
    const id = toText(insert.id);
    if (this.find(id)) return false;
    const lane = toOptionalText(insert.lane);
    const row: Row = {
      position: ++this.inserted,
      version: "",
      id,
      queue: insert.queue,
      state: codeFor(insert.state, lane !== null),
      parent: toOptionalText(insert.parent),
      lane,
      lock: toOptionalText(insert.lock),
      claim: 0,
      attempts: 0,
      crashes: 0,
      due: toTime(insert.due ?? 0),
      not_before: null,
      changed_at: this.now,
    };
    const failure = insert.failure && failureColumns(insert.failure);
    this.set(this.entries, id, { row, insert, failure, terms: insert.terms, history: [] });
    return true;
  }

  private update(update: Update): boolean {
    const id = toText(update.id);
    const found = this.find(id);
    if (!found || !guardHolds(update, found.row)) return false;
    // A mere guard is written too, which is what checks its version.
    const entry = { ...found, row: { ...found.row } };
    this.set(this.entries, id, entry);
    entry.meta = update.meta ?? entry.meta;
    if (update.state === "active") return true;

    const { row } = entry;
    const { move, failure, notBefore } = update;
    if (move) {
      if (move.queue !== row.queue) row.lock = null;
      row.queue = move.queue;
      row.lane = toOptionalText(move.lane);
    }
    if (failure !== undefined) {
      entry.failure = failureColumns(failure);
      row.not_before = failure === null || notBefore === undefined ? null : toTime(notBefore);
    }
    row.state = codeFor(update.state, row.lane !== null);
    row.due = toTime(update.due ?? 0);
    row.changed_at = this.now;
    row.attempts = update.attempts ?? row.attempts;
    row.crashes = update.crashes ?? row.crashes;
    if (update.terms) entry.terms = [...entry.terms, ...update.terms];
    if (update.history) entry.history = [...entry.history, update.history];
    return true;
  }

  private sweep(sweep: Unstage | Hasten): true {
    this.append(this.sweeps, sweep);
    for (const id of new Set([...this.known.rows.keys(), ...this.entries.keys()])) {
      const entry = this.find(id);
      if (entry?.row.queue !== sweep.queue) continue;
      const { row } = entry;
      if (sweep.op === "hasten") {
        if (row.state !== CODE.retrying || row.changed_at < sweep.since) continue;
        this.set(this.entries, id, { ...entry, row: { ...row, due: Math.min(row.due, row.not_before ?? 1) } });
      } else if (row.state === CODE.staged && row.parent === sweep.parent) {
        const released = { ...entry, row: { ...row, state: codeFor("queued", row.lane !== null) } };
        this.set(this.entries, id, sweep.op === "release" ? released : null);
      }
    }
    return true;
  }

  private put(put: Put): boolean {
    const [space, key] = [toText(put.space), toText(put.key)];
    const name = recordKey(space, key);
    if (put.expect !== undefined && toOptionalText(put.expect) !== this.valueOf(name)) return false;
    const expires = put.expires === undefined ? undefined : toTime(put.expires);
    this.set(this.records, name, { space, key, value: toOptionalText(put.value), expires });
    return true;
  }

  private valueOf(name: string): string | null {
    const written = this.records.get(name);
    if (!written) return this.known.records.get(name) ?? null;
    return (written.expires ?? Infinity) > this.now ? written.value : null;
  }
}
