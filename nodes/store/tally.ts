import type { Reason } from "../model/failure.js";
import type { Count } from "./driver.js";
import { stateOf } from "./state-codes.js";

/** A row of the `counts` table. */
export interface Cell {
  queue: number;
  state: number;
  reason: string;
  count: number;
  bytes: number;
}

/** What a message is counted by. */
export interface Counted {
  queue: number;
  state: number;
  reason: string | null;
  size: number;
}

/** The changes that a transaction makes to the counts, gathered so that each count is written once. */
export class Tally {
  private readonly cells = new Map<number | string, Cell>();

  add({ queue, state, reason, size }: Counted, sign: 1 | -1): void {
    const key = reason ? `${queue} ${state} ${reason}` : queue * 16 + state;
    let cell = this.cells.get(key);
    if (!cell) this.cells.set(key, (cell = { queue, state, reason: reason ?? "", count: 0, bytes: 0 }));
    cell.count += sign;
    cell.bytes += sign * size;
  }

  /** Counts a message as having changed to `state`, and changes it. */
  move(message: Counted, state: number): void {
    this.add(message, -1);
    message.state = state;
    this.add(message, 1);
  }

  copy(): Tally {
    const copy = new Tally();
    for (const [key, cell] of this.cells) copy.cells.set(key, { ...cell });
    return copy;
  }

  changes(): Cell[] {
    return [...this.cells.values()].filter(({ count, bytes }) => count !== 0 || bytes !== 0);
  }
}

/** The counts as the engine sees them: held messages among the queued, staged ones not at all. */
export function countsOf(cells: Cell[]): Count[] {
  const counts = new Map<string, Count>();
  for (const { queue, state: code, reason, count } of cells) {
    const state = stateOf(code);
    if (state === undefined) continue;
    const key = `${queue} ${state} ${reason}`;
    const total = count + (counts.get(key)?.count ?? 0);
    counts.set(key, { queue, state, reason: (reason || undefined) as Reason | undefined, count: total });
  }
  return [...counts.values()].filter(({ count }) => count > 0);
}
