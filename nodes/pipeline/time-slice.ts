// Long work on the main thread must let other flows run, so `while (sliceIsSpent()) await nextSlice()` comes right before
// each of its steps. All work shares one time slice, so that many documents together stall other flows no longer than one.
import { setImmediate as nextTurn } from "node:timers/promises";

const SLICE_MS = 20;

let slice: { ends: number; over: Promise<void> } | undefined;

/** Whether work has held this turn of the event loop for long enough. */
export function sliceIsSpent(): boolean {
  slice ??= { ends: performance.now() + SLICE_MS, over: nextTurn().then(() => (slice = undefined)) };
  return performance.now() > slice.ends;
}

/** Resolves at the next turn of the event loop. Other work that was waiting may spend that slice first. */
export const nextSlice = (): Promise<void> | undefined => slice?.over;
