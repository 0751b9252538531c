// Finds which key a message has, and which part it is.
import { FaultError } from "../../model/failure.js";
import { isRecord, type Msg } from "../../model/message.js";
import type { AggregatorSettings } from "../../settings/aggregator.js";
import { decodedSize } from "../../store/decoded-size.js";
import { encodeStorable } from "../message/body.js";
import { keyOf } from "../message/ids.js";
import { isBlank } from "../message/keys.js";
import type { Lineage } from "../message/lineage.js";
import type { Membership } from "./fields.js";

const LONGEST_SHOWN_KEY = 200;
/** What the header of a list or an object grows by, at most, as it is filled. */
const HEADER_BYTES = 24;

const isScalar = (value: unknown): boolean => ["string", "number", "bigint", "boolean"].includes(typeof value);

/** Two channels seldom agree on whether an order's number is text, or on the order of an object's members. */
function normalized(value: unknown): unknown {
  if (isScalar(value)) return String(value);
  if (Array.isArray(value)) return value.map(normalized);
  if (!isRecord(value) || Object.prototype.toString.call(value) !== "[object Object]") return value;
  const members = Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1));
  return Object.fromEntries(members.map(([name, member]) => [name, normalized(member)]));
}

/** The lane in which the members of a key arrive. */
export const arrivalsOf = (key: unknown): string => keyOf(normalized(key));

export function keyAsText(key: unknown): string {
  const text = isScalar(key) ? String(key) : JSON.stringify(normalized(key));
  return text.slice(0, LONGEST_SHOWN_KEY);
}

export class MembershipReader {
  readonly signature: string;

  constructor(
    private readonly label: string,
    private readonly settings: AggregatorSettings,
    private readonly property: (msg: Msg, path: string) => unknown,
  ) {
    const { until, key, partKey } = settings;
    this.signature = until === "split" ? until : JSON.stringify(until === "parts" ? [key, partKey] : [key]);
  }

  /** @throws FaultError if the message can join no group */
  read(msg: Msg, lineage: Lineage): Membership {
    const { key, name } = this.settings.until === "split" ? this.documentOf(lineage) : this.keyAndName(msg);
    // The key is encoded first, since that refuses one which is circular.
    encodeStorable({ key });
    const payload = encodeStorable({ [typeof name === "string" ? name : ""]: msg.payload });
    const overhead = encodeStorable({ payload: [], topic: msg.topic }).length + HEADER_BYTES;
    return { foundBy: this.signature, key, name, bytes: payload.length, heap: decodedSize(payload), overhead };
  }

  /** Whether what was found earlier holds under these settings too. */
  accepts({ foundBy, name }: Membership): boolean {
    return foundBy === this.signature && (typeof name !== "string" || this.settings.parts.includes(name));
  }

  private documentOf({ splitFrom }: Lineage): Pick<Membership, "key" | "name"> {
    const place = splitFrom?.at(-1);
    if (place) return { key: place.interchange, name: place.number };
    throw this.invalid("gathers the documents that a receive port has split, and this message came of none.");
  }

  private keyAndName(msg: Msg): Pick<Membership, "key" | "name"> {
    const { until, key: path, parts, partKey } = this.settings;
    const key = path === "" ? "" : this.property(msg, path);
    if (path !== "" && isBlank(key)) throw this.invalid(`needs a key at msg.${path}, and the message has none.`);
    if (until !== "parts") return { key };

    const found = this.property(msg, partKey);
    const name = isScalar(found) ? String(found) : undefined;
    if (name !== undefined && parts.includes(name)) return { key, name };
    const description = `needs the name of a part at msg.${partKey}: one of ${parts.join(", ")}.`;
    throw this.invalid(description, name === undefined ? "The message has no name there." : `It has "${name}".`);
  }

  private invalid(predicate: string, detail?: string): FaultError {
    return new FaultError({ reason: "invalid", description: `${this.label} ${predicate}`, detail });
  }
}
