// `Meta` is all that the engine stores about a message besides its body. This file has the fields that every part uses.
// Each feature declares its own beside its code, with a function that says what becomes of them when an operator
// restarts the message. The names are stored, so they cannot be changed.
import { isOutbound, QUEUE_KINDS } from "../../model/kinds.js";
import { isRecord, type Esb, type Properties, type PropertyValue } from "../../model/message.js";
import { decode } from "../../store/codec.js";
import type { AggregatorFields } from "../aggregator/fields.js";
import type { FailureFields } from "../failure/fields.js";
import type { ReceiveFields } from "../receive/fields.js";
import type { SendFields } from "../send/fields.js";
import type { ScheduleFields } from "../send/schedule/fields.js";
import type { SubscriptionFields } from "../subscriptions/fields.js";
import type { CallerFields } from "./caller.js";
import type { DialogRefFields } from "./dialog-ref.js";
import { newId } from "./ids.js";
import type { Lineage } from "./lineage.js";
import type { Restart } from "./restart.js";

/** What is known of a message's content. A flow sees these in `msg.esb`. */
export interface Content {
  type?: string;
  /** The properties that it had when its port took it in. */
  properties: Properties;
  /** The properties that the port's pipeline added on its last run. */
  promoted?: Properties;
  context?: Record<string, unknown>;
}

export interface Meta
  extends
    Lineage,
    Content,
    CallerFields,
    ReceiveFields,
    SubscriptionFields,
    SendFields,
    ScheduleFields,
    FailureFields,
    DialogRefFields,
    AggregatorFields {
  /** A lane and a lock that were chosen for it, and that its split documents and its copies take too. */
  turn?: { lane: string; lock?: string };
  /** The id of the copy that an operator has made of it. */
  resubmittedAs?: string;
  /** The id of the message that an operator has sent in place of this one, or of a part of it, by acting on a relative. */
  replacedBy?: string;
  /** What was stored cannot be read, and this stands in for it. */
  damaged?: boolean;
}

/** Never throws: a message that the store has damaged must still be able to fail, and to be listed. */
export function decodeMeta(bytes: Uint8Array): Meta {
  try {
    const meta = decode<Meta>(bytes);
    if (typeof meta.hops === "number" && isRecord(meta.properties)) return meta;
  } catch {
    // Bytes that decode to something else are no better.
  }
  return { hops: 1, properties: {}, damaged: true };
}

/** The fields of a message whose way through the ports starts again, so that it is not taken for one in a loop. */
export const FIRST_HOP = { hops: 1, subscribers: undefined, spread: undefined };

/** The fields that give a message this party, or none. The property `Party` always agrees with it. */
export function withParty({ properties }: Content, party: string | undefined): Pick<Meta, "party" | "properties"> {
  const { Party: _former, ...others } = properties;
  return { party, properties: party === undefined ? others : { ...others, Party: party } };
}

export const propertiesOf = (meta: Content): Properties => ({ ...meta.properties, ...meta.promoted });

/** A stored message's `msg.esb`. It shares nothing with the engine's own data. */
export function esbOf({ id, trace }: { id: string; trace: string }, meta: Meta, port: string, attempt: number): Esb {
  const context = meta.context ? structuredClone(meta.context) : {};
  const esb: Esb = { id, trace, port, attempt, properties: propertiesOf(meta), context };
  if (meta.type !== undefined) esb.type = meta.type;
  if (meta.party !== undefined) esb.party = meta.party;
  if (meta.cause) esb.failure = { ...meta.cause };
  if (meta.outcome) esb.outcome = meta.outcome;
  if (meta.dialog) esb.dialog = { ...meta.dialog };
  if (meta.group) {
    const { key, size, missing } = meta.group;
    esb.group = structuredClone({ key, size, missing });
  }
  return esb;
}

export function restartCommonFields(before: Meta, { to, copy }: Restart): Partial<Meta> {
  const fields: Partial<Meta> = copy
    ? { ...FIRST_HOP, resubmittedAs: undefined, replacedBy: undefined, damaged: undefined }
    : { ...FIRST_HOP };
  if (copy ?? to) fields.resubmission = newId();
  if (!to) {
    // The port promotes an edited body afresh. Until then the copy must not be found by the values that were corrected.
    const isStale = copy?.isEdited && before.promoted && before.stage !== "past";
    return { ...fields, properties: { ...before.properties, ...copy?.properties }, ...(isStale && { promoted: {} }) };
  }
  const receives = !isOutbound(to) && !QUEUE_KINDS[to.kind].holdsGroups;
  const properties = {
    ...propertiesOf(before),
    ...copy?.properties,
    ...(receives ? { ReceivePortName: to.name } : {}),
  };
  return { ...fields, properties, promoted: undefined, turn: undefined };
}

/** The part of `msg.esb` that a flow may change and that goes on with the message. */
export function carriedBy(esb: Partial<Esb> | undefined): Content {
  const context = esb?.context;
  return {
    type: typeof esb?.type === "string" ? esb.type : undefined,
    properties: isRecord(esb?.properties) ? { ...esb.properties } : {},
    context: isRecord(context) && Object.keys(context).length > 0 ? context : undefined,
  };
}

const LONGEST_TERM = 100;

/** A value as it is indexed and searched for. A search ignores case, and not every database can hold a NUL in text. */
export const termOf = (text: string): string =>
  text.trim().slice(0, LONGEST_TERM).toLowerCase().toWellFormed().replaceAll("\0", "\uFFFD");

/** These are the same for most of a port's messages, which the operator can list by their port instead. */
const isUnsearched = (name: string): boolean =>
  name === "ReceivePortName" || name === "InboundTransportLocation" || name.startsWith("ErrorReport.");

/** A flow may have put anything among the properties. Of objects, only a valid date can be searched for. */
const isSearchable = (name: string, value: unknown): value is PropertyValue =>
  !isUnsearched(name) && (typeof value !== "object" || (value instanceof Date && !Number.isNaN(value.getTime())));

/** A date is found by its day. */
export const searchTermOf = (value: PropertyValue): string =>
  value instanceof Date ? value.toISOString().slice(0, 10) : termOf(String(value));

/** A message's promoted values, and an error message's former ones, with their names. */
export function searchableValuesOf(meta: Meta): [name: string, value: PropertyValue][] {
  const found: [string, PropertyValue][] = [];
  for (const values of [meta.level && meta.context, meta.properties, meta.promoted]) {
    for (const name in values) {
      const value = values[name];
      if (isSearchable(name, value)) found.push([name, value]);
    }
  }
  return found;
}

/** The words that find a message: its dialog's handle, and its searchable values. */
export function termsOf(meta: Meta): string[] {
  const terms: string[] = meta.dialog ? [termOf(meta.dialog.handle)] : [];
  for (const [, value] of searchableValuesOf(meta)) terms.push(searchTermOf(value));
  return terms;
}
