import { failureOf, FaultError, messageOf } from "../../model/failure.js";
import type { IncomingFile } from "../../model/file.js";
import { isRecord, type Msg, type Properties } from "../../model/message.js";
import type { Insert } from "../../store/operations.js";
import { TooLargeError } from "../message/body.js";
import type { Caller } from "../message/caller.js";
import { insertOf, type NewMessage } from "../message/new-message.js";
import { newMessageOf, OUTSIDE, StagedMessage, type Origin } from "../run/staging.js";
import { accepted, callers, type Receipt } from "./callers.js";
import { dedupeKeyOf, expireKey, holderOf, takeKey, type KeyHold } from "./duplicates.js";
import { RefusedError, storeIncoming } from "./intake.js";
import type { ReceivePort } from "./receive-port.js";

/** How long a file's key outlives the file, for other instances that had already read it. */
const FILE_KEY_AFTERLIFE_MS = 600_000;

export interface Acceptance {
  /** At once for `stored`; otherwise when the message has been routed, answered or has failed. */
  receipt: Receipt | Promise<Receipt>;
}

export function refusedReceipt(error: unknown): Receipt {
  const statusCode = error instanceof RefusedError ? error.statusCode : error instanceof TooLargeError ? 413 : 422;
  const reason = error instanceof FaultError && error.code === "unauthorized" ? { reason: error.code } : {};
  // What is wrong with the store, and where it is, are for the log and not for the sender.
  const description =
    statusCode === 503 ? "The message cannot be stored at the moment. Send it again later." : messageOf(error);
  return { statusCode, payload: { status: "refused", ...reason, description } };
}

const noEarlier = (): undefined => undefined;

function locationOf({ req }: Msg): string | undefined {
  const url = isRecord(req) ? (req.originalUrl ?? req.url) : undefined;
  return typeof url === "string" ? url.split("?", 1)[0] : undefined;
}

/** The way into a receive port: resolve the party, then store. */
export class Reception {
  constructor(private readonly port: ReceivePort) {}

  /** Stages a message from inside a run. `committed` gets its receipt. @throws FaultError */
  stage(msg: Msg, source: Origin, committed: (receipt: Receipt) => void): void {
    const staged = new StagedMessage(this.port, this.newMessageOf(msg, source, {}));
    staged.committed = () => {
      this.port.totals.accepted++;
      committed(accepted(staged.message.id, "stored"));
    };
    source.run?.stage(staged);
  }

  /** Resolves once a message from outside any run is on disk. @throws FaultError if it is refused */
  accept(msg: Msg, source: Origin): Promise<Acceptance> {
    try {
      const entry = this.newMessageOf(msg, source, {});
      const holds = this.holdsOf(entry, msg);
      const { receipt } = this.port.settings;
      if (receipt !== "stored") return this.storeForCaller(entry, holds, receipt);
      const { id } = entry;
      return this.store(entry, holds).then((first) => ({
        receipt: accepted(first ?? id, first ? "duplicate" : "stored"),
      }));
    } catch (error) {
      return Promise.reject(error);
    }
  }

  private async storeForCaller(entry: NewMessage, holds: KeyHold[], wants: Caller["wants"]): Promise<Acceptance> {
    const { settings, broker } = this.port;
    if (!broker.store.clock.isSet) await broker.store.withClock(async () => {});
    const deadline = broker.clock.now() + settings.timeout * 1000;
    entry.meta.caller = { id: entry.id, wants, deadline };
    const receipt = callers.wait(entry.meta.caller, broker.clock);
    try {
      const first = await this.store(entry, holds);
      if (first !== undefined) callers.finish(entry.id, accepted(first, "duplicate"));
      return { receipt };
    } catch (error) {
      callers.finish(entry.id, refusedReceipt(error));
      throw error;
    }
  }

  /** Stores a file, unless the one with this `key` has been stored before. @throws FaultError */
  async acceptFile(file: IncomingFile): Promise<{ id: string; receipt: Receipt }> {
    const { msg, entry, hold } = this.fileEntryOf(file);
    const first = await this.store(entry, [hold, ...this.holdsOf(entry, msg)]);
    const id = first ?? entry.id;
    return { id, receipt: accepted(id, first === undefined ? "stored" : "duplicate") };
  }

  /**
   * Stores a file that changed after message `earlier` was made of it. Only a person can say whether both should be
   * delivered, so it is suspended. Gives its id. @throws FaultError
   */
  async suspendFile(file: IncomingFile, earlier: string): Promise<string> {
    const { port } = this;
    const { entry, hold } = this.fileEntryOf(file);
    // It must neither hold up the lane of later files nor, when it is resumed, count as a duplicate of the earlier one.
    entry.lane = undefined;
    entry.meta.dedupeKey = "";
    const description =
      `The file was written to after it had been taken as message ${earlier}, which may be incomplete. ` +
      "This message holds the whole file. Check what became of the earlier one, then resume or terminate this one.";
    const failure = failureOf({ reason: "transport", description }, port.name, 0);
    const first = await this.storeOnce(entry, [hold], () => ({
      ...insertOf(port.queueId, entry, "suspended"),
      failure,
    }));
    if (first !== undefined) return first;
    port.totals.failed++;
    port.broker.notices.failed(port, entry, failure, true);
    return entry.id;
  }

  private fileEntryOf(file: IncomingFile): { msg: Msg; entry: NewMessage; hold: KeyHold } {
    const msg = { payload: file.bytes, filename: file.path };
    const entry = this.newMessageOf(msg, OUTSIDE, { SourceFileName: file.name, InboundTransportLocation: file.path });
    return { msg, entry, hold: { key: `file ${file.key}` } };
  }

  /** The file has been removed, so its key is no longer needed. */
  async forgetFile(fileKey: string): Promise<void> {
    const { port } = this;
    const key = `file ${fileKey}`;
    const holder = await holderOf(port, key);
    if (holder === undefined) return;
    await port.broker.store.commit({ operations: [expireKey(port, key, holder, FILE_KEY_AFTERLIFE_MS)] });
  }

  private newMessageOf(msg: Msg, source: Origin, known: Properties): NewMessage {
    const { port } = this;
    const { partySource, unauthenticated } = port.settings;
    const party = partySource === "none" ? source.lineage.party : this.partyOf(msg);
    const isStranger = partySource !== "none" && party === undefined;
    if (isStranger && unauthenticated === "refuse") {
      throw new RefusedError(401, `${port.label} takes messages from known parties only.`, "unauthorized");
    }
    const entry = newMessageOf(
      port,
      msg,
      party === source.lineage.party ? source : { ...source, lineage: { ...source.lineage, party } },
    );
    const { meta } = entry;
    const location = locationOf(msg);
    if (location !== undefined) meta.properties.InboundTransportLocation = location;
    meta.properties.ReceivePortName = port.name;
    Object.assign(meta.properties, known);
    if (isStranger && unauthenticated === "suspend") meta.unauthenticated = true;
    if (!port.assignsLanesLate) entry.lane = port.laneOf(msg);
    return entry;
  }

  private partyOf(msg: Msg): string | undefined {
    const { settings, host, partyKeys } = this.port;
    if (settings.partySource === "http") return partyKeys?.partyOf(msg);
    const name = settings.partySource === "fixed" ? settings.partyValue : host.property(msg, settings.partyValue);
    return (typeof name === "string" && name !== "") || typeof name === "number" ? String(name) : undefined;
  }

  /** A key that the message shows on arrival is checked as it is stored. Any other waits for the pipeline. */
  private holdsOf({ meta }: NewMessage, msg: Msg): KeyHold[] {
    const { settings, host } = this.port;
    if (settings.dedupeKey === "" || meta.unauthenticated || this.port.isMadeByPipeline(settings.dedupeKey)) return [];
    meta.dedupeKey = dedupeKeyOf(host.property(msg, settings.dedupeKey), meta.party);
    if (meta.dedupeKey === undefined) return [];
    return [{ key: meta.dedupeKey, milliseconds: settings.dedupeWindow * 1000 }];
  }

  /** Gives the id of an earlier message that holds one of the keys, in which case nothing is stored. */
  private store(entry: NewMessage, holds: KeyHold[]): Promise<string | undefined> {
    const { port } = this;
    if (holds.length > 0) return this.storeOnce(entry, holds, () => insertOf(port.queueId, entry));
    return storeIncoming(port, () => [insertOf(port.queueId, entry)]).then(noEarlier);
  }

  private async storeOnce(entry: NewMessage, holds: KeyHold[], insert: () => Insert): Promise<string | undefined> {
    const { port } = this;
    const operations = () => [...holds.map((hold) => takeKey(port, hold, entry.id)), insert()];
    while (!(await storeIncoming(port, operations))) {
      try {
        for (const { key } of holds) {
          const holder = await holderOf(port, key);
          if (holder !== undefined) return holder;
        }
      } catch (error) {
        throw new RefusedError(503, `${port.label} cannot store the message: ${messageOf(error)}.`);
      }
    }
    return undefined;
  }
}
