import { FaultError } from "../../model/failure.js";
import { isRecord, type Msg } from "../../model/message.js";
import type { ReceivePortSettings } from "../../settings/receive-port.js";
import type { Operation, Put } from "../../store/operations.js";
import { payloadDigestOf } from "../message/body.js";
import { derivedId, keyOf } from "../message/ids.js";
import { isBlank } from "../message/keys.js";
import { SEVERAL_KEYS } from "../message/lineage.js";
import { decodeMeta, type Meta } from "../message/meta.js";
import type { Job } from "../port/job.js";
import type { StoreAccess } from "../port/target.js";

/** The record by which a message holds a key. Its value is the message's id. */
export interface KeyHold {
  key: string;
  /** How long it is held, if not for good. */
  milliseconds?: number;
}

/** The receive port whose messages hold the keys. Each port has keys of its own. */
interface KeyOwner {
  readonly broker: StoreAccess;
  readonly queueId: number;
}

const spaceOf = (port: Pick<KeyOwner, "queueId">): string => `keys ${port.queueId}`;

/** The receive port whose `dedupeKey` says where a message has its key. */
interface KeyReader {
  readonly settings: Pick<ReceivePortSettings, "dedupeKey" | "promote">;
  readonly host: { nodeId: string; property(msg: Msg, path: string): unknown };
}

/** Such a port, once it has read the message. */
export interface DocumentReader extends KeyReader {
  isFromDocument(property: string, msg: Msg): boolean;
}

/** Where a message stands in the sequences that nodes such as split have made, innermost first. */
const placesIn = (parts: unknown): unknown[] => (isRecord(parts) ? [parts.index, ...placesIn(parts.parts)] : []);

/** The messages of a sequence all have the request or the file that it was made of, so their places are part of such a key. */
export const keyGoesByPlace = (dedupeKey: string): boolean => /^(req|filename)\b/.test(dedupeKey);

const HEADER_QUERY = /^(?:msg\.)?(req\.headers\.(?:\w+|`[^`]*`|"[^"]*"|'[^']*'))$/;

/** The `msg` path that the key comes of. A JSONata promotion has one if it only names a header, which no field hides. */
function pathOfKey({ dedupeKey, promote }: KeyReader["settings"], { payload }: Msg): string {
  const promotion = promote.find(({ name }) => dedupeKey === `esb.properties.${name}`);
  if (promotion?.kind === "msg") return promotion.expression;
  if (promotion?.kind !== "jsonata" || (isRecord(payload) && "req" in payload)) return dedupeKey;
  return HEADER_QUERY.exec(promotion.expression)?.[1] ?? dedupeKey;
}

/**
 * The messages of one request or file have all but their content in common, so their numbers are part of any other key.
 * A repeat then brings in those that were refused at first. Past the first port, only the request is known to be common.
 */
function numberInKey(settings: KeyReader["settings"], msg: Msg, { ordinal, cameAs }: Meta): number | undefined {
  if (!ordinal && !cameAs) return undefined;
  const path = pathOfKey(settings, msg);
  if (/^(payload|esb)\b/.test(path)) return undefined;
  return ordinal ?? (/^(req|fields)\b/.test(path) ? cameAs : undefined);
}

/** A message's key. Each party has keys of its own, and an empty value gives none. */
export function dedupeKeyOf({ settings, host }: KeyReader, msg: Msg, meta: Meta): string | undefined {
  const value = host.property(msg, settings.dedupeKey);
  if (isBlank(value)) return undefined;
  const places = keyGoesByPlace(settings.dedupeKey) ? placesIn(msg.parts) : [];
  // A batch of several of a sequence's messages has no place, and nothing else tells it from the next batch.
  if (places.includes(undefined)) return undefined;
  const key = `${places.some(Boolean) ? `${keyOf(places)} ` : ""}${keyOf(meta.party)} ${keyOf(value)}`;
  const number = numberInKey(settings, msg, meta);
  return number ? `${number} ${key}` : key;
}

/**
 * A file's name says little of its content: a partner may use it again, and rows that a flow has cut from the file all have
 * it. So a message is dropped by such a key only if its content has come before, and is otherwise kept for an operator.
 */
export const isFileName = (settings: KeyReader["settings"], msg: Msg): boolean =>
  ["filename", "esb.properties.SourceFileName"].includes(pathOfKey(settings, msg));

/** The key under which a port notes that this content has come with the message's file name. */
export function contentKeyOf({ settings, host }: KeyReader, msg: Msg, job: Job): string | undefined {
  if (!isFileName(settings, msg)) return undefined;
  return `content ${payloadDigestOf(job.body())} ${keyOf([job.meta.party, host.property(msg, settings.dedupeKey)])}`;
}

/**
 * Whether the content is no sender's repeat. A message that has been given up no longer holds its content key, and those
 * that came in together may be equal.
 * @throws if the store is unavailable
 */
export async function takesContent(port: KeyOwner, hold: KeyHold, { id, meta, message }: Job): Promise<boolean> {
  const { store } = port.broker;
  if ((await store.commitWithRetry({ operations: [takeKey(port, hold, id)] })) === undefined) return true;
  const holder = (await holderOf(port, hold.key)) ?? id;
  if (holder === id) return true;
  const held = await store.read.message(holder);
  if (!held) return false;
  if (held.state !== "terminated" && held.state !== "failed")
    return (decodeMeta(held.meta).cameWith ?? held.trace) === (meta.cameWith ?? message.trace);
  await store.commitWithRetry({ operations: [{ ...takeKey(port, hold, id), expect: holder }] });
  return true;
}

export const nameIsTaken = (holder: string | undefined): FaultError =>
  new FaultError({
    reason: "invalid",
    description: "A file of this name has come before, but with other content. Resume this one to let it in.",
    detail: `The name is the port's duplicate key, and message ${holder} holds it.`,
    final: true,
    setAside: true,
  });

/** Whether the port has read the key from the document itself, and not from its envelope or from the rest of `msg`. */
function isDocumentsOwn(port: DocumentReader, msg: Msg, { promoted = {} }: Meta): boolean {
  const properties = Object.fromEntries(Object.entries(promoted).filter(([name]) => port.isFromDocument(name, msg)));
  return !isBlank(port.host.property({ payload: msg.payload, esb: { properties } }, port.settings.dedupeKey));
}

const cameInOf = ({ meta, message }: Job): string | undefined =>
  meta.cameWith ?? (message.id === message.trace ? undefined : message.trace);

/**
 * The documents of one interchange, the files of one upload, the messages that a flow has made of one, or the groups
 * that these are gathered in, may all have their key from what brought them, as with a file's name. The first to take
 * the key then also takes the one that this gives, by which the others know that it is theirs.
 */
export function sharedKeyOf(port: DocumentReader, msg: Msg, job: Job, key: string): string | undefined {
  const cameIn = cameInOf(job);
  return cameIn === undefined || isDocumentsOwn(port, msg, job.meta) ? undefined : `shared ${cameIn} ${key}`;
}

/** The write that notes what brought the message that takes a shared key. */
export const noteArrival = (port: KeyOwner, hold: KeyHold, job: Job): Put =>
  overwriteKey(port, { ...hold, key: `came ${hold.key}` }, cameInOf(job) ?? job.id);

/**
 * Whether a group or a batch may have a member that came in with the holder of its key.
 * @throws if the store is unavailable
 */
export async function spansHolder(port: KeyOwner, { cameWith, cameWithLast }: Meta, key: string): Promise<boolean> {
  if (cameWith === undefined || cameWithLast === undefined) return false;
  const cameIn = await holderOf(port, `came ${key}`);
  return cameIn !== undefined && cameWith <= cameIn && cameIn <= cameWithLast;
}

/**
 * Whether the job's message came of an operator's copy or move, and the `holder` of its key came of what that replaces.
 * @throws if the store is unavailable
 */
export async function replacesHolder(port: KeyOwner, { meta, message }: Job, holder: string): Promise<boolean> {
  if (meta.resubmission === undefined || holder === message.id) return false;
  const held = await port.broker.store.read.message(holder);
  // A pruned holder may be its original at a later port. At the first, that has given up the key, and its sender has used it.
  if (!held) return meta.hops > 1;
  const isRelated = held.trace === message.trace || meta.isRegrouped === true;
  return isRelated && decodeMeta(held.meta).resubmission !== meta.resubmission;
}

/** The `keyedAt` of a message that the port of this node lets in under this key. */
export const keyedAlsoAt = (nodeId: string, { keyedAt }: Meta, key: string): Meta["keyedAt"] => ({
  ...keyedAt,
  [nodeId]: derivedId(key),
});

/** The `keyedAt` of a message that gives up its key at the port of this node. */
export function keyedElsewhere(nodeId: string, { keyedAt = {} }: Meta): Meta["keyedAt"] {
  const { [nodeId]: _own, ...others } = keyedAt;
  return others;
}

/**
 * Whether the port has let the message in before, so that a flow has brought it back, by whatever way, and no sender has
 * repeated it. Only a key of the document's own that has changed shows it to be another document, which is checked.
 */
export function isBack(port: DocumentReader, msg: Msg, meta: Meta, key: string): boolean {
  const former = meta.keyedAt?.[port.host.nodeId];
  if (former === undefined) return false;
  return former === SEVERAL_KEYS || former === derivedId(key) || !isDocumentsOwn(port, msg, meta);
}

/** The write that gives the key to message `id`. It conflicts if another message holds the key. */
export function takeKey(port: KeyOwner, { key, milliseconds }: KeyHold, id: string): Put {
  const expires = milliseconds === undefined ? undefined : port.broker.clock.now() + Math.ceil(milliseconds);
  return { op: "put", space: spaceOf(port), key, value: id, expires, expect: null };
}

/** The same, whoever holds the key. */
export const overwriteKey = (port: KeyOwner, hold: KeyHold, id: string): Put => ({
  ...takeKey(port, hold, id),
  expect: undefined,
});

/** The write that gives up a stored message's key, if it still holds one, so that what is sent in its place gets in. */
export function freeKeyOf({ id, queue }: { id: string; queue: number }, { dedupeKey: key }: Meta): Operation[] {
  return key ? [{ op: "put", space: spaceOf({ queueId: queue }), key, value: null, expect: id, optional: true }] : [];
}

/** The write that removes the key, whoever holds it. */
export const dropKey = (port: KeyOwner, key: string): Operation => ({
  op: "put",
  space: spaceOf(port),
  key,
  value: null,
});

/** The id of the message that holds the key. @throws if the store is unavailable */
export function holderOf(port: KeyOwner, key: string): Promise<string | undefined> {
  return port.broker.store.read.record(spaceOf(port), key, port.broker.clock.now());
}

/** Lets a key run out after `milliseconds`. */
export function expireKey(port: KeyOwner, key: string, holder: string, milliseconds: number): Put {
  return { ...takeKey(port, { key, milliseconds }, holder), expect: holder };
}
