// What is known about how kinds of node behave.
import type { Msg } from "../model/message.js";
import type { Node } from "./node-red.js";

/** The inputs at which a run's work is staged or judged. */
export const END_TYPES = new Set([
  "esb-receive-port",
  "esb-send-port",
  "esb-dead-letter",
  "esb-dialog",
  "esb-acknowledge",
]);

/** Ours that do all their work before their input handler returns. */
export const isInstant = (type: string): boolean =>
  type === "esb-route-table" || (END_TYPES.has(type) && type !== "esb-dialog");

/** Core filters, which never call `done`. */
const CORE_FILTERS = new Set(["switch", "rbe"]);

/** Types that call `done`. These may send several times before they do; others are added as they are seen to. */
const callDone = new Set(
  ["function", "exec", "split", "join", "sort", "batch", "delay", "trigger", "file", "file in", "csv", "html"].concat(
    "link call",
    "http request",
    "esb-dialog",
  ),
);

export function noteDone({ type }: Node): void {
  callDone.add(type);
}

/** What ends a visit to the node, besides `done` and an error. */
export function visitEndsOn(node: Node, filterTypes: string[]): "done" | "send" | "macrotask" {
  if (node._expectedDoneCount > 0) return callDone.has(node.type) ? "done" : "send";
  const givesNoSign = isFilter(node, filterTypes) || node.wires.every((wires) => wires.length === 0);
  return givesNoSign ? "macrotask" : "send";
}

const sendsUnannounced = (code: string): boolean =>
  /\bnode\.send\s*\(/.test(code) && !/\bnode\.done\s*\(\s*\)/.test(code);

/** Whether the node may send nothing on purpose. */
export function isFilter(node: Node & { func?: string }, filterTypes: string[]): boolean {
  const { type } = node;
  if (CORE_FILTERS.has(type) || type.startsWith("esb-") || filterTypes.includes(type)) return true;
  return type === "function" && !sendsUnannounced(node.func ?? "");
}

/** These say that they are done while a trigger's next message waits in a timer, or a stream's last part in a split. */
export function sendsAfterDone(
  node: Node & { op2type?: string; duration?: number; loop?: boolean; stream?: boolean },
): boolean {
  if (node.type === "split") return node.stream === true;
  return node.type === "trigger" && (node.loop === true || (node.op2type !== "nul" && node.duration !== 0));
}

/** Whether the node puts several messages together into one. */
export const combines = ({ type }: Node): boolean => type === "join" || type === "batch";

/** Whether the node may send fewer messages than it gets, and lose nothing. */
export const givesFewer = (node: Node): boolean => combines(node) || node.type === "csv";

/** Whether the message only tells the node to start afresh, and is not meant to be sent on. */
export function isReset(node: Node & { reset?: string }, msg: Msg): boolean {
  if (node.type === "delay") return "reset" in msg && !("flush" in msg);
  if (node.type !== "trigger") return false;
  const { payload } = msg;
  return "reset" in msg || (Boolean(node.reset) && typeof payload !== "object" && String(payload) === node.reset);
}

/** How texts name a node. Ours go by their names in the palette. */
export function describe({ type, name, id }: Node): string {
  const kind = type.startsWith("esb-") ? type.slice(4).replace("-", " ") : type;
  return `${kind} ${name ? `"${name}"` : `node ${id}`}`;
}
