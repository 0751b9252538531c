// `mqtt out` drops a message without a word when it is not connected, has no payload or has no topic.
import type { Downstream } from "../../engine/run/run.js";
import type { Shim, ShimContext } from "../behaviour.js";
import { describe } from "../describe.js";
import type { Node } from "../node-red.js";

interface MqttOut extends Node {
  qos?: string | number | null;
  topic?: string;
  brokerConn?: { connected: boolean; options?: { protocolVersion?: number } } | null;
}

export const isFixedAtQos0 = ({ qos }: MqttOut): boolean => String(qos) === "0";

export function mqttWarnings(node: MqttOut): Downstream["warnings"] {
  if (isFixedAtQos0(node)) {
    const text = `${describe(node)} is fixed at QoS 0, which cannot confirm a delivery. Set its QoS to 1, or leave it blank.`;
    return [{ kind: "qos", text }];
  }
  if (!node.brokerConn || node.brokerConn.options?.protocolVersion === 5) return [];
  const text = `${describe(node)} uses MQTT 3, in which a server cannot say that it refuses a message, as for a topic that its access list forbids. Such a message counts as delivered. Set the protocol of its server to MQTT V5.`;
  return [{ kind: "mqttVersion", text }];
}

/** Makes `done` mean that the server has the message. */
export function shimMqttOut(context: ShimContext): Shim {
  const node: MqttOut = context.node;
  const isConnected = (): boolean => node.brokerConn?.connected === true;
  return {
    isConnected: ({ msg }) => Boolean(msg.action) || isConnected(),
    admit({ msg, branch }) {
      if (msg.action) return undefined;
      if (!node.qos && Number(msg.qos) !== 2) msg.qos = 1;
      const topic = node.topic || msg.topic;
      const hasTopic = typeof topic === "string" ? /^[^+#]+$/.test(topic) : false;
      const lacks = "payload" in msg ? !hasTopic && !msg.topicAlias && !msg.responseTopic && "valid topic" : "payload";
      if (!lacks) return undefined;
      return context.fault(branch, `cannot publish a message with no ${lacks}.`, { reason: "transport", final: true });
    },
    statusChanged() {
      if (!isConnected()) for (const visit of context.visits()) if (!visit.msg.action) context.disconnected(visit);
    },
  };
}
