// What a failure tells the user to do about a node.
import type { Node } from "./node-red.js";
import { behaviourOf } from "./node-types.js";

/** The advice for a node that has not finished with a message. */
export const adviceOnHolding = (node: Node): string =>
  behaviourOf(node).advice?.holding ?? "If it needs longer, raise the port's timeout.";

/** The advice for a node that answers with a new message, which belongs to no run. */
export const adviceOnUntrackedReply = ({ type }: Node): string =>
  `It has probably done its work, so this is not retried. Set it to keep the message's properties. If it cannot, add "${type}" to the broker's filterTypes, and wire its answers into a receive port of their own.`;

/** The advice for a node that lost track of a message. */
export const adviceOnLoss = (node: Node): string =>
  behaviourOf(node).advice?.losing ??
  `Check that it can work with such a message. If it drops or merges messages on purpose, add "${node.type}" to the broker's filterTypes.`;
