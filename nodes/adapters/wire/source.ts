import type { InputHost, SourceRuntime } from "../runtime.js";
import type { Origin } from "../../engine/run/staging.js";
import type { SendPort } from "../../engine/send/send-port.js";
import type { Msg } from "../../model/message.js";
import type { Arrival, Refused, StoreOutcome } from "../../model/source.js";
import type { Done, Send } from "../../wires/node-red.js";
import { BodyError, unreadable } from "../request/refusal.js";
import { unpackRequest } from "./http-in.js";
import type { source } from "./settings.js";

const refusalOf = (error: unknown): Refused => ({
  kind: "refused",
  why: error instanceof BodyError ? error.why : "unexpected",
  error,
});

const isNotTaken = (outcome: StoreOutcome) => outcome.kind === "refused" || outcome.kind === "unavailable";

/** Stores what comes in by a receive port's input, and answers on its receipt output. */
export function storeInput({ originOf, maxBytes, replies, reception, sendReceipt }: InputHost) {
  function answer(msg: Msg, outcome: StoreOutcome, done: Done): void {
    if (outcome.kind === "stored" && outcome.later) void outcome.later.then((later) => sendReceipt(msg, later));
    else sendReceipt(msg, outcome);
    if (isNotTaken(outcome)) done(outcome.error);
    else done();
  }

  /** Each file of an upload is a message, and the request gets one receipt for them all. */
  async function storeAll(
    msg: Msg,
    arrivals: Arrival[],
    store: (arrival: Arrival) => Promise<StoreOutcome>,
    done: Done,
  ) {
    const [first] = arrivals;
    if (first && arrivals.length === 1) return answer(msg, await store(first), done);
    if (replies) throw unreadable("This port gives one reply, so it takes one file in each request.");
    const outcomes = await Promise.all(arrivals.map(store));
    done(outcomes.find(isNotTaken)?.error);
    const files = outcomes.map(async (outcome, index) => ({
      name: arrivals[index]?.properties?.SourceFileName?.toString(),
      outcome: (outcome.kind === "stored" && (await outcome.later)) || outcome,
    }));
    sendReceipt(msg, { kind: "several", files: await Promise.all(files) });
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
    const unpacking = unpackRequest(msg, maxBytes);
    if (!unpacking) {
      return void reception.store({ msg, canWait: true }, origin).then((outcome) => answer(msg, outcome, done));
    }
    const store = (arrival: Arrival) => reception.store({ ...arrival, canWait: true }, origin);
    unpacking
      .then((arrivals) => storeAll(msg, arrivals, store, done))
      .catch((error: unknown) => answer(msg, refusalOf(error), done));
  };
}

/** Hands a send port its input, which may be a request straight from `http in`. @throws FaultError */
export function takeUnpacked(port: SendPort, msg: Msg, origin: Origin): Promise<unknown> | undefined {
  const unpacking = origin.run ? undefined : unpackRequest(msg, port.broker.maxBytes);
  if (!unpacking) return port.take(msg, origin);
  const take = async ({ msg: each, properties }: Arrival) =>
    port.take({ ...each, esb: { ...each.esb, properties: { ...each.esb?.properties, ...properties } } }, origin);
  return unpacking.then((arrivals) => Promise.all(arrivals.map(take)));
}

export const runtime: SourceRuntime<typeof source> = { handleInput: storeInput };
