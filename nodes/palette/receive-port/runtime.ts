import { loadSource, type InputHost } from "../../adapters/runtime.js";
import { SOURCES } from "../../adapters/table.js";
import { storeInput } from "../../adapters/wire/source.js";
import { keyGoesByPlace } from "../../engine/receive/duplicates.js";
import { ReceivePort } from "../../engine/receive/receive-port.js";
import { openPipeline, openSigners } from "../../pipeline/index.js";
import { readCredentials } from "../../settings/credentials.js";
import { readSettings, type SettingError } from "../../settings/fields.js";
import { receivePortRules, receivePortSchema, type ReceivePortSettings } from "../../settings/receive-port.js";
import { variantNamed } from "../../settings/variants.js";
import type { Read } from "../../wires/addresses.js";
import { noteReceivePort } from "../broker/subscriptions.js";
import { arriveAtEnd, userDirOf, type Context, type SetUp } from "../context.js";
import { flowHost } from "../expressions.js";
import { PortNode } from "../port-node.js";
import { receiptSender } from "./receipts.js";
import { runSource, sourceHostOf } from "./source.js";

/** With one of these settings wrong, the port cannot tell whom to let in, so it lets in no one. */
const GUARDING = new Set(["partySource", "partyValue", "unauthenticated"]);

export const setUp: SetUp = (context, node, config) => {
  noteReceivePort(node, config);
  const portNode = new PortNode(context, node, config);
  const { settings, problems } = readSettings(receivePortSchema, config);
  const { partySource } = settings;
  const source = variantNamed(SOURCES, settings.source);
  portNode.expectConnection(source);
  const secrets = readCredentials(source.credentials, node.credentials);
  problems.push(...secrets.problems, ...portNode.checkRules(receivePortRules, settings, secrets.credentials));
  const withCredentials = { ...secrets.credentials, ...settings };

  // A port whose source has no input can still be wired to, as when an environment variable chooses the source.
  const { create, makePort, handleInput = storeInput } = loadSource(source);
  const port = portNode.attach(problems, (broker, owner) => {
    const unguarded = problems.find(({ setting }) => GUARDING.has(setting));
    if (unguarded) throw unguarded;
    const parts = portNode.partsOf(broker, settings, 0);
    if (makePort) return makePort({ ...parts, secondOutput: () => context.tracker.output(node, 1) });
    const partyKeys = partySource === "http" ? owner.partyKeys() : undefined;
    return new ReceivePort(broker, settings, parts.host, { partyKeys });
  });
  context.tracker.addressing.set(node, { reads: readsOf(settings, port), deadLetters: portNode.deadLetters });
  const input: InputHost = {
    originOf: (msg) => arriveAtEnd(context, node, msg),
    maxBytes: port instanceof Error ? 0 : port.broker.maxBytes,
    replies: settings.receipt === "reply",
    reception: port instanceof Error ? port : port.reception,
    sendReceipt: receiptSender(context, portNode),
    hasReceipts: () => (node.wires[1]?.length ?? 0) > 0,
  };
  node.on("input", handleInput(input));
  if (port instanceof Error) return;

  loadPipeline(context, portNode, port, problems);
  if (!create) return;
  const host = sourceHostOf(context, portNode, port, input);
  void runSource(portNode, port, () => create(withCredentials, host), problems.length === 0);
};

function readsOf(settings: ReceivePortSettings, port: ReceivePort | Error): Read[] {
  const { partySource, partyValue, dedupeKey, orderKey, promote, publish } = settings;
  const isPublished = (): boolean => publish && !(port instanceof Error) && port.broker.subscriptions.all().length > 0;
  return [
    partySource === "property" ? partyValue : "",
    dedupeKey,
    keyGoesByPlace(dedupeKey) ? "parts" : "",
    orderKey,
    ...promote.map(({ expression, kind }) => ({ value: expression, type: kind })),
    // The flows of subscribers, which may be on another instance, can read anything.
    (msg) => isPublished() && msg,
  ];
}

function loadPipeline({ RED }: Context, portNode: PortNode, port: ReceivePort, problems: SettingError[]): void {
  const { signatures, settings } = port;
  const keys = { maxBytes: port.broker.maxBytes, signed: signatures !== undefined, ...portNode.decryption };
  const host = { userDir: userDirOf(RED), ...keys, ...flowHost(RED, portNode.node) };
  // Signatures are checked even while another setting is wrong, since the port then still takes messages in.
  const wrongKey = problems.find(({ setting }) => setting.startsWith("signerKeys")) ?? portNode.credentialProblems[0];
  const signers = signatures && (wrongKey ? Promise.reject(wrongKey) : openSigners(settings.signerKeys, keys));
  if (signers) signatures.use(signers);
  portNode.prepare(
    port,
    async () => {
      await signers;
      return openPipeline(settings, host);
    },
    (pipeline) => port.usePipeline(pipeline),
  );
}
