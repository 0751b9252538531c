// A worker thread's entry. It works on one document at a time, and only as fast as the results are asked for.
import { parentPort } from "node:worker_threads";
import { FaultError, messageOf } from "../../model/failure.js";
import { SettingError } from "../../settings/fields.js";
import { openTask, type WorkerReply, type Task, type WorkerRequest } from "./task.js";
import { fragmentsOf } from "./fragments.js";

const tasks = new Map<number, Promise<Task<unknown, unknown>>>();
let current: AsyncGenerator<WorkerReply, WorkerReply>;

async function* replies({
  id,
  file,
  spec,
  input,
}: WorkerRequest & { do: "start" }): AsyncGenerator<WorkerReply, WorkerReply> {
  try {
    const task = tasks.get(id) ?? openTask(file, spec);
    tasks.set(id, task);
    for await (const value of (await task).run(input)) {
      for (const fragment of fragmentsOf(value)) yield { fragment };
    }
    return { done: true };
  } catch (error) {
    if (error instanceof FaultError) return { fault: error.fault };
    if (error instanceof SettingError) return { setting: error.setting, problem: error.problem };
    return { error: messageOf(error) };
  }
}

async function close(id: number): Promise<void> {
  const opening = tasks.get(id);
  tasks.delete(id);
  (await opening?.catch(() => undefined))?.close?.();
}

parentPort?.on("message", async (request: WorkerRequest) => {
  if (request.do === "close") return close(request.id);
  if (request.do === "start") current = replies(request);
  parentPort?.postMessage((await current.next()).value);
});
