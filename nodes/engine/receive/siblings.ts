// What a flow makes of one request or file shares its duplicate key. Each message gets a number, which it has again in a
// sender's repeat. The counts outlive a deploy of the port.
import { hash } from "node:crypto";
import type { Msg } from "../../model/message.js";
import { RecentMap } from "../../model/recent-map.js";
import { decode, encode } from "../../store/codec.js";

interface Siblings {
  count: number;
  /** The numbers of those that could not be stored, by the digest of their payload. */
  refused?: Map<string, number[]>;
}

export interface Numbered {
  number: number;
  /** Keeps the number for the message, which the flow may try again. */
  wasRefused(): void;
}

const known = new RecentMap<string, Siblings>(10_000);

const digestOf = (body: Uint8Array): string => hash("sha1", encode(decode<Msg>(body).payload), "base64");

/** `family` names the port, what brought the message, and its key. The first has the number 0. */
export function numberAmong(family: string, body: Uint8Array): Numbered {
  const siblings = known.get(family) ?? { count: 0 };
  known.set(family, siblings);
  const number = siblings.refused?.get(digestOf(body))?.shift() ?? siblings.count++;
  return {
    number,
    wasRefused() {
      const [refused, digest] = [(siblings.refused ??= new Map<string, number[]>()), digestOf(body)];
      refused.set(digest, [...(refused.get(digest) ?? []), number]);
    },
  };
}
