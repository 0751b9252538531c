import type { NodeConfig, NodeRed } from "../../wires/node-red.js";

const INSTANCE = "subflow:";

/** Whether the deployed flows have a node of this package with this id, whether or not it is running. */
export function hasNode(RED: NodeRed, id: string): boolean {
  const configs: NodeConfig[] = [];
  RED.nodes.eachNode((config) => configs.push(config));
  const subflows = new Set(configs.filter(({ type }) => type === "subflow").map((subflow) => subflow.id));
  const disabledTabs = new Set(configs.filter(({ disabled }) => disabled === true).map((tab) => tab.id));

  // Inside a subflow instance, a node's id is that of the instance, a hyphen, and its own.
  const isAmong = (nodes: NodeConfig[], rest: string, disabled: boolean): boolean =>
    nodes.some((node) => {
      if (node.type.startsWith("esb-")) return node.id === rest;
      if (!rest.startsWith(`${node.id}-`)) return false;
      const isOff = disabled || node.d === true || disabledTabs.has(node.z ?? "");
      // The nodes of a subflow that is installed as a module are not in the flows, and can be seen only while they run.
      if (!node.type.startsWith(INSTANCE)) return isOff || Boolean(RED.nodes.getNode(id));
      const inside = configs.filter(({ z }) => z === node.type.slice(INSTANCE.length));
      return isAmong(inside, rest.slice(node.id.length + 1), isOff);
    });
  const outside = configs.filter(({ z }) => !subflows.has(z ?? ""));
  return isAmong(outside, id, false);
}
