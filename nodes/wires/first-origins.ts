import { IncomingMessage } from "node:http";
import { newId } from "../engine/message/ids.js";
import { OUTSIDE, type Origin } from "../engine/run/staging.js";
import { isRecord, type Msg } from "../model/message.js";
import { RecentMap } from "../model/recent-map.js";

/** A split node gives each of its messages a new `_msgid`, and the id of their sequence. */
const sequenceOf = (parts: unknown): unknown => (isRecord(parts) ? (sequenceOf(parts.parts) ?? parts.id) : undefined);

/**
 * Before its first port, a flow may make several messages of one request or file. They get one origin, so that they are not
 * taken for a sender's repeats of each other.
 */
export class FirstOrigins {
  private readonly byRequest = new WeakMap<IncomingMessage, Origin>();
  private readonly byMessage = new RecentMap<unknown, Origin>(10_000);

  /** For a message that has never been stored. */
  of({ req, filename, parts, _msgid }: Msg): Origin {
    if (req === undefined && filename === undefined) return OUTSIDE;
    if (req instanceof IncomingMessage) return originIn(this.byRequest, req);
    return originIn(this.byMessage, sequenceOf(parts) ?? _msgid);
  }
}

function originIn<K>(known: { get(key: K): Origin | undefined; set(key: K, origin: Origin): unknown }, key: K): Origin {
  const origin = known.get(key) ?? { lineage: { ...OUTSIDE.lineage, cameWith: newId() } };
  known.set(key, origin);
  return origin;
}
