// What the flow in the editor has: its brokers, ports and names.
import { typesWithQueue } from "../model/kinds.js";
import { isRecord } from "../model/message.js";
import { BUILT_IN_RETRY_RULES } from "../settings/broker.js";
import { textOf } from "./dom.js";
import type { EditorNode } from "./red.js";

export const PORT_TYPES = typesWithQueue(({ direction }) => direction !== undefined);
/** Each of these has a queue in its broker. */
export const QUEUE_TYPES = typesWithQueue(({ owner }) => owner === "node");

export const nameOf = (node: EditorNode): string => textOf(node.name).trim();

export const nodesOf = (types: string[]): EditorNode[] => types.flatMap((type) => RED.nodes.filterNodes({ type }));

export const isEnabled = (node: EditorNode): boolean => !node.d && !RED.nodes.workspace(node.z ?? "")?.disabled;

/** The other nodes of these types in the same broker. */
export function neighbours(node: EditorNode, types: string[]): EditorNode[] {
  return nodesOf(types).filter((other) => other.id !== node.id && textOf(other.broker) === textOf(node.broker));
}

export function brokers(): EditorNode[] {
  const found: EditorNode[] = [];
  RED.nodes.eachConfig((config) => {
    if (config.type === "esb-broker") found.push(config);
  });
  return found;
}

/** The broker for a new node on a tab: the one most used there, else the first that the tab can see. */
export function preferredBroker(tab: string | undefined): string {
  const here = nodesOf(QUEUE_TYPES).filter((node) => node.z === tab);
  const uses = (broker: EditorNode) => here.filter((node) => node.broker === broker.id).length;
  const usable = brokers().filter((broker) => !broker.d && (!broker.z || broker.z === tab));
  return usable.sort((a, b) => uses(b) - uses(a))[0]?.id ?? "";
}

/** The `name` of each entry of a list setting. */
export function namesIn(list: unknown): string[] {
  const entries: unknown[] = Array.isArray(list) ? list : [];
  return entries.map((entry) => (isRecord(entry) ? textOf(entry.name).trim() : "")).filter(Boolean);
}

/** The names in a list of the node's broker, or of every broker for a node that has none. */
export function brokerNames(node: EditorNode, list: "retryRules" | "contracts" | "messageTypes"): string[] {
  const own = RED.nodes.node(textOf(node.broker));
  return (own ? [own] : brokers()).flatMap((broker) => namesIn(broker[list]));
}

export function retryRuleNames(node: EditorNode): string[] {
  return [...new Set([...namesIn(BUILT_IN_RETRY_RULES), ...brokerNames(node, "retryRules")])];
}
