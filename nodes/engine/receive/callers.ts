// A caller is a sender who waits for more than `stored`: for its message to be routed, or for a reply. Its message may
// finish on another instance, so the outcome comes back as a signal through the store.
import type { Cancel, Clock } from "../../model/clock.js";
import type { Failure, Reason } from "../../model/failure.js";
import type { Reply } from "../../model/message.js";
import type { CallerOutcome } from "../../model/source.js";
import { decode, encode } from "../../store/codec.js";
import type { Signal } from "../../store/operations.js";
import type { Caller } from "../message/caller.js";

/** What became of a message, or of one of the documents that it was split into. */
export interface News {
  /** It was split, and this many documents will report. */
  parts?: number;
  duplicateOf?: string;
  reply?: Reply;
  failure?: Failure;
  /** The failure happened at a receive port, so its detail is about what the caller sent. */
  ownDocument?: boolean;
}

export const CALLER_TOPIC = "caller";

/** Tells the caller once the unit that holds this is committed, on whichever instance the caller is. */
export const tellCaller = ({ id }: Caller, news: News): Signal => ({
  op: "signal",
  topic: CALLER_TOPIC,
  data: encode({ id, news }),
});

/** The reasons that blame what the caller sent. */
const BAD_DOCUMENT = new Set<Reason>(["malformed", "unknown-type", "invalid", "decrypt", "unauthorized"]);

function failed(caller: Caller, failure: Failure, ownDocument: boolean, now: number): CallerOutcome {
  const { reason, description, detail } = failure;
  const isBad = ownDocument && BAD_DOCUMENT.has(reason);
  const undelivered = now >= caller.deadline ? "timeout" : "undelivered";
  // Why decryption failed would help someone who is guessing at a message.
  const told = isBad && reason !== "decrypt" && detail !== undefined ? { detail } : {};
  const why = isBad || caller.wants === "routed" ? "unprocessable" : undelivered;
  return { kind: "failed", id: caller.id, why, failure: { reason, description, ...told } };
}

function timedOut({ id, wants }: Caller): CallerOutcome {
  if (wants === "routed") return { kind: "stored", id };
  const description = "No reply came within the port's timeout.";
  return { kind: "failed", id, why: "timeout", failure: { reason: "timeout", description } };
}

interface Waiting {
  caller: Caller;
  clock: Clock;
  /** How many documents of the message have yet to report. */
  outstanding: number;
  wasSplit: boolean;
  /** The first failure among them, which is the answer once all have reported. */
  failure?: CallerOutcome;
  cancelTimer: Cancel;
  answer(outcome: CallerOutcome): void;
}

/** Callers outlive a deploy, so there is one list of them for the process. */
class Callers {
  private readonly waiting = new Map<string, Waiting>();

  wait(caller: Caller, clock: Clock): Promise<CallerOutcome> {
    return new Promise((answer) => {
      const cancelTimer = clock.after(caller.deadline - clock.now(), () => this.finish(caller.id, timedOut(caller)));
      this.waiting.set(caller.id, { caller, clock, outstanding: 1, wasSplit: false, cancelTimer, answer });
    });
  }

  /** Stops waiting, without an answer, for a message that was not stored after all. */
  forget(id: string): void {
    this.waiting.get(id)?.cancelTimer();
    this.waiting.delete(id);
  }

  /** Takes in the data of a signal that `tellCaller` made. */
  hear(data: Uint8Array): void {
    if (this.waiting.size === 0) return;
    const { id, news } = decode<{ id: string; news: News }>(data);
    const waiting = this.waiting.get(id);
    if (!waiting) return;
    if (news.reply) return this.finish(id, { kind: "replied", reply: news.reply });
    if (news.duplicateOf !== undefined && !waiting.wasSplit) {
      return this.finish(id, { kind: "duplicate", id: news.duplicateOf });
    }
    if (news.failure) {
      waiting.failure ??= failed(waiting.caller, news.failure, news.ownDocument === true, waiting.clock.now());
    }
    waiting.wasSplit ||= news.parts !== undefined;
    waiting.outstanding += (news.parts ?? 0) - 1;
    if (waiting.outstanding === 0) this.finish(id, waiting.failure ?? { kind: "routed", id });
  }

  private finish(id: string, outcome: CallerOutcome): void {
    this.waiting.get(id)?.answer(outcome);
    this.forget(id);
  }
}

export const callers = new Callers();
