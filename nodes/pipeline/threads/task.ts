import type { Fault } from "../../model/failure.js";
import type { Fragment } from "./fragments.js";

/**
 * Work on documents that can be done in any thread, such as parsing or mapping. It is opened once in each thread that
 * needs it, which compiles its schemas or its map, and then runs for one document after another.
 */
export interface Task<Input, Output> {
  run(input: Input): Iterable<Output> | AsyncIterable<Output>;
  close?(): void;
}

/** `file` is a module that exports `open(spec)`. The spec is plain data, so that it can be sent to a worker thread. */
export async function openTask<Input, Output>(file: string, spec: unknown): Promise<Task<Input, Output>> {
  const module = require(file) as { open(spec: unknown): Promise<Task<Input, Output>> };
  return module.open(spec);
}

/** Each request but `close` gets one reply. `spec` comes only the first time that a thread sees the task. */
export type WorkerRequest =
  | { do: "start"; id: number; file: string; spec?: unknown; input: unknown }
  | { do: "next" }
  | { do: "close"; id: number };

export type WorkerReply =
  | { fragment: Fragment }
  | { done: true }
  | { fault: Fault }
  | { setting: string; problem: string }
  | { error: string; outOfMemory?: boolean };
