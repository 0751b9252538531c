import type { ConnectionOptions } from "node:tls";
import { ServicePort } from "../../engine/dialogs/service-port.js";
import type { Origin } from "../../engine/run/staging.js";
import { RefusedError } from "../../engine/receive/intake.js";
import { ResultPort } from "../../engine/send/result.js";
import { SendPort } from "../../engine/send/send-port.js";
import type { Transport } from "../../model/transport.js";
import { keyIdOf } from "../../pipeline/index.js";
import { readCredentials } from "../../settings/credentials.js";
import { readSettings, SettingError } from "../../settings/fields.js";
import { brokenRules } from "../../settings/rules.js";
import { sendPortRules, sendPortSchema } from "../../settings/send-port.js";
import { openFileTransport } from "../../adapters/file/transport.js";
import { openHttpTransport } from "../../adapters/http/transport.js";
import type { Credentials } from "../../adapters/http/headers.js";
import type { Node, NodeRed } from "../../wires/node-red.js";
import { dialogsOf } from "../broker/dialogs.js";
import { arriveAtEnd, userDirOf, type SetUp } from "../context.js";
import { PortNode } from "../port-node.js";

interface TlsConfig extends Node {
  valid?: boolean;
  addTLSOptions(options: ConnectionOptions): ConnectionOptions;
}

function tlsOptionsOf(RED: NodeRed, id: string): ConnectionOptions | undefined {
  if (id === "") return undefined;
  const config = RED.nodes.getNode(id) as TlsConfig | null | undefined;
  if (!config?.addTLSOptions || config.valid === false) {
    throw new SettingError("tls", "its TLS configuration is missing, disabled or names a file that cannot be read");
  }
  return config.addTLSOptions({});
}

/** The `wire` transport is the node's own first output, and `service` is a kind of port. */
async function openTransport(
  RED: NodeRed,
  { settings, broker }: SendPort,
  login: Credentials,
): Promise<Transport | undefined> {
  if (settings.transport === "file") return openFileTransport(settings, { userDir: userDirOf(RED) });
  if (settings.transport !== "http") return undefined;
  const tls = tlsOptionsOf(RED, settings.tls);
  return openHttpTransport(settings, { ...login, tls, maxReplyBytes: broker.maxBytes });
}

export const setUp: SetUp = (context, node, config) => {
  const portNode = new PortNode(context, node, config);
  const { settings, problems } = readSettings(sendPortSchema, config);
  const login = readCredentials(node.credentials, "user", "password", "token");
  if (settings.transport === "http") problems.push(...login.problems);
  problems.push(...brokenRules(sendPortRules, { ...login.credentials, ...settings }));
  const paths = portNode.checkPaths({ orderKey: settings.orderKey });
  if (paths.length > 0) settings.orderKey = "";
  const isWire = settings.transport === "wire";
  // Any other transport's first output is its result, which attempts never go to.
  const attemptHost = portNode.hostFor(isWire ? 0 : -1);
  const isService = settings.transport === "service";
  if (isService) context.tracker.orderedPorts.add(node);
  const port = portNode.attach([...problems, ...paths], (broker) =>
    isService
      ? new ServicePort(dialogsOf(broker).inUse(), settings, attemptHost)
      : new SendPort(broker, settings, attemptHost),
  );

  const refuses = ({ lineage }: Origin): boolean => port instanceof SendPort && port.refusalOf(lineage) !== undefined;
  node.on("input", (msg, _send, done) => {
    const source = arriveAtEnd(context, node, msg, refuses);
    if (!source) return done();
    if (port instanceof RefusedError) return done(port);
    const storing = port.take(msg, source);
    if (storing) storing.then(() => done(), done);
    else done();
  });
  if (port instanceof RefusedError) return;

  portNode.add(new ResultPort(port.broker, settings, portNode.hostFor(isWire ? 1 : 0)));
  const load = async (): Promise<Transport | undefined> => {
    const { decryptionKey, passphrase } = portNode.decryption;
    if (decryptionKey) port.keyId = await keyIdOf(decryptionKey, passphrase);
    return openTransport(context.RED, port, login.credentials);
  };
  portNode.prepare(port, load, (transport) => port.use(transport));
};
