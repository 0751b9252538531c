// A worker thread's entry. It works on one document at a time, and only as fast as the results are asked for.
import { parentPort } from "node:worker_threads";
import { FaultError, messageOf } from "../../model/failure.js";
import { SettingError } from "../../settings/fields.js";
import { openJob, type JobResult, type Job, type Request } from "./job.js";
import { piecesOf } from "./pieces.js";

const jobs = new Map<number, Promise<Job<unknown, unknown>>>();
let current: AsyncGenerator<JobResult, JobResult>;

async function* answers({ id, name, spec, input }: Request & { do: "start" }): AsyncGenerator<JobResult, JobResult> {
  try {
    const job = jobs.get(id) ?? openJob(name, spec);
    jobs.set(id, job);
    for await (const value of (await job).run(input)) {
      for (const piece of piecesOf(value)) yield { piece };
    }
    return { done: true };
  } catch (error) {
    if (error instanceof FaultError) return { fault: error.fault };
    if (error instanceof SettingError) return { setting: error.setting, problem: error.problem };
    return { error: messageOf(error) };
  }
}

async function forget(id: number): Promise<void> {
  const opening = jobs.get(id);
  jobs.delete(id);
  (await opening?.catch(() => undefined))?.close?.();
}

parentPort?.on("message", async (request: Request) => {
  if (request.do === "forget") return forget(request.id);
  if (request.do === "start") current = answers(request);
  parentPort?.postMessage((await current.next()).value);
});
