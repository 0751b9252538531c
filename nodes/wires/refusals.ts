// A destination's refusal must reach the acknowledge node, although a node on the way makes a new message.
import type { Msg } from "../model/message.js";
import { combines } from "./node-types.js";
import type { Stay } from "./trail.js";

/** For a message of an attempt, as it enters a node. */
export function noteRefusal(stay: Stay, { _msgid, statusCode }: Msg): void {
  if (/^2\d\d$/.test(String(statusCode ?? 200))) stay.refusals?.delete(_msgid);
  else (stay.refusals ??= new Map()).set(_msgid, statusCode);
}

/** For a message that the node sends. One without `esb` is new; a join keeps only the last part's status. */
export function passOnRefusal({ node, refusals }: Stay, msg: Msg): void {
  if (!refusals?.size) return;
  if (combines(node)) [msg.statusCode] = refusals.values();
  else if (msg.esb === undefined && refusals.has(msg._msgid)) msg.statusCode ??= refusals.get(msg._msgid);
}
