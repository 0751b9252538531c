import type { DialogError, Ending } from "../../model/dialog.js";
import { failureOf, type Failure } from "../../model/failure.js";
import { MIB } from "../../model/message.js";
import type { RetryRule } from "../../settings/broker.js";
import { decode, encode } from "../../store/codec.js";
import type { Operation } from "../../store/operations.js";
import { retryWait } from "../failure/next-step.js";
import { Job } from "../port/job.js";
import type { Dialogs, Outcome } from "./dialogs.js";
import { dialogFailure, reportSuspended, setAside } from "./leftovers.js";
import { OwnQueue } from "./own-queue.js";
import type { Envelope, Stored } from "./protocol.js";
import { breakOf, CODES, isClosed, type Side } from "./side.js";
import type { Draft } from "./sides.js";
import { parcelOf, WINDOW_BYTES, WINDOW_MESSAGES, windowLength } from "./window.js";
import { remedyFor } from "./withdrawals.js";

const RESENDING: RetryRule = { name: "", retries: Infinity, interval: 0.5, factor: 2, maxInterval: 54 };

const BYTES_OF_ALL_WINDOWS = 16 * MIB;

/** Asks the instance that holds a connection to take a reply which another instance could not send. */
const WAY_BACK_TOPIC = "way back";

/** A lane's next messages, and its side's end if that comes directly after them. */
interface Window {
  head: Job;
  messages: Job[];
  end?: Job;
}

function envelopeOf(side: Side, messages: Job[], ending: Ending | undefined, now: number): Omit<Envelope, "via"> {
  const { id, role: sender, service: fromService, contract, sent, expiresAt } = side;
  // Once the target has been heard from, a repeat can never open the dialog anew, however late it comes.
  const opens = sender === "initiator" && sent === 0 && side.received === 0 && !side.far;
  const lifeLeft = expiresAt === undefined ? undefined : Math.max(0, expiresAt - now);
  const dialog = { sender, fromService, contract, first: sent + 1, opens, lifeLeft, ending };
  return { id, service: side.farService, instance: side.farInstance, parcels: messages.map(parcelOf), dialog };
}

/** A target always has its end acknowledged, since only then will the initiator not open the dialog again. */
function needsTelling(side: Side, broken: DialogError | undefined): boolean {
  if (broken?.code === CODES.lifetime || broken?.code === CODES.gone) return false;
  return side.role === "target" || (side.pinned === true && !side.far);
}

/** The queue in which a dialog's messages stay until the far side has stored them. One window a side is in flight. */
export class Transmitter extends OwnQueue {
  constructor(dialogs: Dialogs) {
    super(dialogs, "transmission");
  }

  protected override get isReady(): boolean {
    return this.dialogs.isReady && super.isReady;
  }

  hear(topic: string, data: Uint8Array): void {
    if (topic !== WAY_BACK_TOPIC || !this.queue) return;
    const { id, instance } = decode<{ id: string; instance: string }>(data);
    if (!this.dialogs.network.peer(instance)) return;
    // The transaction that makes it due also claims it, for this instance.
    void this.broker.store.commit({
      operations: [{ op: "update", id, queue: this.queueId, states: ["retrying"], state: "queued" }],
    });
  }

  protected async handle(head: Job, handle: string): Promise<void> {
    const { dialogs, broker } = this;
    const { wakes } = dialogs;
    const [draft, window] = await Promise.all([dialogs.sides.read(handle), this.windowOf(head)]);
    const { side } = draft;
    const { messages, end } = window;
    if (head.ended) return;
    const now = broker.clock.now();
    const broken = side && breakOf(side, now);
    if (!side || isClosed(side) || (messages.length > 0 ? broken : !needsTelling(side, broken))) {
      return this.settle(draft, window, { count: 0, error: messages.length > 0 ? broken : undefined });
    }

    // Nothing is sent until one instance has answered for the service, so that no message can be stored by two.
    const ending = end && (broken ? { error: broken } : end.meta.ending);
    const envelope = side.pinned ? envelopeOf(side, messages, ending, now) : envelopeOf(side, [], undefined, now);
    const outcome = await dialogs.dispatch(envelope, side.back);
    if (head.ended) return;
    if (outcome.is !== "stored") {
      await this.postpone(head, side, outcome);
      if (dialogs.wakes !== wakes) this.retryNow();
    } else if (side.pinned) {
      const isBackInStep = outcome.error?.code === CODES.outOfStep && (await this.catchUp(draft, window, outcome));
      if (!isBackInStep) await this.settle(draft, window, outcome);
    } else {
      await dialogs.sides.change(draft, (fresh) => {
        fresh.note({ pinned: true, farInstance: outcome.instance, back: outcome.here ? [] : undefined });
        fresh.writes.push({ ...head.update("queued"), failure: null });
      });
    }
  }

  private async windowOf(head: Job): Promise<Window> {
    const { lane } = head.message;
    const bytes = Math.min(WINDOW_BYTES, Math.floor(BYTES_OF_ALL_WINDOWS / this.dispatcher.size));
    const demand = { queue: head.queue, limit: WINDOW_MESSAGES - 1, bytes, room: bytes };
    // After a failure the head goes alone, so that a backlog is not read again for every try.
    const isAlone = lane === undefined || head.isolated || head.meta.ending || head.message.attempts > 0;
    const behind = isAlone ? [] : await this.broker.store.read.followers(demand, lane);
    const messages = [head, ...behind.map((message) => new Job(head.queue, message, true))];
    messages.length = windowLength(messages, bytes);
    return { head, messages, end: messages.at(-1)?.meta.ending && messages.pop() };
  }

  /** False if the far side is not out of step merely because an operator has withdrawn a message. */
  private async catchUp(first: Draft, { messages }: Window, { count }: Stored): Promise<boolean> {
    const refused = messages[count];
    const remedy = refused && (await remedyFor(this.dialogs.broker, first.handle, refused));
    if (!remedy) return false;
    const refusal = await this.dialogs.sides.change(first, (draft) => {
      draft.writes.push(...messages.slice(0, count).map((job) => job.done()), ...remedy.writes);
      if (draft.side) draft.note({ sent: draft.side.sent + count + remedy.skipped });
    });
    if (!refusal) this.totals.delivered += count;
    return true;
  }

  /** Finishes what the far side has stored, and suspends what it never will. */
  private async settle(
    first: Draft,
    { head, messages, end }: Window,
    { count, error }: Pick<Stored, "count" | "error">,
  ): Promise<void> {
    const lost = messages.slice(count);
    const farService = head.meta.dialog?.farService;
    const why = error ? `failed with error ${error.code}` : "ended";
    const description = `The dialog with "${farService}" ${why} before the message was acknowledged.`;
    let failure: Failure | undefined;
    const refusal = await this.dialogs.sides.change(first, (draft) => {
      const { side, writes } = draft;
      failure = side?.own === "forgotten" ? undefined : dialogFailure(this.name, description, error?.description);
      for (const job of messages.slice(0, count)) writes.push(job.done());
      for (const job of lost) writes.push(setAside(job.update("queued"), failure, this.broker.clock.now()));
      if (side && count > 0) draft.note({ sent: side.sent + count });
      if (error) draft.on({ is: "give-up", error: { code: error.code, description: error.description } });
      // An end behind refused messages has not been heard, and goes again by itself.
      if (end && lost.length === 0 && (!error || side?.broken)) {
        writes.push(end.done());
        draft.on({ is: "drained" });
      } else if (end === head) writes.push(head.update("queued"));
    });
    if (refusal) return;
    this.totals.delivered += count;
    if (failure) for (const job of lost) reportSuspended(this, job, failure);
  }

  private async postpone(head: Job, side: Side, { is, why }: Exclude<Outcome, Stored>): Promise<void> {
    const { attempt: attempts, id } = head;
    const now = this.broker.clock.now();
    const failure = failureOf(
      { reason: is === "delayed" ? "no-route" : "transport", description: why },
      this.name,
      attempts,
    );
    const due = Math.min(
      now + Math.ceil(retryWait(RESENDING, attempts, Math.random()) * 1000),
      (side.broken ? undefined : side.expiresAt) ?? Infinity,
    );
    const history = attempts === 1 ? { at: now, event: "retrying", attempt: attempts, failure } : undefined;
    const operations: Operation[] = [{ ...head.update("retrying"), due, attempts, crashes: 0, failure, history }];
    const instance = side.back?.[0];
    if (instance !== undefined && !this.dialogs.network.peer(instance)) {
      operations.push({ op: "signal", topic: WAY_BACK_TOPIC, data: encode({ id, instance }) });
    }
    await this.broker.store.commitWithRetry({ operations });
    if (is === "delayed" && attempts === 1 && this.dialogs.isReady) this.dialogs.tables.report("delayed", why, [id]);
  }
}
