import { Service } from "../../engine/dialogs/service.js";
import { RefusedError } from "../../engine/receive/intake.js";
import { ReceivePort } from "../../engine/receive/receive-port.js";
import { refusedReceipt } from "../../engine/receive/reception.js";
import { FaultError, messageOf, type Fault } from "../../model/failure.js";
import { openPipeline } from "../../pipeline/index.js";
import { readSettings } from "../../settings/fields.js";
import { receivePortRules, receivePortSchema } from "../../settings/receive-port.js";
import { brokenRules } from "../../settings/rules.js";
import { dialogsOf } from "../broker/dialogs.js";
import { arriveAtEnd, userDirOf, type Context, type SetUp } from "../context.js";
import { flowHost } from "../expressions.js";
import { PortNode } from "../port-node.js";
import { claimFolder, listenToFolder } from "./folder.js";
import { receiptMessage, sendReceipt, type Answer } from "./receipts.js";

/** With these wrong, the port cannot tell whom to let in, so it lets in no one. */
const GUARDING = new Set(["partySource", "partyValue", "unauthenticated"]);

const NO_INPUT: Fault = {
  reason: "flow-error",
  description: "A service takes no input. Send to it with a dialog node, or a send port whose transport is a service.",
  final: true,
};

function listenToWire(context: Context, { node }: PortNode, port: ReceivePort | RefusedError, answer: Answer): void {
  node.on("input", (msg, _send, done) => {
    const source = arriveAtEnd(context, node, msg);
    if (!source) return done();
    const refuse = (error: unknown): void => {
      if (!source.run) answer(msg, refusedReceipt(error));
      done(error);
    };
    if (port instanceof RefusedError) return refuse(port);
    if (source.run) {
      port.reception.stage(msg, source, (receipt) => answer(msg, receipt));
      return done();
    }
    port.reception.accept(msg, source).then(({ receipt }) => {
      if (receipt instanceof Promise) void receipt.then((outcome) => answer(msg, outcome));
      else answer(msg, receipt);
      done();
    }, refuse);
  });
}

export const setUp: SetUp = (context, node, config) => {
  const { RED, tracker } = context;
  const portNode = new PortNode(context, node, config);
  const { settings, problems } = readSettings(receivePortSchema, config);
  const { orderKey, dedupeKey, partySource, partyValue } = settings;
  const paths = portNode.checkPaths({ orderKey, dedupeKey, partyValue: partySource === "property" ? partyValue : "" });
  for (const { setting } of paths) Object.assign(settings, { [setting]: "" });
  problems.push(...paths, ...brokenRules(receivePortRules, settings));

  const port = portNode.attach(problems, (broker, owner) => {
    const unguarded = problems.find(({ setting }) => GUARDING.has(setting));
    if (unguarded) throw unguarded;
    if (settings.source === "service") {
      return new Service(dialogsOf(broker).inUse(), settings, portNode.hostFor(0), tracker.output(node, 1));
    }
    return new ReceivePort(
      broker,
      settings,
      portNode.hostFor(0),
      partySource === "http" ? owner.partyKeys() : undefined,
    );
  });
  const answer: Answer = (msg, receipt) => sendReceipt(context, node, receiptMessage(msg, receipt), portNode.closed);
  if (settings.source === "service") node.on("input", (_msg, _send, done) => done(new FaultError(NO_INPUT)));
  else listenToWire(context, portNode, port, answer);
  if (port instanceof RefusedError) return;

  const { decryptionKey, passphrase } = portNode.decryption;
  const host = {
    userDir: userDirOf(RED),
    maxBytes: port.broker.maxBytes,
    decryptionKey,
    passphrase,
    ...flowHost(RED, node),
  };
  portNode.prepare(
    port,
    () => openPipeline(settings, host),
    (pipeline) => port.usePipeline(pipeline),
  );
  try {
    if (settings.source !== "folder" || settings.folder === "") return;
    // Even with a wrong setting it keeps its claim, so that its files wait for it and go to no other port.
    const claim = claimFolder(context, portNode, port, String(config.broker));
    if (problems.length === 0) listenToFolder(context, portNode, port, claim, answer);
  } catch (error) {
    port.settingProblem ??= messageOf(error);
  }
};
