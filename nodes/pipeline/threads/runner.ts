import { FaultError, type Reason } from "../../model/failure.js";
import { heapIsFull, needsTooMuchMemory } from "../../model/heap.js";
import { MIB } from "../../model/message.js";
import { SettingError } from "../../settings/fields.js";
import { failure } from "../faults.js";
import { isOverdue, pause } from "../pace.js";
import { openJob, type Job, type JobName } from "./job.js";
import { Assembly } from "./pieces.js";
import { acquire, forgetEverywhere, OUT_OF_MEMORY, type Thread } from "./pool.js";

/** Up to this size a document takes a few milliseconds, and is not worth another thread. */
const LARGEST_INLINE = MIB / 8;
/** WebAssembly memory never shrinks, so a thread is ended after a document of this size. */
const LARGEST_FOR_REUSE = 8 * MIB;

let lastId = 0;

/** Runs a job: in this thread for small documents, if it was opened here, and otherwise in a worker thread. */
export class Runner<Input, Output> {
  private readonly id = ++lastId;
  private readonly busy = new Set<Thread>();
  private inline?: Job<Input, Output>;
  private runningInline = 0;
  private closed = false;

  /** `reason` is given when the work itself breaks down on a document, as by running out of memory. */
  constructor(
    private readonly name: JobName,
    private readonly spec: unknown,
    private readonly reason: Reason,
  ) {}

  /** Opens the job in this thread too, which also proves its settings. */
  async openInline(): Promise<this> {
    this.inline = await openJob(this.name, this.spec);
    return this;
  }

  async *all(input: Input, size: number): AsyncGenerator<Output> {
    while (isOverdue()) await pause();
    this.checkOpen();
    if (!this.inline || size > LARGEST_INLINE) return yield* this.inThread(input, size);
    this.runningInline++;
    try {
      yield* this.inline.run(input);
    } finally {
      this.runningInline--;
      this.closeInline();
    }
  }

  /** For a job that gives exactly one result. */
  async one(input: Input, size: number): Promise<Output> {
    let result: Output | undefined;
    for await (const output of this.all(input, size)) result = output;
    return result as Output;
  }

  private async *inThread(input: Input, size: number): AsyncGenerator<Output> {
    const { id, name } = this;
    const thread = await acquire();
    let reusable = true;
    try {
      this.checkOpen();
      this.busy.add(thread);
      reusable = false;
      const spec = thread.jobs.has(id) ? undefined : this.spec;
      thread.jobs.add(id);
      let answer = await thread.ask({ do: "start", id, name, spec, input });
      let assembly = new Assembly();
      while ("piece" in answer) {
        // Asking first lets the thread make the next piece while this one is used.
        const next = thread.ask({ do: "next" });
        assembly.add(answer.piece.steps);
        if (assembly.isLarge && heapIsFull(assembly.textBytes)) throw needsTooMuchMemory(this.reason, "The document");
        if (answer.piece.last) {
          yield assembly.value as Output;
          assembly = new Assembly();
        }
        answer = await next;
        while (isOverdue()) await pause();
      }
      reusable = !("error" in answer) && size <= LARGEST_FOR_REUSE;
      this.checkOpen();
      if ("fault" in answer) throw new FaultError(answer.fault);
      if ("setting" in answer) throw new SettingError(answer.setting, answer.problem);
      if ("error" in answer) {
        if (answer.error === OUT_OF_MEMORY) throw needsTooMuchMemory(this.reason, "The document");
        throw failure(
          this.reason,
          "Work on the document broke down: it may need too much memory or time.",
          answer.error,
        );
      }
    } finally {
      this.busy.delete(thread);
      if (reusable) thread.release();
      else thread.end("its work was given up");
    }
  }

  private checkOpen(): void {
    if (this.closed) throw new Error("The node has stopped.");
  }

  private closeInline(): void {
    if (!this.closed || this.runningInline > 0) return;
    this.inline?.close?.();
    this.inline = undefined;
  }

  close(): void {
    this.closed = true;
    for (const thread of this.busy) thread.end("the node stopped");
    forgetEverywhere(this.id);
    this.closeInline();
  }
}
