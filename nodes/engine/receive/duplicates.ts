import type { Operation, Put } from "../../store/operations.js";
import { keyOf } from "../ids.js";
import type { Port } from "../port.js";

/** The record by which a message holds a key. Its value is the message's id. */
export interface Hold {
  key: string;
  expires?: number;
}

const spaceOf = (port: Port): string => `keys ${port.queueId}`;

/** Keys of different parties never meet. A message without the key has none. */
export function dedupeKeyOf(value: unknown, party: string | undefined): string | undefined {
  return value === undefined || value === null || value === "" ? undefined : `${keyOf(party)} ${keyOf(value)}`;
}

export function take(port: Port, { key, expires }: Hold, id: string): Put {
  return { op: "put", space: spaceOf(port), key, value: id, expires, expect: null };
}

export function free(port: Port, key: string, id: string): Operation {
  return { op: "put", space: spaceOf(port), key, value: null, expect: id, optional: true };
}

export function holderOf(port: Port, key: string): Promise<string | undefined> {
  return port.broker.store.read.record(spaceOf(port), key, port.broker.clock.now());
}

/** Lets a key run out at `expires`. */
export function expire(port: Port, key: string, holder: string, expires: number): Put {
  return { ...take(port, { key, expires }, holder), expect: holder };
}
