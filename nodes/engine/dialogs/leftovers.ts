// Messages that their dialog has no more use for.
import { failureOf, type Failure } from "../../model/failure.js";
import type { Query, StoredMessage } from "../../store/driver.js";
import type { Update } from "../../store/operations.js";
import type { Broker } from "../broker/broker.js";
import { decodeMeta, termOf, type Meta } from "../message/meta.js";
import type { Job } from "../port/job.js";
import type { Port } from "../port/port.js";
import type { Dialogs } from "./dialogs.js";
import { handleOf, type Side } from "./side.js";

const PAGE = 1000;

const UNREAD = "Its side of the dialog ended before it was read.";

export const dialogFailure = (port: string, description: string, detail?: string): Failure =>
  failureOf({ reason: "dialog-error", description, detail }, port, 0);

/**
 * Why a message is suspended that its side, having ended, will never read. A system message is of no more use, and gives
 * nothing, except for an Error by which the far service has turned down what this side sent.
 */
export function unreadFailure(port: string, { dialog, cause }: Meta): Failure | undefined {
  if (!dialog?.system) return dialogFailure(port, UNREAD);
  if (dialog.system !== "Error" || Number(cause?.code) < 1) return undefined;
  const description = `Service "${dialog.farService}" ended the dialog with error ${cause?.code}. ${UNREAD}`;
  return dialogFailure(port, description, cause?.description);
}

/** Suspends a message outside its lane, where it holds back no other. With no failure, terminates it. */
export function setAside(guard: Update, failure: Failure | undefined, at: number): Update {
  if (!failure)
    return { ...guard, state: "terminated", history: { at, event: "terminated", note: "its dialog ended" } };
  const history = { at, event: "suspended", failure };
  return { ...guard, state: "suspended", failure, history, move: { queue: guard.queue, lane: undefined } };
}

export function reportSuspended(port: Port, { id, message, meta }: Job, failure: Failure): void {
  port.totals.failed++;
  port.broker.notices.failed(port, { id, trace: message.trace, meta, body: message.body }, failure, true);
}

/** A search for the handle also finds the messages of other dialogs that have it as the value of a property. */
function belongsTo(handle: string, { lane, meta }: StoredMessage): boolean {
  return lane === handle || decodeMeta(meta).dialog?.handle === handle;
}

async function unfinished({ store }: Broker, side: Side, queues: number[]): Promise<StoredMessage[]> {
  const handle = handleOf(side.id, side.role);
  const search = termOf(handle);
  const query: Query = { queues, search, states: ["queued", "retrying", "suspended"], oldestFirst: true, limit: PAGE };
  const found: StoredMessage[] = [];
  for (;;) {
    const page = await store.read.list({ ...query, after: found.at(-1)?.position });
    found.push(...page);
    if (page.length < PAGE) return found.filter((message) => belongsTo(handle, message));
  }
}

/** Whether some of a service's messages may be a long time in being claimed. */
async function isHeldUp({ broker }: Dialogs, { queue }: Side): Promise<boolean> {
  const port = broker.portOn(queue);
  if (!port || port.problem !== undefined || port.queue?.paused) return true;
  const counts = await broker.store.read.counts();
  return counts.some(
    (each) =>
      each.queue === queue &&
      (each.state === "retrying" || (each.state === "suspended" && each.reason !== "dialog-error")),
  );
}

export interface Sweep {
  updates: Update[];
  committed(): void;
}

/**
 * What a side that is ending leaves behind. A service sets aside whatever it claims for such a side, so the search,
 * which is costly, is made only where that would not be soon.
 */
export async function sweep(dialogs: Dialogs, side: Side, cleanup: boolean): Promise<Sweep> {
  const { broker, transmitter } = dialogs;
  const queues = cleanup ? [side.queue, transmitter.queueId] : [side.queue];
  const found = cleanup || (await isHeldUp(dialogs, side)) ? await unfinished(broker, side, queues) : [];
  const suspended: [StoredMessage, Meta, Failure][] = [];
  const updates = found.flatMap((message) => {
    const { id, queue, state } = message;
    if (!cleanup && state === "suspended") return [];
    const meta = decodeMeta(message.meta);
    if (!cleanup && meta.yielded) return [];
    const failure = cleanup ? undefined : unreadFailure(side.service, meta);
    if (failure) suspended.push([message, meta, failure]);
    const guard: Update = { op: "update", id, queue, states: [state], state, optional: true };
    return setAside(guard, failure, broker.clock.now());
  });
  const committed = (): void => {
    const port = broker.portOn(side.queue);
    if (!port) return;
    for (const [{ id, trace }, meta, failure] of suspended) {
      broker.notices.failed(port, { id, trace, meta, body: new Uint8Array(0) }, failure, true);
    }
  };
  return { updates, committed };
}
