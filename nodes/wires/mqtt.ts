// `mqtt out` drops a message without a word when it is not connected, has no payload or has no topic.
import type { Reach } from "../engine/run.js";
import type { Fault } from "../model/failure.js";
import type { Msg } from "../model/message.js";
import type { Node } from "./node-red.js";
import { describe } from "./node-types.js";

interface MqttOut extends Node {
  qos?: string | number | null;
  topic?: string;
  brokerConn?: { connected: boolean } | null;
}

export const isMqttOut = (node: Node): node is MqttOut => node.type === "mqtt out";

export function qosWarning(node: Node): Reach["warnings"] {
  if (!isMqttOut(node) || String(node.qos) !== "0") return [];
  const text = `${describe(node)} is fixed at QoS 0, which cannot confirm a delivery. Set its QoS to 1, or leave it blank.`;
  return [{ kind: "qos", text }];
}

/** Makes `done` mean that the server has the message, or says why it could not be published. */
export function prepareToPublish(node: MqttOut, msg: Msg): Fault | undefined {
  if (msg.action) return undefined;
  if (!node.qos && Number(msg.qos) !== 2) msg.qos = 1;
  const topic = node.topic || msg.topic;
  const hasTopic = typeof topic === "string" ? /^[^+#]+$/.test(topic) : false;
  const lacks = "payload" in msg ? !hasTopic && !msg.topicAlias && !msg.responseTopic && "valid topic" : "payload";
  if (!lacks) return undefined;
  return {
    reason: "transport",
    description: `${describe(node)} cannot publish a message with no ${lacks}.`,
    final: true,
  };
}

export const notConnected = (node: Node): Fault => ({
  reason: "transport",
  description: `${describe(node)} is not connected to its MQTT server.`,
});

/** After a start or a deploy the connection takes a moment, which should not cost an attempt. */
const CONNECT_PATIENCE_MS = 2000;

/** Follows one node's connection, by the status that its config node gives it at each change. */
export class Connection {
  /** Called once, when it is connected again. */
  readonly onReturn = new Set<() => void>();

  constructor(
    private readonly node: MqttOut,
    onLoss: () => void,
  ) {
    const status = node.status.bind(node);
    node.status = (value) => {
      status(value);
      if (!this.connected) return onLoss();
      const waiting = [...this.onReturn];
      this.onReturn.clear();
      for (const notify of waiting) notify();
    };
  }

  get connected(): boolean {
    return this.node.brokerConn?.connected === true;
  }

  /** Resolves when it is connected, or when that has been waited for long enough. */
  patience(): Promise<void> {
    return new Promise((resolve) => {
      const end = (): void => {
        clearTimeout(timer);
        this.onReturn.delete(end);
        resolve();
      };
      const timer = setTimeout(end, CONNECT_PATIENCE_MS);
      this.onReturn.add(end);
    });
  }
}
