import { availableParallelism } from "node:os";
import path from "node:path";
import { Worker } from "node:worker_threads";
import type { JobResult, Request } from "./job.js";

/** Also the number of large documents that are held as trees at one time. */
const MOST_THREADS = Math.min(Math.max(availableParallelism(), 2), 4);
const IDLE_MS = 60_000;
const LONGEST_STEP_MINUTES = 10;

export const OUT_OF_MEMORY = "it ran out of memory";
const isOutOfMemory = (error: Error): boolean => "code" in error && error.code === "ERR_WORKER_OUT_OF_MEMORY";

const threads = new Set<Thread>();
const idle: Thread[] = [];
const waiting: ((thread: Thread) => void)[] = [];

export class Thread {
  /** The jobs that are open in it. */
  readonly jobs = new Set<number>();
  private readonly worker = new Worker(path.join(__dirname, "worker.js"));
  private asked?: (answer: JobResult) => void;
  private timer?: NodeJS.Timeout;
  private endedBy?: string;

  constructor() {
    threads.add(this);
    this.worker.on("message", (answer: JobResult) => this.answer(answer));
    this.worker.on("error", (error: Error) => this.end(isOutOfMemory(error) ? OUT_OF_MEMORY : error.message));
    this.worker.on("exit", () => this.end("the worker thread stopped"));
  }

  ask(request: Request): Promise<JobResult> {
    if (this.endedBy !== undefined) return Promise.resolve({ error: this.endedBy });
    this.endAfter(LONGEST_STEP_MINUTES * 60_000, `it took more than ${LONGEST_STEP_MINUTES} minutes`);
    this.worker.ref();
    this.worker.postMessage(request);
    return new Promise((resolve) => (this.asked = resolve));
  }

  private answer(answer: JobResult): void {
    clearTimeout(this.timer);
    this.worker.unref();
    this.asked?.(answer);
    this.asked = undefined;
  }

  private endAfter(ms: number, why: string): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.end(why), ms).unref();
  }

  forget(id: number): void {
    if (this.jobs.delete(id)) this.worker.postMessage({ do: "forget", id } satisfies Request);
  }

  release(): void {
    if (this.endedBy !== undefined) return;
    const next = waiting.shift();
    if (next) return next(this);
    idle.push(this);
    this.endAfter(IDLE_MS, "idle");
  }

  end(why: string): void {
    if (this.endedBy !== undefined) return;
    this.endedBy = why;
    this.answer({ error: why });
    if (idle.includes(this)) idle.splice(idle.indexOf(this), 1);
    void this.worker.terminate().then(() => {
      threads.delete(this);
      waiting.shift()?.(new Thread());
    });
  }
}

/** A thread for the caller alone, until it releases or ends it. */
export async function acquire(): Promise<Thread> {
  const thread = idle.pop() ?? (threads.size < MOST_THREADS ? new Thread() : undefined);
  return thread ?? new Promise((resolve) => waiting.push(resolve));
}

export function forgetEverywhere(id: number): void {
  for (const thread of threads) thread.forget(id);
}
