import { faultBeforeRunning } from "../failure/unfit.js";
import { Job } from "../job.js";
import { awaitsReply } from "../two-way.js";
import type { SendPort } from "./send-port.js";

/** How often an ordered port looks whether its batch has filled, while it waits for that. */
const BATCH_CHECK_MS = 100;

/** The rest of an ordered port's batch: the messages behind the head, as many as it had before if it is a retry. */
export async function followersOf(port: SendPort, head: Job): Promise<Job[]> {
  const { store, clock } = port.broker;
  const { batchSize, batchWait } = port.settings;
  const goesAlone = (job: Job): boolean => batchSize > 1 && awaitsReply(job);
  if (goesAlone(head)) return [];
  const demand = {
    queue: head.queue,
    limit: Math.min(head.meta.batch?.size ?? Infinity, port.mostAtOnce) - 1,
    bytes: port.mostBytesAtOnce,
  };
  const due = head.meta.batch || batchSize === 1 ? 0 : head.message.createdAt + batchWait * 1000;
  for (;;) {
    const waiting = await store.read.followers(demand, head.message.lane ?? "").catch(() => []);
    const jobs = waiting.map((message) => new Job(head.queue, message, true));
    const barred = jobs.findIndex(
      (job) => port.refusalOf(job.meta) ?? faultBeforeRunning(job, clock) ?? goesAlone(job),
    );
    if (barred >= 0 || jobs.length >= demand.limit || clock.now() >= due || head.over) {
      if (barred >= 0) jobs.length = barred;
      port.gate.spend(jobs.length);
      return jobs;
    }
    await new Promise<void>((resolve) => clock.after(Math.min(BATCH_CHECK_MS, due - clock.now()), resolve));
  }
}
