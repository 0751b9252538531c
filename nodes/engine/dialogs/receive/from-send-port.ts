// Stores what a send port with the `service` transport has sent. Its messages have no sequence numbers, so a repeat is
// known by its id.
import type { DialogError } from "../../../model/dialog.js";
import { withoutContent } from "../../../model/labels.js";
import { contextWithoutType, propertyFollowsType } from "../../../model/message-type.js";
import type { Msg } from "../../../model/message.js";
import { decode, encode } from "../../../store/codec.js";
import { conflictIn, type Insert, type Operation } from "../../../store/operations.js";
import type { Store } from "../../../store/store.js";
import { inCommon } from "../../message/common.js";
import { joinLineages, lineageOfMember } from "../../message/lineage.js";
import { decodeMeta, termsOf } from "../../message/meta.js";
import { insertOf, type NewMessage } from "../../message/new-message.js";
import { DEFAULT } from "../contracts.js";
import type { Envelope } from "../network/protocol.js";
import {
  contractError,
  incomingMessageOf,
  type ReceiveContext,
  type Received,
  type TargetService,
} from "./incoming-message.js";

/** For each lane of a far send port: the ids in its last window, which are all that it can be in doubt about. */
const SPACE = "streams";
/** That record is kept at least this long, since a sender may be away for longer than history is kept. */
const LEAST_MEMORY_MS = 90 * 86_400_000;

type Batch = [NewMessage, ...NewMessage[]];

/** A batch goes one way, so it ends where the party or the address changes. */
function batchesOf(service: TargetService, messages: NewMessage[]): Batch[] {
  const batches: Batch[] = [];
  let last: string | undefined;
  for (const message of messages) {
    const key = service.batchKeyOf(message);
    if (key === last) batches.at(-1)?.push(message);
    else batches.push([message]);
    last = key;
  }
  return batches;
}

/** A batch has the id of its first message, and a search for that of any other finds it. */
function asBatch(queue: number, members: Batch): Insert {
  const [first, ...rest] = members;
  const bodies = members.map(({ body }) => decode<Msg>(body));
  const msg = { ...bodies.map(withoutContent).reduce(inCommon), payload: bodies.map(({ payload }) => payload) };
  const content = members.map(({ meta: { properties, context } }) => ({ properties, context })).reduce(inCommon);
  const lineage = members.map((member) => lineageOfMember(member, member.meta)).reduce(joinLineages);
  const followed = members.every(({ meta }) => propertyFollowsType(meta));
  const context = contextWithoutType(content, followed);
  const meta = { ...first.meta, ...lineage, type: undefined, properties: content.properties, context };
  const batch = insertOf(queue, { ...first, meta, body: encode(msg) });
  return { ...batch, terms: [...batch.terms, ...rest.map(({ id }) => id)] };
}

async function isStored(store: Store, queueId: number, id: string, inBatch = false): Promise<boolean> {
  if (await store.read.message(id)) return true;
  if (!inBatch) return false;
  for (let after: number | undefined; ;) {
    const [found] = await store.read.list({ queues: [queueId], search: id, limit: 1, after });
    if (!found) return false;
    // The search also finds a message that merely has the id as the value of a property.
    if (!termsOf(decodeMeta(found.meta)).includes(id)) return true;
    after = found.position;
  }
}

/** @throws if the store is unavailable */
export async function receiveFromSendPort(
  context: ReceiveContext,
  service: TargetService,
  envelope: Envelope,
): Promise<Received> {
  if (!service.accepts(DEFAULT)) return { count: 0, error: contractError(service, DEFAULT) };
  const { store, retentionMs } = context;
  const { clock } = store;
  const key = `${service.queueId} ${envelope.id}`;
  const messages: NewMessage[] = [];
  let error: DialogError | undefined;
  for (const parcel of envelope.parcels) {
    const message = await incomingMessageOf(context, service, parcel, DEFAULT);
    if ("code" in message) {
      error = message;
      break;
    }
    message.meta.turn = { lane: envelope.id };
    messages.push(message);
  }
  if (error && envelope.batch) return { count: 0, error };

  const value = messages.map(({ id }) => id).join(" ");
  const older = new Set<string>();
  for (;;) {
    const last = await store.read.record(SPACE, key, clock.now());
    const known = new Set(last?.split(" "));
    const fresh = messages.filter(({ id }) => !known.has(id) && !older.has(id));
    if (fresh.length === 0) break;
    const expires = clock.now() + Math.max(retentionMs, LEAST_MEMORY_MS);
    const inserts = envelope.batch
      ? batchesOf(service, fresh).map((batch) => asBatch(service.queueId, batch))
      : fresh.map((message) => insertOf(service.queueId, message));
    const operations: Operation[] = [
      { op: "put", space: SPACE, key, value, expires, expect: last ?? null },
      ...inserts,
    ];
    const limit = service.backlog?.refusesAt;
    const guard = conflictIn(await store.commit({ operations, incoming: true, limits: limit && [limit] }));
    if (guard === undefined) break;
    // Another request for the same lane came first.
    if (guard === 0) continue;
    // A message is from before the last window: its request was overtaken, or an operator has resumed it.
    const stored = await Promise.all(fresh.map(({ id }) => isStored(store, service.queueId, id, envelope.batch)));
    if (!stored.includes(true)) throw new Error("its id is taken");
    for (const [at, { id }] of fresh.entries()) if (stored[at]) older.add(id);
  }
  return { count: messages.length, error };
}
