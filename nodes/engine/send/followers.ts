import { faultBeforeRunning } from "../failure/precheck.js";
import type { PortMemory } from "../memory/port-memory.js";
import { Job } from "../port/job.js";
import type { StoreAccess } from "../port/target.js";

export interface FollowerReader {
  readonly broker: StoreAccess;
  readonly memory: Pick<PortMemory, "readFollowers">;
  readonly dispatcher: { readonly size: number };
}

export interface Followers {
  jobs: Job[];
  /** The message after these cannot go with the head, so it is no use waiting for more. */
  isBarred: boolean;
}

/**
 * Reads the messages behind a lane's head that can go out with it, as many as there is memory for. They end before the
 * first that must fail without being sent, or that `mayJoin` turns down.
 */
export async function readFollowers(
  { broker: { store, clock }, memory, dispatcher }: FollowerReader,
  { queue, message: { lane = "" } }: Job,
  { limit, bytes, skip = 0 }: { limit: number; bytes: number; skip?: number },
  mayJoin?: (job: Job) => boolean,
): Promise<Followers> {
  const messages = await memory
    .readFollowers(dispatcher.size, (room) => store.read.followers({ queue, limit, bytes, room }, lane, skip))
    // The store reports a read that fails, and the head can still go alone.
    .catch(() => []);
  const jobs = messages.map((message) => new Job(queue, message, true));
  const barred = jobs.findIndex((job) => faultBeforeRunning(job, clock) !== undefined || mayJoin?.(job) === false);
  return { jobs: barred < 0 ? jobs : jobs.slice(0, barred), isBarred: barred >= 0 };
}
