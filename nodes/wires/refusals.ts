// A destination's refusal must reach the acknowledge node, although a node on the way makes a new message.
import { isRecord, type Msg } from "../model/message.js";
import type { Node } from "./node-red.js";
import type { Stay, Visit } from "./trail.js";

/** What the parts that a join puts into one message have in common. */
function sequenceOf(join: Node & { mode?: string; count?: number; useparts?: boolean }, { parts }: Msg): unknown {
  const goesByParts = join.mode !== "custom" || (!join.count && join.useparts !== false);
  return goesByParts && isRecord(parts) ? parts.id : undefined;
}

/** For a message of an attempt, as it enters a node. */
export function noteRefusal(visit: Visit, msg: Msg): void {
  const { stay } = visit;
  const { _msgid, statusCode } = msg;
  let key: unknown = _msgid;
  if (stay.node.type === "join") (stay.sequences ??= new Map()).set(_msgid, (key = sequenceOf(stay.node, msg)));
  // A refusal stands while its message is in the node. After that, what comes is the next round of a loop.
  const earlier = stay.refusals?.get(key);
  if (earlier && stay.visits?.has(earlier.visit)) return;
  if (/^2\d\d$/.test(String(statusCode ?? 200))) stay.refusals?.delete(key);
  else (stay.refusals ??= new Map()).set(key, { statusCode, visit });
}

/** For a message that the node sends. One without `esb` is new; a join keeps only the last part's id and status. */
export function passOnRefusal({ refusals, sequences }: Stay, msg: Msg): void {
  const refusal = refusals?.get(sequences ? sequences.get(msg._msgid) : msg._msgid);
  if (!refusal) return;
  if (sequences) msg.statusCode = refusal.statusCode;
  else if (msg.esb === undefined) msg.statusCode ??= refusal.statusCode;
}
