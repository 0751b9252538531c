// Makes one message of a group's members.
import { isDeepStrictEqual } from "node:util";
import { contextWithoutType, propertyFollowsType } from "../../model/message-type.js";
import type { Msg, Properties } from "../../model/message.js";
import { decode, encode, encodeWithList } from "../../store/codec.js";
import type { Claimed } from "../../store/driver.js";
import { joinLineages, lineageOfMember, type Lineage } from "../message/lineage.js";
import { propertiesOf, type Meta } from "../message/meta.js";
import type { NewMessage } from "../message/new-message.js";
import type { Outcome } from "./fields.js";
import { missingOf, type Group } from "./group.js";

/** What a group's message has only if all its members agree on it. */
interface Shared extends Pick<Meta, "type" | "context"> {
  topic: unknown;
  properties: Properties;
}

interface Entry {
  /** It is encoded as its page is read, since to encode all at once would hold up other flows. */
  payload: Uint8Array;
  name: string | number | undefined;
  arrivedAt: number;
}

export const arrivalOf = ({ createdAt }: Claimed, { arrivedAt }: Meta): number => arrivedAt ?? createdAt;

/** A value counts as a whole. What is alike in two objects is no member's value, and as a key would match other groups'. */
const agreedValues = <T extends object>(a: T, b: T): T =>
  Object.fromEntries(Object.entries(a).filter(([name, value]) => isDeepStrictEqual(value, Reflect.get(b, name)))) as T;

const sharedBy = (a: Shared, b: Shared): Shared => ({
  ...agreedValues(a, b),
  properties: agreedValues(a.properties, b.properties),
  context: a.context && b.context && agreedValues(a.context, b.context),
});

export class Gathering {
  private readonly entries: Entry[] = [];
  private shared?: Shared;
  private key?: unknown;
  private lineage?: Lineage;
  /** Whether the `MessageType` property has followed the type in all members. */
  private followed = true;

  constructor(private readonly group: Group) {}

  get size(): number {
    return this.entries.length;
  }

  add(message: Claimed, meta: Meta): void {
    const { payload, topic } = decode<Msg>(message.body);
    const { type, membership } = meta;
    // The group of an interchange's documents stands where the interchange stood, for an aggregator further on.
    const splitFrom = this.group.lacksDocuments ? meta.splitFrom?.slice(0, -1) : meta.splitFrom;
    // An error message's context has the properties of the message that failed, which templates are filled from.
    const context = meta.level && meta.context;
    const own: Shared = { type, topic, context, properties: propertiesOf(meta) };
    this.shared = this.shared ? sharedBy(this.shared, own) : own;
    this.followed &&= propertyFollowsType({ ...own, context: meta.context });
    const lineage = lineageOfMember(message, { ...meta, splitFrom });
    this.lineage = this.lineage ? joinLineages(this.lineage, lineage) : lineage;
    this.key ??= membership?.key;
    this.entries.push({ payload: encode(payload), name: membership?.name, arrivedAt: arrivalOf(message, meta) });
  }

  /** The message starts a trace of its own, since its members have many. */
  toMessage(outcome: Outcome): NewMessage {
    const { group, size, key } = this;
    const { topic, ...shared } = this.shared ?? { properties: {} };
    const meta: Meta = {
      hops: 0,
      ...this.lineage,
      ...shared,
      group: { key, size, missing: missingOf(group), outcome },
    };
    if (meta.type === undefined) meta.context = contextWithoutType(meta, this.followed);
    return { id: group.id, trace: group.id, meta, body: this.body(topic) };
  }

  private body(topic: unknown): Uint8Array {
    const { entries, group } = this;
    const numberOf = ({ name }: Entry): number => (typeof name === "number" ? name : 0);
    entries.sort((a, b) => numberOf(a) - numberOf(b) || a.arrivedAt - b.arrivedAt);
    if (!group.lacksParts)
      return encodeWithList(
        { topic },
        "payload",
        entries.map(({ payload }) => payload),
      );
    return encode({ topic, payload: Object.fromEntries(entries.map(({ name, payload }) => [name, decode(payload)])) });
  }
}
