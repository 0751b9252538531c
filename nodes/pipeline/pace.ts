// Long work on the main thread goes in slices: `while (isOverdue()) await pause()` comes right before each step.
// All work shares one slice, so that many documents together stall other flows no longer than one.
import { setImmediate as nextTurn } from "node:timers/promises";

const SLICE_MS = 20;

let slice: { ends: number; over: Promise<void> } | undefined;

/** Whether work has held this turn of the event loop for long enough. */
export function isOverdue(): boolean {
  slice ??= { ends: performance.now() + SLICE_MS, over: nextTurn().then(() => (slice = undefined)) };
  return performance.now() > slice.ends;
}

export const pause = (): Promise<void> | undefined => slice?.over;
