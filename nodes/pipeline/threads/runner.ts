import { FaultError, type Reason } from "../../model/failure.js";
import { heapIsFull, needsTooMuchMemory } from "../../model/heap.js";
import { MIB } from "../../model/message.js";
import { SettingError } from "../../settings/fields.js";
import { failure } from "../faults.js";
import { sliceIsSpent, nextSlice } from "../time-slice.js";
import { openTask, type Task } from "./task.js";
import { Reassembler } from "./fragments.js";
import { acquire, closeTaskEverywhere, type Thread } from "./pool.js";

/** Up to this size a document takes a few milliseconds, and is not worth another thread. */
const LARGEST_INLINE = MIB / 8;
/** WebAssembly memory never shrinks, so a thread is ended after a document of this size. */
const LARGEST_FOR_REUSE = 8 * MIB;

let lastId = 0;

/** Runs a task: in this thread for small documents, if it was opened here, and otherwise in a worker thread. */
export class TaskRunner<Input, Output> {
  private readonly id = ++lastId;
  private readonly busy = new Set<Thread>();
  private inline?: Task<Input, Output>;
  private runningInline = 0;
  private closed = false;

  /**
   * `file` is the task's module, and `spec` is what its `open` is given. A document fails with `reason` when the work
   * on it breaks down, as by running out of memory.
   */
  constructor(
    private readonly file: string,
    private readonly spec: unknown,
    private readonly reason: Reason,
  ) {}

  /** Opens the task in this thread too, which also shows at deploy whether its settings are right. */
  async openInline(): Promise<this> {
    this.inline = await openTask(this.file, this.spec);
    return this;
  }

  /** Gives the task's results for one document, whose `size` decides in which thread it runs. */
  async *all(input: Input, size: number): AsyncGenerator<Output> {
    while (sliceIsSpent()) await nextSlice();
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

  /** For a task that gives exactly one result. */
  async one(input: Input, size: number): Promise<Output> {
    let result: Output | undefined;
    for await (const output of this.all(input, size)) result = output;
    return result as Output;
  }

  private async *inThread(input: Input, size: number): AsyncGenerator<Output> {
    const { id, file } = this;
    const thread = await acquire(id);
    let reusable = true;
    try {
      this.checkOpen();
      this.busy.add(thread);
      reusable = false;
      const spec = thread.tasks.has(id) ? undefined : this.spec;
      thread.tasks.add(id);
      let reply = await thread.ask({ do: "start", id, file, spec, input });
      let output = new Reassembler();
      while ("fragment" in reply) {
        // Asking first lets the thread make the next fragment while this one is used.
        const next = thread.ask({ do: "next" });
        output.add(reply.fragment.steps);
        if (output.isLarge && heapIsFull(output.textBytes)) throw needsTooMuchMemory(this.reason, "The document");
        if (reply.fragment.last) {
          yield output.value as Output;
          output = new Reassembler();
        }
        reply = await next;
        while (sliceIsSpent()) await nextSlice();
      }
      reusable = !("error" in reply) && size <= LARGEST_FOR_REUSE;
      this.checkOpen();
      if ("fault" in reply) throw new FaultError(reply.fault);
      if ("setting" in reply) throw new SettingError(reply.setting, reply.problem);
      if ("error" in reply) {
        if (reply.outOfMemory) throw needsTooMuchMemory(this.reason, "The document");
        throw failure(
          this.reason,
          "Work on the document broke down: it may need too much memory or time.",
          reply.error,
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
    closeTaskEverywhere(this.id);
    this.closeInline();
  }
}
