import type { Reads } from "./driver.js";
import { conflictIn, type Refusal, type Unit, type Update } from "./operations.js";
import type { Downtime } from "./timeline.js";

const CHUNK = 500;

interface RetryStore {
  read: Pick<Reads, "counts" | "list">;
  commit(unit: Unit): Promise<Refusal | undefined>;
}

/**
 * Takes a downtime that has only now become known off the retries and timers that waited through it. The store time
 * cannot make up for it, since that would also age what has come since. @throws if the store is unavailable
 */
export async function creditDowntime(store: RetryStore, { before, uncounted }: Downtime): Promise<void> {
  const counts = await store.read.counts();
  const queues = [...new Set(counts.filter(({ state }) => state === "retrying").map(({ queue }) => queue))];
  for (let after: number | undefined; queues.length > 0;) {
    const waiting = await store.read.list({ queues, states: ["retrying"], changedBy: before - 1, after, limit: CHUNK });
    const operations = waiting.flatMap(({ id, queue, due }): Update[] => {
      if (due === undefined || due >= Number.MAX_SAFE_INTEGER) return [];
      const sooner = Math.max(due - uncounted, 1);
      return [{ op: "update", id, queue, states: ["retrying"], optional: true, state: "retrying", due: sooner }];
    });
    if (operations.length > 0) conflictIn(await store.commit({ operations }));
    if (waiting.length < CHUNK) return;
    after = waiting.at(-1)?.position;
  }
}
