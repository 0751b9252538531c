// What a flow makes of one request or file shares its duplicate key. Each message gets a number, which it has again in a
// sender's repeat. The counts outlive a deploy of the port.
import { hash } from "node:crypto";
import type { Msg } from "../../model/message.js";
import { RecentMap } from "../../model/recent-map.js";
import { decode, encode } from "../../store/codec.js";
import { payloadDigestOf } from "../message/body.js";

interface Siblings {
  count: number;
  /** Those that could not be stored, by the digest of their payload. */
  refused?: Map<string, Refused[]>;
}

interface Refused {
  number: number;
  /** Its properties beside the payload, and the digest of their values. */
  names: string[];
  digest: string;
}

export interface Numbered {
  number: number;
  /** Keeps the number for the message, which the flow may try again. */
  wasRefused(): void;
}

const known = new RecentMap<string, Siblings>(10_000);

const digestOf = (msg: Msg, names: string[]): string => hash("sha1", encode(names.map((name) => msg[name])), "base64");

/** Siblings may have one payload. A message that is tried again comes from a Catch node, or still has all that it had. */
function takeRefused(refused: Map<string, Refused[]>, msg: Msg): Refused | undefined {
  const alike = refused.get(payloadDigestOf(msg)) ?? [];
  const index = alike.findIndex(({ names, digest }) => digestOf(msg, names) === digest);
  if (index >= 0) return alike.splice(index, 1)[0];
  return msg.error === undefined ? undefined : alike.shift();
}

/** `family` names the port, what brought the message, and its key. The first has the number 0. */
export function numberAmong(family: string, body: Uint8Array): Numbered {
  const siblings = known.get(family) ?? { count: 0 };
  known.set(family, siblings);
  const earlier = siblings.refused && takeRefused(siblings.refused, decode<Msg>(body));
  const number = earlier?.number ?? siblings.count++;
  return {
    number,
    wasRefused() {
      const msg = decode<Msg>(body);
      const names = Object.keys(msg).filter((name) => name !== "payload");
      const [refused, key] = [(siblings.refused ??= new Map<string, Refused[]>()), payloadDigestOf(msg)];
      refused.set(key, [...(refused.get(key) ?? []), earlier ?? { number, names, digest: digestOf(msg, names) }]);
    },
  };
}
