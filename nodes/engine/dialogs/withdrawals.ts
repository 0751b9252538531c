// An operator may take a message out of the transmission queue that the far side has stored, with its acknowledgement
// lost. The far side has then used a number which this side has not counted, just as after a restore from a backup.
// A record of each withdrawal tells the two apart.
import type { StoredMessage } from "../../store/driver.js";
import type { Operation, Put } from "../../store/operations.js";
import type { Broker } from "../broker/broker.js";
import { decodeMeta } from "../message/meta.js";
import { insertOf } from "../message/new-message.js";
import type { OperatorRules } from "../operator/operator.js";
import type { Job } from "../port/job.js";
import type { StoreAccess } from "../port/target.js";

const SPACE = "withdrawals";
/** The record is under the id of a copy, which has taken the place of the withdrawn message at the head of its lane. */
const REPLACED = "replaced";
/** A link may be down for longer than history is kept. */
const MEMORY_MS = 90 * 86_400_000;

function recordOf({ clock }: StoreAccess, handle: string, id: string, value: string): Put {
  return { op: "put", space: SPACE, key: `${handle} ${id}`, value, expires: clock.now() + MEMORY_MS };
}

/** What to write besides an operator's `operations` on a message. */
function withdrawalOf(broker: StoreAccess, message: StoredMessage, operations: Operation[]): Put[] {
  const { id, lane, state } = message;
  if (lane === undefined || state === "terminated") return [];
  if (!operations.some((each) => each.op === "update" && (each.state === "terminated" || each.move))) return [];
  const copy = operations.filter((each) => each.op === "insert").find((each) => each.lane === lane && each.priority);
  return [recordOf(broker, lane, copy?.id ?? id, copy ? REPLACED : "")];
}

export const transmissionRules: OperatorRules = {
  // Without the message that stands for its end, a dialog would stay open for ever.
  isProtected: ({ meta }) => decodeMeta(meta).ending !== undefined,
  alsoWrite: withdrawalOf,
};

/** How a side gets back in step: by what it writes, and by passing over some numbers. */
export interface Remedy {
  writes: Operation[];
  skipped: number;
}

/**
 * For a message whose number the far side has under another id. Gives nothing if no withdrawal explains that.
 * @throws if the store is away
 */
export async function remedyFor(broker: Broker, handle: string, refused: Job): Promise<Remedy | undefined> {
  const { store, clock } = broker;
  const { id, queue, follower, meta, message } = refused;
  if (!follower && (await store.read.record(SPACE, `${handle} ${id}`, clock.now())) === REPLACED) {
    // Those behind the copy may have their numbers already, so it goes to the back.
    const parent = (await store.read.message(id))?.parent;
    const last = insertOf(queue, { id, trace: message.trace, parent, meta, body: message.body, lane: handle });
    return { writes: [refused.done(), { op: "delete", id }, last, recordOf(broker, handle, id, "")], skipped: 0 };
  }
  const [first] = await store.read.records(SPACE, `${handle} `, 1, clock.now());
  if (!first?.key.startsWith(`${handle} `)) return undefined;
  const usedUp: Put = { op: "put", space: SPACE, key: first.key, value: null };
  return { writes: follower ? [usedUp] : [refused.update("queued"), usedUp], skipped: 1 };
}
