// The way into a receive port. A source stores through `Reception.store`, which finds the sender's party, checks
// for a duplicate and writes the message. A source is the adapter that feeds the port, such as its input wire or a folder.
// The write goes through `storeIncoming` to `Store.commit`. A window has its messages admitted here, and writes them itself.
import type { Fault } from "../../model/failure.js";
import { LOW_DISK } from "../../model/low-disk.js";
import { isRecord, type Msg, type Properties } from "../../model/message.js";
import type { Arrival, Refused, Stored, StoreOutcome, Unavailable } from "../../model/source.js";
import { mostBytesKept } from "../../model/window.js";
import type { ReceivePortSettings } from "../../settings/receive-port.js";
import { portPropertiesOf } from "../../settings/subscription.js";
import type { Operation } from "../../store/operations.js";
import type { ReportingPort } from "../failure/fail.js";
import type { Caller } from "../message/caller.js";
import { insertOf, type NewMessage } from "../message/new-message.js";
import type { TargetPort } from "../port/target.js";
import { newMessageOf, OUTSIDE, StagedMessage, type Origin } from "../run/staging.js";
import { holderOfAny, insertsOf, notStored, UnknownPartyError, type Admitted, type Inserts } from "./admitted.js";
import { callers } from "./callers.js";
import {
  dedupeKeyOf,
  expireKey,
  holderOf,
  isFileName,
  keyedAlsoAt,
  keyGoesByPlace,
  takeKey,
  type KeyHold,
} from "./duplicates.js";
import { cannotStore, countAsWaiting, storeIncoming } from "./intake.js";
import { namedPartyOf, type PartyKeys } from "./party.js";
import { keepReply, withKeptReply } from "./replies.js";
import { numberAmong, type Numbered } from "./siblings.js";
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

/** The path of the HTTP request that brought a message, without its query. */
function locationOf({ req }: Msg): string | undefined {
  const url = isRecord(req) ? (req.originalUrl ?? req.url) : undefined;
  return typeof url === "string" ? url.split("?", 1)[0] : undefined;
}

function suspended(message: NewMessage, holds: KeyHold[], fault: Fault): Admitted {
  // The message must not hold up later ones of its lane. An empty key keeps it from counting as a duplicate when resumed.
  message.lane = undefined;
  message.meta.dedupeKey = "";
  return { message, holds, suspendedAs: fault };
}

export class Reception {
  constructor(private readonly port: ReceivingPort) {}

  /** Stores a message from outside any run, and never rejects. */
  store(arrival: Arrival, origin: Origin = OUTSIDE): Promise<StoreOutcome> {
    try {
      const message = this.prepare(arrival.msg, origin, arrival.properties);
      const { signatures } = this.port;
      if (!signatures) return this.storePrepared(message, arrival);
      return this.judge(message, arrival, signatures, () => this.storePrepared(message, arrival)).catch(notStored);
    } catch (error) {
      return Promise.resolve(notStored(error));
    }
  }

  /** Does all that `store` does but the write. @throws FaultError, or rejects with one */
  admit(arrival: Arrival): Admitted | Promise<Admitted> {
    const message = this.prepare(arrival.msg, OUTSIDE, arrival.properties);
    const { signatures } = this.port;
    if (!signatures) return this.complete(message, arrival);
    return this.judge(message, arrival, signatures, async () => this.complete(message, arrival));
  }

  /** Admits what has been refused, to be suspended. If it has no party, it fails for that when it is run. @throws FaultError */
  admitRefused({ msg, properties, key }: Arrival, fault: Fault): Admitted {
    const { settings, broker } = this.port;
    const unauthenticated = settings.unauthenticated === "allow" ? "allow" : "suspend";
    const message = this.prepare(msg, OUTSIDE, properties, unauthenticated, mostBytesKept(broker.maxBytes));
    return suspended(message, key ? [key] : [], fault);
  }

  /** What `store` would answer whatever the payload, for a message that has only its `req` so far. */
  refusalOf(head: Msg): Refused | Unavailable | undefined {
    const { settings, broker, label } = this.port;
    const { partySource, partyValue, unauthenticated } = settings;
    // The headers that describe the content change as it is unpacked.
    const isInHead = partySource === "http" || (partySource === "property" && /^req\b(?!.*content-)/.test(partyValue));
    if (isInHead && unauthenticated === "refuse" && this.partyOf(head) === undefined) {
      return notStored(new UnknownPartyError(label));
    }
    const problem = broker.problem ?? (broker.store.lowDisk ? LOW_DISK : undefined);
    return problem === undefined ? undefined : notStored(cannotStore(this.port, problem));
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
  private complete(message: NewMessage, { msg, key, ordinal, upload, suspendBecause, fault }: Arrival): Admitted {
    if (ordinal) message.meta.ordinal = message.meta.cameAs = ordinal;
    if (upload) message.meta.cameWith = upload;
    const holds: KeyHold[] = key ? [key] : [];
    if (suspendBecause) return suspended(message, holds, { reason: "receive", description: suspendBecause });
    // A message that is going to fail takes no key, so that a corrected one gets in at once.
    if (fault) message.meta.arrivalFault = fault;
    if (fault || !this.checksKeyOnArrival(message)) return { message, holds };
    const numbered = this.numberAmongSiblings(message, msg);
    // A file's name waits for the message's turn, at which its content is compared as well.
    if (!isFileName(this.port.settings, msg)) this.addDedupeKey(holds, message, msg);
    return { message, holds, wasRefused: numbered?.wasRefused };
  }

  /** @throws FaultError */
  private storePrepared(message: NewMessage, arrival: Arrival): Promise<StoreOutcome> {
    const admitted = this.complete(message, arrival);
    const storing = this.storeAdmitted(admitted, arrival);
    const { wasRefused } = admitted;
    if (wasRefused) void storing.then(({ kind }) => kind === "unavailable" && wasRefused());
    return storing;
  }

  private storeAdmitted(admitted: Admitted, arrival: Arrival): Promise<StoreOutcome> {
    const { receipt } = this.port.settings;
    if (receipt === "stored" || !arrival.canWait || admitted.suspendedAs) return this.write(admitted);
    // The caller's deadline is a time by the store's clock, which a store that has just been opened has yet to read.
    return this.port.broker.store.withClock(() => this.storeForCaller(admitted, receipt));
  }

  /** Waits for the verdict on the message's signature. One that settles no party leaves that to the message's turn. */
  private judge<T>(
    message: NewMessage,
    arrival: Arrival,
    signatures: SignatureCheck,
    proceed: () => Promise<T>,
  ): Promise<T> {
    const { port } = this;
    const refuses = port.settings.unauthenticated === "refuse";
    const endWait = countAsWaiting(port, message.body.length);
    return signatures.onArrival(message.body, port.broker.clock.wall(), async (verdict) => {
      endWait();
      const settled = verdict && signatures.settle(message.meta, verdict);
      if (refuses && !settled && !port.stopped) throw cannotStore(port, port.problem ?? "its keys cannot be read");
      if (refuses && settled?.fault) throw new UnknownPartyError(port.label, arrival.fault ?? settled.fault);
      if (settled && !settled.fault) Object.assign(message.meta, settled.changes);
      return proceed();
    });
  }

  /** @throws FaultError */
  private prepare(
    msg: Msg,
    origin: Origin,
    properties?: Properties,
    unauthenticated = this.port.settings.unauthenticated,
    maxBytes?: number,
  ): NewMessage {
    const { port } = this;
    const { partySource } = port.settings;
    const party = partySource === "none" ? origin.lineage.party : this.partyOf(msg);
    const isUnknown = partySource !== "none" && party === undefined && !port.signatures;
    if (isUnknown && unauthenticated === "refuse") throw new UnknownPartyError(port.label);
    const withParty = party === origin.lineage.party ? origin : { ...origin, lineage: { ...origin.lineage, party } };
    const message = newMessageOf(port, msg, withParty, maxBytes);
    const { meta } = message;
    const location = locationOf(msg);
    if (location !== undefined) meta.properties.InboundTransportLocation = location;
    if (properties) {
      // A source may pass on properties that its sender has named, and no sender chooses its own party.
      const { Party: _claimed, ...others } = properties;
      Object.assign(meta.properties, others);
    }
    Object.assign(meta.properties, portPropertiesOf({ name: port.name, publishAs: port.settings.publishAs }));
    if (isUnknown && unauthenticated === "suspend") meta.unauthenticated = true;
    if (!port.assignsLanesLate) message.lane = port.laneOf(msg);
    return message;
  }

  private partyOf(msg: Msg): string | undefined {
    const { settings, partyKeys, signatures } = this.port;
    if (signatures) return undefined;
    if (settings.partySource === "http") return partyKeys?.partyOf(msg);
    return namedPartyOf(this.port, msg);
  }

  /** A `dedupeKey` that the message shows on arrival is checked as it is stored. Any other waits for the pipeline. */
  private checksKeyOnArrival({ meta, parent }: NewMessage): boolean {
    const { settings, signatures } = this.port;
    if (settings.dedupeKey === "" || this.port.isMadeByPipeline(settings.dedupeKey)) return false;
    // What came of a stored message may share its key with its siblings, which only the check at its turn allows for.
    if (parent !== undefined) return false;
    // Keys are kept by party, so a message whose party is not settled can take none.
    return !meta.unauthenticated && (!signatures || meta.signature === "judged");
  }

  private addDedupeKey(holds: KeyHold[], { meta }: NewMessage, msg: Msg): void {
    const { settings } = this.port;
    meta.dedupeKey = dedupeKeyOf(this.port, msg, meta);
    if (meta.dedupeKey === undefined) return;
    meta.keyedAt = keyedAlsoAt(this.port.host.nodeId, meta, meta.dedupeKey);
    holds.push({ key: meta.dedupeKey, milliseconds: settings.dedupeWindow * 1000 });
  }

  private numberAmongSiblings({ meta, body }: NewMessage, msg: Msg): Numbered | undefined {
    const { port } = this;
    if (meta.cameWith === undefined || !keyGoesByPlace(port.settings.dedupeKey)) return undefined;
    const numbered = numberAmong(`${port.host.nodeId} ${meta.cameWith} ${dedupeKeyOf(port, msg, meta)}`, body);
    if (numbered.number > 0) meta.ordinal = meta.cameAs = numbered.number;
    return numbered;
  }

  /** Stores the message of a sender who waits for more than its storing. The outcome's `later` brings that news. */
  private async storeForCaller(admitted: Admitted, wants: Caller["wants"]): Promise<StoreOutcome> {
    const { message } = admitted;
    const { settings, broker } = this.port;
    const { dedupeKey } = message.meta;
    const waits = { id: message.id, wants, deadline: broker.clock.now() + settings.timeout * 1000 };
    const caller: Caller = dedupeKey ? withKeptReply(waits, settings.dedupeWindow) : waits;
    message.meta.caller = caller;
    // The wait begins before the write, because the message may finish before the write is reported.
    const later = callers.wait(caller, broker.clock);
    const outcome = await this.writeUnlessDuplicate(admitted, keepReply(caller));
    if (outcome.kind === "stored") return { ...outcome, later };
    callers.forget(caller.id);
    // A source's own key is the same for all parties, so it must never lead to a reply.
    const getsFirstReply = caller.keptUntil !== undefined && admitted.holds.length === 1;
    if (outcome.kind !== "duplicate" || !getsFirstReply) return outcome;
    return { kind: "stored", id: outcome.id, later: callers.waitForFirst(outcome.id, caller.deadline, broker) };
  }

  /** With or without keys, it resolves one microtask after the write, so that receipts keep the order of arrival. */
  private write(admitted: Admitted): Promise<StoreOutcome> {
    const { message, holds, suspendedAs } = admitted;
    if (holds.length > 0 || suspendedAs) return this.writeUnlessDuplicate(admitted);
    const { port } = this;
    const { id } = message;
    return storeIncoming(port, () => [insertOf(port.queueId, message)]).then(() => ({ kind: "stored", id }), notStored);
  }

  /** Writes the message with its keys in one unit. If a key is taken, names the message that holds it. */
  private async writeUnlessDuplicate(admitted: Admitted, more: Operation[] = []): Promise<StoreOutcome> {
    const { port } = this;
    const { message, holds } = admitted;
    // The inserts name the port's queue, which a new port is given only as its first message is written.
    let inserts: Inserts | undefined;
    const operations = () => [
      ...holds.map((hold) => takeKey(port, hold, message.id)),
      ...(inserts = insertsOf(port, admitted)).operations,
      ...more,
    ];
    try {
      // A key may run out between the refused write and the search for its holder. The write is then tried again.
      while (!(await storeIncoming(port, operations))) {
        const holder = await holderOfAny(port, holds);
        if (holder !== undefined) return { kind: "duplicate", id: holder };
      }
      inserts?.committed?.();
      return { kind: "stored", id: message.id };
    } catch (error) {
      return notStored(error);
    }
  }
}
