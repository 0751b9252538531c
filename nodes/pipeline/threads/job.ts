import type { Fault } from "../../model/failure.js";
import type { Piece } from "./pieces.js";

/** Work on documents that can be done in any thread. Each module in jobs/ opens one from plain data. */
export interface Job<Input, Output> {
  run(input: Input): Iterable<Output> | AsyncIterable<Output>;
  close?(): void;
}

export type JobName = "xml" | "json" | "csv" | "decrypt" | "xslt";

export async function openJob<Input, Output>(name: JobName, spec: unknown): Promise<Job<Input, Output>> {
  const module = (await import(`../jobs/${name}.js`)) as { open(spec: unknown): Promise<Job<Input, Output>> };
  return module.open(spec);
}

/** Each request but `forget` gets one answer. `spec` comes only the first time that a thread sees the job. */
export type Request =
  | { do: "start"; id: number; name: JobName; spec?: unknown; input: unknown }
  | { do: "next" }
  | { do: "forget"; id: number };

export type JobResult =
  { piece: Piece } | { done: true } | { fault: Fault } | { setting: string; problem: string } | { error: string };
