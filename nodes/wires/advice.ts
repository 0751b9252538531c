// What a failure tells the user to do about a node.
import type { Node } from "./node-red.js";
import { behaviourOf } from "./node-types.js";

/** For a node that has not finished with a message. */
export const adviceOnHolding = (node: Node): string =>
  behaviourOf(node).advice?.holding ?? "If it needs longer, raise the port's timeout.";

/** For a node that lost track of a message. */
export const adviceFor = (node: Node): string =>
  behaviourOf(node).advice?.losing ??
  `Check that it can work with such a message. If it drops or merges messages on purpose, add "${node.type}" to the broker's filterTypes.`;
