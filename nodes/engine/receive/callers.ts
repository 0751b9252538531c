import type { Cancel, Clock } from "../../model/clock.js";
import type { Failure, Reason } from "../../model/failure.js";
import type { Reply } from "../../model/message.js";
import { decode, encode } from "../../store/codec.js";
import type { Signal } from "../../store/operations.js";
import type { Caller } from "../message/caller.js";

/** What a receive port answers its sender, ready for `http response`. */
export interface Receipt {
  statusCode: number;
  payload: unknown;
  contentType?: string;
}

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

export const accepted = (id: string, status: "stored" | "routed" | "duplicate"): Receipt => ({
  statusCode: 202,
  payload: { id, status },
});

const BAD_DOCUMENT = new Set<Reason>(["malformed", "unknown-type", "invalid", "decrypt", "unauthorized"]);

function failed(caller: Caller, { reason, description, detail }: Failure, ownDocument: boolean, now: number): Receipt {
  const bad = ownDocument && BAD_DOCUMENT.has(reason);
  const undelivered = now >= caller.deadline ? 504 : 502;
  // Why decryption failed would help someone who is guessing at a message.
  const told = bad && reason !== "decrypt" && detail !== undefined ? { detail } : {};
  return {
    statusCode: bad || caller.wants === "routed" ? 422 : undelivered,
    payload: { id: caller.id, status: "failed", reason, description, ...told },
  };
}

function timedOut({ id, wants }: Caller): Receipt {
  if (wants === "routed") return accepted(id, "stored");
  const description = "No reply came within the port's timeout.";
  return { statusCode: 504, payload: { id, status: "failed", reason: "timeout", description } };
}

interface Waiting {
  caller: Caller;
  clock: Clock;
  outstanding: number;
  wasSplit: boolean;
  failure?: Receipt;
  cancelTimer: Cancel;
  answer(receipt: Receipt): void;
}

/** The senders who wait for more than `stored`. They outlive a deploy, so there is one list for the process. */
class Callers {
  private readonly waiting = new Map<string, Waiting>();

  wait(caller: Caller, clock: Clock): Promise<Receipt> {
    return new Promise((answer) => {
      const cancelTimer = clock.after(caller.deadline - clock.now(), () => this.finish(caller.id, timedOut(caller)));
      this.waiting.set(caller.id, { caller, clock, outstanding: 1, wasSplit: false, cancelTimer, answer });
    });
  }

  finish(id: string, receipt: Receipt): void {
    const waiting = this.waiting.get(id);
    this.waiting.delete(id);
    waiting?.cancelTimer();
    waiting?.answer(receipt);
  }

  hear(data: Uint8Array): void {
    if (this.waiting.size === 0) return;
    const { id, news } = decode<{ id: string; news: News }>(data);
    const waiting = this.waiting.get(id);
    if (!waiting) return;
    if (news.reply) {
      const { statusCode = 200, payload, contentType } = news.reply;
      return this.finish(id, { statusCode, payload, contentType });
    }
    if (news.duplicateOf !== undefined && !waiting.wasSplit)
      return this.finish(id, accepted(news.duplicateOf, "duplicate"));
    if (news.failure)
      waiting.failure ??= failed(waiting.caller, news.failure, news.ownDocument === true, waiting.clock.now());
    waiting.wasSplit ||= news.parts !== undefined;
    waiting.outstanding += (news.parts ?? 0) - 1;
    if (waiting.outstanding === 0) this.finish(id, waiting.failure ?? accepted(id, "routed"));
  }
}

export const callers = new Callers();
