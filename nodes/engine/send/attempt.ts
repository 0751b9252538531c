import type { Fault } from "../../model/failure.js";
import type { Msg, Reply } from "../../model/message.js";
import type { Transport } from "../../model/transport.js";
import { derivedId } from "../ids.js";
import type { Job } from "../job.js";
import { propertiesOf } from "../meta.js";
import type { Port } from "../port.js";
import { Run, type Staged } from "../run.js";
import { timeFor } from "../two-way.js";

/** One message, or the members of a batch in their order. */
export type Jobs = [Job, ...Job[]];

export interface Tried {
  fault?: Fault;
  reply?: Reply;
  /** What the wires of a `wire` attempt handed to other ports. */
  staged?: Staged[];
}

/** A batch is known by its members, so a receiver can tell a repeat of it from another batch. */
export const idOf = (jobs: Jobs): string => (jobs.length === 1 ? jobs[0].id : derivedId(...jobs.map(({ id }) => id)));

/** What goes out: the message, or for a port that batches the first one with an array of all the payloads. */
export function outgoing(port: Port, jobs: Jobs, batches: boolean): Msg {
  const [first, ...rest] = jobs;
  const msg = first.present(first.body(), port.name);
  if (batches && msg.esb) {
    msg.payload = [msg.payload, ...rest.map((job) => job.body().payload)];
    msg.esb.id = idOf(jobs);
    delete msg.esb.type;
  }
  return msg;
}

/** Gives nothing if a deploy abandoned the attempt. */
export function tryWire(port: Port, [job]: Jobs, msg: Msg, onLate: (tried: Tried) => void): Promise<Tried | undefined> {
  const run = new Run(port, job, true);
  run.onLateSuccess = () => onLate({ reply: run.reply, staged: run.staged });
  let resolve: (tried: Tried | undefined) => void;
  const ended = new Promise<Tried | undefined>((given) => (resolve = given));
  run.start(port.outlet, msg, timeFor(port, job), (ending) => {
    // With a fault, what was staged is written only if the fault is a two-way caller's reply.
    const { reply, staged } = run;
    if (ending === "abandoned") resolve(undefined);
    else resolve(ending === "succeeded" ? { reply, staged } : { fault: ending, reply, staged });
  });
  return ended;
}

export async function tryTransport(port: Port, transport: Transport, jobs: Jobs, msg: Msg): Promise<Tried> {
  const [job] = jobs;
  const abort = new AbortController();
  job.work = { abandon: () => abort.abort() };
  const cancelTimer = port.broker.clock.after(timeFor(port, job), job.work.abandon);
  const delivery = {
    id: idOf(jobs),
    payload: msg.payload,
    type: msg.esb?.type,
    properties: propertiesOf(job.meta),
    party: job.meta.party,
    createdAt: job.message.createdAt,
    repeated: job.message.claim > 1,
  };
  return transport.send(delivery, abort.signal).finally(cancelTimer);
}
