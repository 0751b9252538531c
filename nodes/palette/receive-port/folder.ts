import path from "node:path";
import type { Broker } from "../../engine/broker.js";
import type { ReceivePort } from "../../engine/receive/receive-port.js";
import { refusedReceipt } from "../../engine/receive/reception.js";
import { FaultError } from "../../model/failure.js";
import { watchFolder } from "../../transport/folder.js";
import { FolderClaim } from "../../transport/folder/claim.js";
import type { OfferedFile } from "../../transport/folder/host.js";
import { userDirOf, type Context } from "../context.js";
import type { PortNode } from "../port-node.js";
import type { Answer } from "./receipts.js";

/** More than any queue's id. */
const QUEUES = 2 ** 32;

/** The order in which brokers first had a folder source. */
const brokerRanks = new WeakMap<Broker, number>();
let brokers = 0;

/**
 * The older port ranks first, so that a pasted copy never takes the files of its original, wherever it stands in the
 * flows. A store numbers its queues as it makes them.
 * @throws SettingError
 */
export function claimFolder({ RED, tracker }: Context, portNode: PortNode, port: ReceivePort): FolderClaim {
  const { broker, settings } = port;
  const brokerRank = brokerRanks.get(broker) ?? brokers++;
  brokerRanks.set(broker, brokerRank);
  const claim = new FolderClaim(path.resolve(userDirOf(RED), settings.folder), settings.pattern, {
    label: port.label,
    rank: () => brokerRank * QUEUES + (port.queue?.id ?? QUEUES - 1),
    async ready() {
      await new Promise<void>((resolve) => tracker.deploys.after(resolve));
      if (!port.queue) await broker.bound();
    },
    warn: (text) => portNode.node.warn(text),
  });
  portNode.onClose(async () => claim.release());
  return claim;
}

/** @throws SettingError */
export function listenToFolder(
  { RED }: Context,
  portNode: PortNode,
  port: ReceivePort,
  claim: FolderClaim,
  answer: Answer,
): void {
  const { node } = portNode;
  async function store(file: OfferedFile): Promise<string> {
    if (file.supersedes !== undefined) return port.reception.suspendFile(file, file.supersedes);
    const { id, receipt } = await port.reception.acceptFile(file);
    answer({ filename: file.path }, receipt);
    return id;
  }

  const watcher = watchFolder(
    port.settings,
    {
      nodeId: node.id,
      userDir: userDirOf(RED),
      maxBytes: port.broker.maxBytes,
      store: (file) =>
        store(file).catch((error: unknown) => {
          if (!(error instanceof FaultError) || refusedReceipt(error).statusCode === 503) throw error;
          return { refusal: error.message };
        }),
      forget: (key) => port.reception.forgetFile(key),
      warn: (text) => node.warn(text),
      problem(text) {
        if (text !== undefined) node.warn(text);
        portNode.trouble = text;
        portNode.refresh();
      },
    },
    claim,
  );
  node.on("close", (removed: boolean, done: () => void) => void watcher.close(removed).finally(done));
}
