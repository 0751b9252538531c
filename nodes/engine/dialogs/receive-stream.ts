// Stores what a send port with the `service` transport has sent.
import type { DialogError } from "../../model/dialog.js";
import type { Msg } from "../../model/message.js";
import { decode, encode } from "../../store/codec.js";
import { conflictIn, type Insert, type Operation } from "../../store/operations.js";
import { decodeMeta, termsOf } from "../message/meta.js";
import { insertOf, type NewMessage } from "../message/new-message.js";
import { arrivalOf, contractError } from "./arrivals.js";
import { DEFAULT } from "./contracts.js";
import type { Envelope, Stored } from "./protocol.js";
import type { Service } from "./service.js";

/** For each lane of a far send port: the ids in its last window, which are all that it can be in doubt about. */
const SPACE = "streams";
/** A sender may be away for longer than history is kept. */
const LEAST_MEMORY_MS = 90 * 86_400_000;

/** It has the id of its first message, and a search for that of any other finds it. */
function asBatch(queue: number, [first, ...rest]: [NewMessage, ...NewMessage[]]): Insert {
  const msg = decode<Msg>(first.body);
  const payload = [msg.payload, ...rest.map(({ body }) => decode<Msg>(body).payload)];
  const meta = { ...first.meta, type: undefined };
  const batch = insertOf(queue, { ...first, meta, body: encode({ ...msg, payload }) });
  return { ...batch, terms: [...batch.terms, ...rest.map(({ id }) => id)] };
}

async function isStored({ broker: { store }, queueId }: Service, id: string, inBatch = false): Promise<boolean> {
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

/** @throws if the store is away */
export async function receiveStream(service: Service, envelope: Envelope): Promise<Pick<Stored, "count" | "error">> {
  if (!service.settings.contracts.includes(DEFAULT)) return { count: 0, error: contractError(service, DEFAULT) };
  const { store, clock, settings } = service.broker;
  const key = `${service.queueId} ${envelope.id}`;
  const arrivals: NewMessage[] = [];
  let error: DialogError | undefined;
  for (const parcel of envelope.parcels) {
    const arrival = await arrivalOf(service, parcel, DEFAULT);
    if ("code" in arrival) {
      error = arrival;
      break;
    }
    arrival.meta.turn = { lane: envelope.id };
    arrivals.push(arrival);
  }
  if (error && envelope.batch) return { count: 0, error };

  const value = arrivals.map(({ id }) => id).join(" ");
  const older = new Set<string>();
  for (;;) {
    const last = await store.read.record(SPACE, key, clock.now());
    const known = new Set(last?.split(" "));
    const fresh = arrivals.filter(({ id }) => !known.has(id) && !older.has(id));
    if (fresh.length === 0) break;
    const expires = clock.now() + Math.max(Math.ceil(settings.retention * 1000), LEAST_MEMORY_MS);
    const inserts = envelope.batch
      ? [asBatch(service.queueId, fresh as [NewMessage])]
      : fresh.map((entry) => insertOf(service.queueId, entry));
    const operations: Operation[] = [
      { op: "put", space: SPACE, key, value, expires, expect: last ?? null },
      ...inserts,
    ];
    const guard = conflictIn(await store.commit({ operations, incoming: true }));
    if (guard === undefined) break;
    if (guard === 0) continue;
    // It is from before the last window: a request that was overtaken, or a message that an operator has resumed.
    const stored = await Promise.all(fresh.map(({ id }) => isStored(service, id, envelope.batch)));
    if (!stored.includes(true)) throw new Error("its id is taken");
    for (const [at, { id }] of fresh.entries()) if (stored[at]) older.add(id);
  }
  return { count: arrivals.length, error };
}
