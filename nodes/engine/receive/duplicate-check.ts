// Checks a stored message's duplicate key at its turn. duplicates.ts has the keys and the rules.
import type { Msg } from "../../model/message.js";
import type { ReceivePortSettings } from "../../settings/receive-port.js";
import type { Operation } from "../../store/operations.js";
import type { Job } from "../port/job.js";
import { requeue } from "../port/requeue.js";
import type { FlowPort } from "../run/flow-port.js";
import { succeed } from "../run/succeed.js";
import { tellCaller } from "./callers.js";
import {
  contentKeyOf,
  dedupeKeyOf,
  noteArrival,
  spansHolder,
  holderOf,
  isBack,
  keyedAlsoAt,
  nameIsTaken,
  overwriteKey,
  replacesHolder,
  sharedKeyOf,
  takeKey,
  takesContent,
  type DocumentReader,
} from "./duplicates.js";
import { keepReply, withKeptReply } from "./replies.js";

type CheckingPort = FlowPort<ReceivePortSettings> & DocumentReader;

/**
 * Takes the message's key. If another message holds it, this one is finished. Gives true if the job has ended.
 * @throws FaultError if only its file name has come before
 */
export async function isDuplicate(port: CheckingPort, job: Job, msg: Msg): Promise<boolean> {
  const { store, clock } = port.broker;
  const key = dedupeKeyOf(port, msg, job.meta);
  if (key === undefined) return false;
  const caller = job.meta.caller && withKeptReply(job.meta.caller, port.settings.dedupeWindow);
  const sharedKey = sharedKeyOf(port, msg, job, key);
  const keyedAt = keyedAlsoAt(port.host.nodeId, job.meta, key);
  const contentKey = contentKeyOf(port, msg, job);
  const milliseconds = port.settings.dedupeWindow * 1000;
  let isNewContent = false;
  let holder: string | undefined;
  let replaced: string | null = null;
  try {
    while (holder === undefined && !job.ended) {
      const hold = { key, milliseconds };
      const operations: Operation[] = [
        { ...takeKey(port, hold, job.id), expect: replaced },
        ...(caller ? keepReply(caller) : []),
      ];
      if (contentKey) operations.push(overwriteKey(port, { ...hold, key: contentKey }, job.id));
      if (sharedKey)
        operations.push(overwriteKey(port, { ...hold, key: sharedKey }, job.id), noteArrival(port, hold, job));
      const refusal = await store.commitWithRetry({ operations });
      holder = refusal === undefined ? job.id : await holderOf(port, key);
      replaced = holder !== undefined && (await replacesHolder(port, job, holder)) ? holder : null;
      if (replaced !== null) holder = undefined;
    }
    if (contentKey && holder !== job.id)
      isNewContent = await takesContent(port, { key: contentKey, milliseconds }, job);
    const isLetIn =
      holder !== job.id &&
      (isBack(port, msg, job.meta, key) ||
        (sharedKey && ((await holderOf(port, sharedKey)) || (await spansHolder(port, job.meta, key)))));
    if (isLetIn && !job.ended) {
      job.change({ dedupeKey: "", keyedAt });
      return false;
    }
  } catch {
    // The store became unavailable, which is no fault of the message's.
    requeue(port, job);
  }
  if (job.ended) return true;
  if (holder === job.id) {
    job.change({ dedupeKey: key, keyedAt, caller });
    return false;
  }
  if (isNewContent) {
    // An operator who resumes it lets it in, also for when the flow brings it back.
    job.change({ dedupeKey: "", keyedAt });
    throw nameIsTaken(holder);
  }
  const history = { at: clock.now(), event: "duplicate", note: holder };
  await succeed(
    port,
    [job],
    [{ ...job.done(), history }, ...(caller ? tellCaller(caller, { duplicateOf: holder }) : [])],
  );
  return true;
}
