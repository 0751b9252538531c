// The folder source: joins the watcher in reading/ to its receive port.
import path from "node:path";
import type { StoreOutcome } from "../../model/source.js";
import type { NodeRed } from "../../wires/node-red.js";
import type { AdapterSettings, Source, SourceHost, SourceRuntime } from "../runtime.js";
import type { FolderHost, IncomingFile } from "./reading/host.js";
import { Reservation } from "./reading/reservation.js";
import { watchFolder, type FolderWatcher } from "./reading/watch.js";
import type { source } from "./settings.js";

type FolderSettings = AdapterSettings<typeof source>;

/** How long a file's key outlives the file, for other instances that had already read it. */
const KEY_LINGERS_MS = 600_000;
/** More than any queue's id. */
const QUEUES = 2 ** 32;

const storedKeyOf = (fileKey: string): string => `file ${fileKey}`;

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
 * flows.
 * @throws SettingError
 */
function reserveFiles({ folder, pattern }: FolderSettings, host: SourceHost): Reservation {
  const brokerRank = brokerRankOf(host.RED, host.brokerId);
  return new Reservation(path.resolve(host.userDir, folder), pattern, {
    label: host.label,
    rank: () => brokerRank * QUEUES + (host.queueId() ?? QUEUES - 1),
    async ready() {
      await new Promise<void>((resolve) => host.deploys.after(resolve));
      if (host.queueId() === undefined) await host.bound();
    },
    warn: host.warn,
  });
}

async function storeFile(host: SourceHost, file: IncomingFile): Promise<StoreOutcome> {
  // Only a person can say whether both the earlier message and this one should be delivered.
  const suspendBecause =
    file.supersedes &&
    `The file was written to after it had been taken as message ${file.supersedes}, which may be incomplete. ` +
      "This message holds the whole file. Check what became of the earlier one, then resume or terminate this one.";
  const outcome = await host.store({
    msg: { payload: file.bytes, filename: file.path },
    properties: { SourceFileName: file.name, InboundTransportLocation: file.path },
    key: { key: storedKeyOf(file.key) },
    suspendBecause,
  });
  // A refused file is not offered again until it changes, which would be wrong after an error that may pass.
  if (outcome.kind === "refused" && outcome.why === "unexpected") return { kind: "unavailable", error: outcome.error };
  const isTaken = outcome.kind === "stored" || outcome.kind === "duplicate";
  if (isTaken && !suspendBecause) host.sendReceipt({ filename: file.path }, outcome);
  return outcome;
}

function create(settings: FolderSettings, host: SourceHost): Source {
  // A port with another wrong setting still reserves its files, so that they wait for it and go to no other port.
  const reservation = settings.folder === "" ? undefined : reserveFiles(settings, host);
  const folderHost: FolderHost = {
    ...host,
    store: (file) => storeFile(host, file),
    forget: (key) => host.expireKey(storedKeyOf(key), KEY_LINGERS_MS),
  };
  let watcher: FolderWatcher | undefined;
  return {
    start() {
      watcher = watchFolder(settings, folderHost, reservation);
    },
    stop(removed) {
      reservation?.release();
      if (!watcher) return undefined;
      const { clear } = watcher;
      const closing = watcher.close(removed);
      // Only the deploy's end shows whether the port still reads this folder.
      if (!removed && host.deploys.inProgress) host.deploys.after(() => void closing.then(clear));
      return closing;
    },
  };
}

export const runtime: SourceRuntime<typeof source> = { create };
