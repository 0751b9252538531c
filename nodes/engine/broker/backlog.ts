// What a store still has to do, read without a broker.
import type { Reads } from "../../store/driver.js";
import { REPORT_QUEUE, UNFINISHED } from "../../store/operations.js";
import { readCatalogue } from "./catalogue.js";

export interface Backlog {
  /** Absent if no broker has used the store. */
  storeId?: string;
  unfinished: number;
  /** The id of the unfinished message that came last. */
  newest?: string;
}

/** @throws if the store is unavailable */
export async function readBacklog(read: Reads): Promise<Backlog> {
  const counts = (await read.counts()).filter(
    ({ queue, state }) => queue !== REPORT_QUEUE && UNFINISHED.includes(state),
  );
  const queues = [...new Set(counts.map(({ queue }) => queue))];
  const [newest] = queues.length > 0 ? await read.list({ queues, states: UNFINISHED, limit: 1 }) : [];
  return {
    storeId: (await readCatalogue(read))?.instanceId,
    unfinished: counts.reduce((sum, { count }) => sum + count, 0),
    newest: newest?.id,
  };
}

/**
 * Whether a store is the one that had this backlog, or a copy of it. A copy from before the newest message came does
 * not count. @throws if the store is unavailable
 */
export async function holdsBacklog(read: Reads, { storeId, newest }: Partial<Backlog>): Promise<boolean> {
  if (storeId === undefined || (await readCatalogue(read))?.instanceId !== storeId) return false;
  return newest === undefined || (await read.message(newest)) !== undefined;
}
