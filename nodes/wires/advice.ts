// What a failure tells the user to do about a node.
import type { Node } from "./node-red.js";
import { combines, sendsAfterDone } from "./node-types.js";

const ONE_MESSAGE =
  "It can put together only the parts of one message; to gather several, use a send port's batchSize.";

/** For a node that has not finished with a message. */
export function adviceOnHolding(node: Node): string {
  if (node.type === "function")
    return "If it uses node.done(), call that on every path. If its code does not compile, the log says why.";
  if (combines(node)) return `It waits for more parts, so check that all of them reach it. ${ONE_MESSAGE}`;
  return node.type === "mqtt out" ? adviceFor(node) : "If it needs longer, raise the port's timeout.";
}

/** For a node that lost track of a message. */
export function adviceFor(node: Node): string {
  if (node.type === "function") return "Call node.done() after its last node.send().";
  if (combines(node)) return ONE_MESSAGE;
  if (node.type === "trigger")
    return "Its timer cannot be followed: use a delay node, or put the trigger before the port.";
  if (node.type === "split" && sendsAfterDone(node))
    return "It keeps the end of each message for the next: turn off its stream option, or put it before the port.";
  if (node.type === "mqtt out") return "Check the connection to the MQTT server, and the topic.";
  const first =
    node.type === "file in"
      ? "If it reads lines or a stream, have it include all existing properties."
      : "Check that it can work with such a message.";
  return `${first} If it drops or merges messages on purpose, add "${node.type}" to the broker's filterTypes.`;
}
