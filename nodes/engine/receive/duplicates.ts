import type { Operation, Put } from "../../store/operations.js";
import { keyOf } from "../message/ids.js";
import type { Port } from "../port/port.js";

/** The record by which a message holds a key. Its value is the message's id. */
export interface KeyHold {
  key: string;
  /** How long it is held, if not for good. */
  milliseconds?: number;
}

const spaceOf = (port: Port): string => `keys ${port.queueId}`;

/** Keys of different parties never meet. A message without the key has none. */
export function dedupeKeyOf(value: unknown, party: string | undefined): string | undefined {
  return value === undefined || value === null || value === "" ? undefined : `${keyOf(party)} ${keyOf(value)}`;
}

export function takeKey(port: Port, { key, milliseconds }: KeyHold, id: string): Put {
  const expires = milliseconds === undefined ? undefined : port.broker.clock.now() + Math.ceil(milliseconds);
  return { op: "put", space: spaceOf(port), key, value: id, expires, expect: null };
}

export function freeKey(port: Port, key: string, id: string): Operation {
  return { op: "put", space: spaceOf(port), key, value: null, expect: id, optional: true };
}

export function holderOf(port: Port, key: string): Promise<string | undefined> {
  return port.broker.store.read.record(spaceOf(port), key, port.broker.clock.now());
}

/** Lets a key run out after `milliseconds`. */
export function expireKey(port: Port, key: string, holder: string, milliseconds: number): Put {
  return { ...takeKey(port, { key, milliseconds }, holder), expect: holder };
}
