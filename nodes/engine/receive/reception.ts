// The way into a receive port. A source stores through `Reception.store`, which finds the sender's party, checks
// for a duplicate and writes the message. A source is the adapter that feeds the port, such as its input wire or a folder.
// The write goes through `storeIncoming` to `Store.commit`.
import { FaultError, messageOf, type Fault } from "../../model/failure.js";
import { isRecord, type Msg, type Properties } from "../../model/message.js";
import type { Arrival, Refused, Stored, StoreOutcome, Unavailable } from "../../model/source.js";
import type { ReceivePortSettings } from "../../settings/receive-port.js";
import type { Operation } from "../../store/operations.js";
import { insertFailed, type ReportingPort } from "../failure/fail.js";
import { TooLargeError } from "../message/body.js";
import type { Caller } from "../message/caller.js";
import { insertOf, type NewMessage } from "../message/new-message.js";
import type { TargetPort } from "../port/target.js";
import { newMessageOf, OUTSIDE, StagedMessage, type Origin } from "../run/staging.js";
import { callers } from "./callers.js";
import { dedupeKeyOf, expireKey, holderOf, takeKey, type KeyHold } from "./duplicates.js";
import { cannotStore, countAsWaiting, storeIncoming, UnavailableError } from "./intake.js";
import type { PartyKeys } from "./party.js";
import type { SignatureCheck } from "./signatures.js";

/** What a reception uses of its receive port. */
type ReceivingPort = TargetPort &
  ReportingPort & {
    readonly settings: ReceivePortSettings;
    readonly host: { property(msg: Msg, path: string): unknown };
    readonly partyKeys?: PartyKeys;
    readonly signatures?: SignatureCheck;
    readonly stopped: boolean;
    /** A message's lane is known only once the pipeline has run. */
    readonly assignsLanesLate: boolean;
    laneOf(msg: Msg): string | undefined;
    isMadeByPipeline(path: string): boolean;
  };

class UnknownPartyError extends FaultError {
  constructor(label: string, cause?: Fault) {
    const description = `${label} takes messages from known parties only.${cause ? ` ${cause.description}` : ""}`;
    super({ reason: "unauthorized", description, detail: cause?.detail, final: true });
  }
}

/** The error's type decides, and not the step at which it arose, since a message's `meta` is encoded as it is written. */
function notStored(error: unknown): Refused | Unavailable {
  if (error instanceof UnavailableError) return { kind: "unavailable", error };
  if (error instanceof UnknownPartyError) return { kind: "refused", why: "unauthenticated", error };
  if (error instanceof TooLargeError) return { kind: "refused", why: "too-large", error };
  return { kind: "refused", why: error instanceof FaultError ? "unstorable" : "unexpected", error };
}

/** The path of the HTTP request that brought a message, without its query. */
function locationOf({ req }: Msg): string | undefined {
  const url = isRecord(req) ? (req.originalUrl ?? req.url) : undefined;
  return typeof url === "string" ? url.split("?", 1)[0] : undefined;
}

export class Reception {
  constructor(private readonly port: ReceivingPort) {}

  /** Stores a message from outside any run, and never rejects. */
  store(arrival: Arrival, origin: Origin = OUTSIDE): Promise<StoreOutcome> {
    try {
      const message = this.prepare(arrival.msg, origin, arrival.properties);
      const { signatures } = this.port;
      return signatures ? this.storeSigned(message, arrival, signatures) : this.storePrepared(message, arrival);
    } catch (error) {
      return Promise.resolve(notStored(error));
    }
  }

  /** Hands a message from another port's run to this port, in the commit of that run. @throws FaultError */
  stage(msg: Msg, origin: Origin, committed: (stored: Stored) => void): void {
    const staged = new StagedMessage(this.port, this.prepare(msg, origin));
    staged.committed = () => {
      this.port.totals.accepted++;
      committed({ kind: "stored", id: staged.message.id });
    };
    origin.run?.stage(staged);
  }

  /** Lets the `key` of an earlier arrival run out after `milliseconds`. */
  async expireKey(key: string, milliseconds: number): Promise<void> {
    const { port } = this;
    const holder = await holderOf(port, key);
    if (holder === undefined) return;
    await port.broker.store.commit({ operations: [expireKey(port, key, holder, milliseconds)] });
  }

  /** @throws FaultError */
  private storePrepared(
    message: NewMessage,
    { msg, key, ordinal, suspendBecause, fault, canWait }: Arrival,
  ): Promise<StoreOutcome> {
    if (ordinal) message.meta.ordinal = ordinal;
    const holds: KeyHold[] = key ? [key] : [];
    if (suspendBecause) return this.storeSuspended(message, holds, suspendBecause);
    // A message that is going to fail takes no key, so that a corrected one gets in at once.
    if (fault) message.meta.arrivalFault = fault;
    else this.addDedupeKey(holds, message, msg);
    const { receipt } = this.port.settings;
    if (receipt === "stored" || !canWait) return this.write(message, holds);
    // The caller's deadline is a time by the store's clock, which a store that has just been opened has yet to read.
    return this.port.broker.store.withClock(() => this.storeForCaller(message, holds, receipt));
  }

  /** Waits for the verdict on the message's signature. One that settles no party leaves that to the message's turn. */
  private storeSigned(message: NewMessage, arrival: Arrival, signatures: SignatureCheck): Promise<StoreOutcome> {
    const { port } = this;
    const refuses = port.settings.unauthenticated === "refuse";
    const endWait = countAsWaiting(port, message.body.length);
    return signatures
      .onArrival(message.body, port.broker.clock.wall(), async (verdict) => {
        endWait();
        const settled = verdict && signatures.settle(message.meta, verdict);
        if (refuses && !settled && !port.stopped) throw cannotStore(port, port.problem ?? "its keys cannot be read");
        if (refuses && settled?.fault) throw new UnknownPartyError(port.label, arrival.fault ?? settled.fault);
        if (settled && !settled.fault) Object.assign(message.meta, settled.changes);
        return this.storePrepared(message, arrival);
      })
      .catch(notStored);
  }

  /** @throws FaultError */
  private prepare(msg: Msg, origin: Origin, properties?: Properties): NewMessage {
    const { port } = this;
    const { partySource, unauthenticated } = port.settings;
    const party = partySource === "none" ? origin.lineage.party : this.partyOf(msg);
    const isUnknown = partySource !== "none" && party === undefined && !port.signatures;
    if (isUnknown && unauthenticated === "refuse") throw new UnknownPartyError(port.label);
    const withParty = party === origin.lineage.party ? origin : { ...origin, lineage: { ...origin.lineage, party } };
    const message = newMessageOf(port, msg, withParty);
    const { meta } = message;
    const location = locationOf(msg);
    if (location !== undefined) meta.properties.InboundTransportLocation = location;
    meta.properties.ReceivePortName = port.name;
    if (properties) Object.assign(meta.properties, properties);
    if (isUnknown && unauthenticated === "suspend") meta.unauthenticated = true;
    if (!port.assignsLanesLate) message.lane = port.laneOf(msg);
    return message;
  }

  private partyOf(msg: Msg): string | undefined {
    const { settings, host, partyKeys, signatures } = this.port;
    if (signatures) return undefined;
    if (settings.partySource === "http") return partyKeys?.partyOf(msg);
    const name = settings.partySource === "fixed" ? settings.partyValue : host.property(msg, settings.partyValue);
    return (typeof name === "string" && name !== "") || typeof name === "number" ? String(name) : undefined;
  }

  /** A `dedupeKey` that the message shows on arrival is checked as it is stored. Any other waits for the pipeline. */
  private addDedupeKey(holds: KeyHold[], { meta }: NewMessage, msg: Msg): void {
    const { settings, signatures } = this.port;
    if (settings.dedupeKey === "" || this.port.isMadeByPipeline(settings.dedupeKey)) return;
    // Keys are kept by party, so a message whose party is not settled can take none.
    if (meta.unauthenticated || (signatures && meta.signature !== "judged")) return;
    meta.dedupeKey = dedupeKeyOf(this.port, msg, meta);
    if (meta.dedupeKey !== undefined) holds.push({ key: meta.dedupeKey, milliseconds: settings.dedupeWindow * 1000 });
  }

  /** Stores the message of a sender who waits for more than its storing. The outcome's `later` brings that news. */
  private async storeForCaller(message: NewMessage, holds: KeyHold[], wants: Caller["wants"]): Promise<StoreOutcome> {
    const { settings, broker } = this.port;
    const caller = { id: message.id, wants, deadline: broker.clock.now() + settings.timeout * 1000 };
    message.meta.caller = caller;
    // The wait begins before the write, because the message may finish before the write is reported.
    const later = callers.wait(caller, broker.clock);
    const outcome = await this.writeUnlessDuplicate(message, holds);
    if (outcome.kind === "stored") return { ...outcome, later };
    callers.forget(caller.id);
    return outcome;
  }

  private async storeSuspended(message: NewMessage, holds: KeyHold[], description: string): Promise<StoreOutcome> {
    // The message must not hold up later ones of its lane. An empty key keeps it from counting as a duplicate when resumed.
    message.lane = undefined;
    message.meta.dedupeKey = "";
    let failed: ReturnType<typeof insertFailed> | undefined;
    // The inserts name the port's queue, which a new port is given only as its first message is written.
    const inserts = () =>
      (failed = insertFailed(this.port, message, { reason: "transport", description }, 0)).operations;
    const outcome = await this.writeUnlessDuplicate(message, holds, inserts);
    if (outcome.kind === "stored") failed?.committed();
    return outcome;
  }

  /** With or without keys, it resolves one microtask after the write, so that receipts keep the order of arrival. */
  private write(message: NewMessage, holds: KeyHold[]): Promise<StoreOutcome> {
    if (holds.length > 0) return this.writeUnlessDuplicate(message, holds);
    const { port } = this;
    const { id } = message;
    return storeIncoming(port, () => [insertOf(port.queueId, message)]).then(() => ({ kind: "stored", id }), notStored);
  }

  /** Writes the message with its keys in one unit. If a key is taken, names the message that holds it. */
  private async writeUnlessDuplicate(
    message: NewMessage,
    holds: KeyHold[],
    inserts = (): Operation[] => [insertOf(this.port.queueId, message)],
  ): Promise<StoreOutcome> {
    const { port } = this;
    const operations = () => [...holds.map((hold) => takeKey(port, hold, message.id)), ...inserts()];
    try {
      // A key may run out between the refused write and the search for its holder. The write is then tried again.
      while (!(await storeIncoming(port, operations))) {
        for (const { key } of holds) {
          const holder = await holderOf(port, key).catch((error: unknown) => {
            throw cannotStore(port, messageOf(error));
          });
          if (holder !== undefined) return { kind: "duplicate", id: holder };
        }
      }
      return { kind: "stored", id: message.id };
    } catch (error) {
      return notStored(error);
    }
  }
}
