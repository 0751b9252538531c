import type { InputHost, SourceRuntime } from "../runtime.js";
import type { Msg } from "../../model/message.js";
import type { StoreOutcome } from "../../model/source.js";
import type { Done, Send } from "../../wires/node-red.js";
import type { source } from "./settings.js";

/** Stores what comes in by a receive port's input, and answers on its receipt output. */
export function storeInput({ originOf, reception, sendReceipt }: InputHost) {
  function answer(msg: Msg, outcome: StoreOutcome, done: Done): void {
    if (outcome.kind === "stored" && outcome.later) void outcome.later.then((later) => sendReceipt(msg, later));
    else sendReceipt(msg, outcome);
    if (outcome.kind === "refused" || outcome.kind === "unavailable") done(outcome.error);
    else done();
  }

  return (msg: Msg, _send: Send, done: Done): void => {
    const origin = originOf(msg);
    if (!origin) return done();
    if (reception instanceof Error) {
      // A run gets no receipt for a refusal: it fails, and its own port keeps the message.
      return origin.run ? done(reception) : answer(msg, { kind: "unavailable", error: reception }, done);
    }
    if (origin.run) {
      reception.stage(msg, origin, (stored) => sendReceipt(msg, stored));
      return done();
    }
    void reception.store({ msg, canWait: true }, origin).then((outcome) => answer(msg, outcome, done));
  };
}

export const runtime: SourceRuntime<typeof source> = { handleInput: storeInput };
