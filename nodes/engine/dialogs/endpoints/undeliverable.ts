// What becomes of messages that cannot be delivered because their endpoint has ended. They are suspended outside their
// lane, where they hold back no other, or terminated if nobody can have a use for them.
import { failureOf, type Fault } from "../../../model/failure.js";
import type { Query, StoredMessage } from "../../../store/driver.js";
import { UNFINISHED, type State, type Update } from "../../../store/operations.js";
import type { Store } from "../../../store/store.js";
import type { Notices, NoticeSource } from "../../failure/notices.js";
import { decodeMeta, termOf, type Meta } from "../../message/meta.js";
import type { Job } from "../../port/job.js";
import type { JobOwner } from "../../port/requeue.js";
import type { TargetPort } from "../../port/target.js";
import type { DialogMeta } from "../fields.js";
import { handleOf, type Endpoint } from "./endpoint.js";

const PAGE = 1000;
const UNCLAIMED: State[] = ["queued", "retrying", "suspended"];
const UNREAD = "Its side of the dialog ended before it was read.";

export function undeliverable(description: string, detail?: string): Fault {
  return { reason: "dialog-error", description, detail, final: true, setAside: true };
}

/**
 * Why a message is suspended that its service will never read. Gives nothing for a system message, which is of no more
 * use, except for an Error by which the far service has turned down what this side sent.
 */
export function unreadFault({ dialog, cause }: Meta): Fault | undefined {
  if (!dialog?.system) return undeliverable(UNREAD);
  if (dialog.system !== "Error" || Number(cause?.code) < 1) return undefined;
  const description = `Service "${dialog.farService}" ended the dialog with error ${cause?.code}. ${UNREAD}`;
  return undeliverable(description, cause?.description);
}

function terminated(guard: Update, at: number): Update {
  return { ...guard, state: "terminated", history: { at, event: "terminated", note: "its dialog ended" } };
}

/** Ends jobs by terminating their messages. */
export function terminate(port: JobOwner, jobs: Job[]): void {
  const { store, clock } = port.broker;
  const operations = jobs.map((job) => terminated(job.update("queued"), clock.now()));
  for (const job of jobs) port.dispatcher.release(job, false);
  void store.commitWithRetry({ operations });
}

export interface SweepContext {
  store: Store;
  notices: Pick<Notices, "failed">;
  /** The deployed port that works on a queue. */
  portOn(queue: number): (NoticeSource & Pick<TargetPort, "problem" | "queue">) | undefined;
  transmissionQueueId(): number;
}

/** The changes to an endpoint's waiting messages that are written with its end. */
export interface Sweep {
  updates: Update[];
  committed?(): void;
}

async function messagesOf(
  store: Store,
  endpoint: Endpoint,
  queues: number[],
  states: State[],
): Promise<StoredMessage[]> {
  const handle = handleOf(endpoint.id, endpoint.role);
  const query: Query = { queues, search: termOf(handle), states, oldestFirst: true, limit: PAGE };
  const found: StoredMessage[] = [];
  for (;;) {
    const page = await store.read.list({ ...query, after: found.at(-1)?.position });
    found.push(...page);
    if (page.length < PAGE) break;
  }
  // The search also finds the messages of other dialogs that have the handle as the value of a property.
  return found.filter(({ lane, meta }) => lane === handle || decodeMeta(meta).dialog?.handle === handle);
}

/** A cleanup terminates all of an endpoint's messages, those that it has yet to read and those that it has yet to send. */
export async function sweepForCleanup(context: SweepContext, endpoint: Endpoint): Promise<Sweep> {
  const { store } = context;
  // One that is active now may have been suspended by the time that the cleanup is written.
  const found = await messagesOf(store, endpoint, [endpoint.queue, context.transmissionQueueId()], UNFINISHED);
  const guard = { op: "update", states: UNCLAIMED, state: "queued", optional: true } as const;
  return { updates: found.map(({ id, queue }) => terminated({ ...guard, id, queue }, store.clock.now())) };
}

/** Whether some of a service's messages may be a long time in being claimed. */
async function isHeldUp({ store, portOn }: SweepContext, queue: number): Promise<boolean> {
  const port = portOn(queue);
  if (!port || port.problem !== undefined || port.queue?.paused) return true;
  const counts = await store.read.counts();
  return counts.some(
    (each) =>
      each.queue === queue &&
      (each.state === "retrying" || (each.state === "suspended" && each.reason !== "dialog-error")),
  );
}

/**
 * An end suspends what its service has not read. The service does that itself with each message that it claims for an
 * endpoint that has ended, so this search, which is costly, is made only where that would not be soon.
 */
export async function sweepForEnd(context: SweepContext, endpoint: Endpoint): Promise<Sweep> {
  const { store, notices, portOn } = context;
  const { queue, service } = endpoint;
  if (!(await isHeldUp(context, queue))) return { updates: [] };
  const updates: Update[] = [];
  const reports: ((port: NoticeSource) => void)[] = [];
  for (const message of await messagesOf(store, endpoint, [queue], ["queued", "retrying"])) {
    const { id, trace, state } = message;
    const meta: DialogMeta = decodeMeta(message.meta);
    if (meta.yielded) continue;
    const guard: Update = { op: "update", id, queue, states: [state], state, optional: true };
    const at = store.clock.now();
    const fault = unreadFault(meta);
    if (!fault) {
      updates.push(terminated(guard, at));
      continue;
    }
    const failure = failureOf(fault, service, 0);
    const history = { at, event: "suspended", failure };
    updates.push({ ...guard, state: "suspended", failure, history, move: { queue, lane: undefined } });
    reports.push((port) => notices.failed(port, { id, trace, meta, body: new Uint8Array(0) }, failure, true));
  }
  const committed = (): void => {
    const port = portOn(queue);
    if (port) for (const report of reports) report(port);
  };
  return { updates, committed };
}
