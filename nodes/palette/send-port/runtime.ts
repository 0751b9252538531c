import { loadTransport } from "../../adapters/runtime.js";
import { addressPathsOf } from "../../adapters/spec.js";
import { TRANSPORTS } from "../../adapters/table.js";
import { hostKeysOf } from "../../engine/broker/host-keys.js";
import type { Origin } from "../../engine/run/staging.js";
import { ResultPort } from "../../engine/send/result.js";
import { SendPort } from "../../engine/send/send-port.js";
import type { Transport } from "../../model/transport.js";
import { keyIdOf, replyReader } from "../../pipeline/index.js";
import { readCredentials } from "../../settings/credentials.js";
import { readSettings } from "../../settings/fields.js";
import { sendPortRules, sendPortSchema, withTransportDefaults } from "../../settings/send-port.js";
import { isEnvReference } from "../../settings/variables.js";
import { variantNamed } from "../../settings/variants.js";
import { WHOLE_MESSAGE } from "../../wires/addresses.js";
import type { Node, NodeConfig, NodeRed } from "../../wires/node-red.js";
import { userDirOf, type SetUp } from "../context.js";
import { flowHost } from "../expressions.js";
import { storeInputIn } from "../port-input.js";
import { NO_OUTPUT, PortNode } from "../port-node.js";

/** A port with two outputs whose transport is a variable has both in every environment, as the editor shows them. */
function mayBeWireElsewhere(RED: NodeRed, node: Node, { outputs }: NodeConfig): boolean {
  if (Number(outputs ?? node.wires.length) < 2) return false;
  // A node is given its settings with the variables put in. Those of a subflow that is a module are not in the flows.
  let written: NodeConfig | undefined;
  RED.nodes.eachNode((config) => void (config.id === (node._alias ?? node.id) && (written = config)));
  return !written || isEnvReference(written.transport);
}

export const setUp: SetUp = (context, node, config) => {
  const { RED, tracker } = context;
  const portNode = new PortNode(context, node, config);
  const { settings: given, problems } = readSettings(sendPortSchema, config);
  const settings = withTransportDefaults(given);
  const transport = variantNamed(TRANSPORTS, settings.transport);
  portNode.expectConnection(transport);
  const secrets = readCredentials(transport.credentials, node.credentials);
  problems.push(...secrets.problems, ...portNode.checkRules(sendPortRules, settings, secrets.credentials));

  const { open, makePort } = loadTransport(transport);
  const attemptOutput = transport.hasOutput ? 0 : NO_OUTPUT;
  const resultOutput = transport.hasOutput || mayBeWireElsewhere(RED, node, config) ? 1 : 0;
  if (transport.keepsOrder) tracker.orderedPorts.add(node);
  const port = portNode.attach(problems, (broker) => {
    const parts = portNode.partsOf(broker, settings, attemptOutput);
    return makePort ? makePort(parts) : new SendPort(broker, settings, parts.host);
  });
  const { orderKey, notBeforeKey, priorityKey } = settings;
  // A service's flow cannot be seen from here.
  const address = transport.name === "service" ? [WHOLE_MESSAGE] : addressPathsOf(transport, settings);
  tracker.addressing.set(node, {
    reads: [...address, orderKey, notBeforeKey, priorityKey],
    backup: () => (port instanceof Error ? undefined : port.broker.port(settings.backup, [port.kind])?.host.nodeId),
    deadLetters: portNode.deadLetters,
  });

  const refuses = ({ lineage }: Origin): boolean => port instanceof SendPort && port.refusalOf(lineage) !== undefined;
  storeInputIn(context, node, port, refuses);
  if (port instanceof Error) return;

  portNode.add(new ResultPort(port.broker, settings, portNode.hostFor(resultOutput)));
  const load = async (): Promise<Transport | undefined> => {
    const { decryptionKey, passphrase } = portNode.decryption;
    if (decryptionKey) port.keyId = await keyIdOf(decryptionKey, passphrase);
    const host = {
      RED,
      userDir: userDirOf(RED),
      maxBytes: port.broker.maxBytes,
      replies: replyReader(flowHost(RED, node)),
      showConnection: portNode.showConnection,
      hostKeys: hostKeysOf(port.broker),
    };
    return open?.({ ...secrets.credentials, ...settings }, host);
  };
  portNode.prepare(port, load, (opened) => port.use(opened));
};
