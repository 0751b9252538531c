import path from "node:path";
import type { ReceivePort } from "../../engine/receive/receive-port.js";
import { refusedReceipt } from "../../engine/receive/reception.js";
import { FaultError } from "../../model/failure.js";
import { watchFolder } from "../../adapters/file/reading/watch.js";
import { FolderClaim } from "../../adapters/file/reading/claim.js";
import type { OfferedFile } from "../../adapters/file/reading/host.js";
import type { NodeRed } from "../../wires/node-red.js";
import { userDirOf, type Context } from "../context.js";
import type { PortNode } from "../port-node.js";
import type { Answer } from "./receipts.js";

/** More than any queue's id. */
const QUEUES = 2 ** 32;

/** By the broker node's id, so that a broker keeps its rank when it alone is restarted. */
const brokerRanks = new Map<string, number>();

/** The editor adds a new broker after the others. One inside a subflow has an id that is not in the flows. */
function brokerRankOf(RED: NodeRed, brokerId: string): number {
  const ids: string[] = [];
  RED.nodes.eachNode(({ id, type }) => void (type === "esb-broker" && ids.push(id)));
  for (const id of [...ids, brokerId]) if (!brokerRanks.has(id)) brokerRanks.set(id, brokerRanks.size);
  return brokerRanks.get(brokerId) ?? 0;
}

/**
 * The older port ranks first, so that a pasted copy never takes the files of its original, wherever it stands in the
 * flows. A store numbers its queues as it makes them.
 * @throws SettingError
 */
export function claimFolder(
  { RED, tracker }: Context,
  portNode: PortNode,
  port: ReceivePort,
  brokerId: string,
): FolderClaim {
  const { broker, settings } = port;
  const brokerRank = brokerRankOf(RED, brokerId);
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
  { RED, tracker }: Context,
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
  node.on("close", (removed: boolean, done: () => void) => {
    const closing = watcher.close(removed).finally(done);
    // Only the deploy's end shows whether the port still reads this folder.
    if (!removed && tracker.deploys.inProgress) tracker.deploys.after(() => void closing.then(watcher.clear));
  });
}
