// How a send port's messages go out: through a transport or on its wires, alone or as a batch.
import type { Msg } from "../../model/message.js";
import type { Delivery, Transport } from "../../model/transport.js";
import { awaitsReply, timeFor } from "../message/caller.js";
import { derivedId, keyOf } from "../message/ids.js";
import { propertiesOf } from "../message/meta.js";
import type { Job } from "../port/job.js";
import type { Port } from "../port/port.js";
import { Run } from "../run/run.js";
import { batchMemberOf } from "./batch-member.js";
import type { AttemptResult, Jobs } from "./sender.js";

/** A batch is known by its members, so a receiver can tell a repeat of it from another batch. */
export const idOf = (jobs: Jobs): string => (jobs.length === 1 ? jobs[0].id : derivedId(...jobs.map(({ id }) => id)));

/** Marks the members of a batch, by which it is put together again for a repeat. */
export function markBatch(jobs: Jobs): void {
  const id = idOf(jobs);
  // An ordered batch is whatever follows its head.
  jobs.forEach((job, index) => {
    if (!job.follower && job.meta.batch?.id !== id) job.change({ batch: { id, size: jobs.length, index } });
  });
}

/** Stores those marks before the batch first goes out, so that it keeps its members and its id through a crash. */
export async function recordBatch({ broker }: Port, jobs: Jobs): Promise<void> {
  markBatch(jobs);
  const operations = jobs.filter(({ metaChanged }) => metaChanged).map((job) => job.save());
  if (operations.length > 0) await broker.store.commitWithRetry({ operations });
}

/** What goes out: the message, or for a port that batches the first one with an array of all the payloads. */
export function outgoing(port: Port, jobs: Jobs, batches: boolean): Msg {
  const [first, ...rest] = jobs;
  const msg = first.attachEsb(first.body(), port.name);
  if (batches && msg.esb) {
    msg.payload = [batchMemberOf(msg), ...rest.map((job) => batchMemberOf(job.body()))];
    msg.esb.id = idOf(jobs);
    delete msg.esb.type;
  }
  return msg;
}

function deliveryOf({ broker }: Port, jobs: Jobs, msg: Msg): Delivery {
  const [{ meta, message }] = jobs;
  return {
    id: idOf(jobs),
    payload: msg.payload,
    type: msg.esb?.type,
    properties: propertiesOf(meta),
    party: meta.party,
    createdAt: broker.store.clock.dateOf(message.createdAt),
    repeated: message.claim > 1,
  };
}

function addressOf(port: Port, transport: Transport | undefined, job: Job): unknown {
  if (transport) return transport.addressOf(deliveryOf(port, [job], {}));
  const { addressPaths = [] } = port.output.downstream();
  const msg = addressPaths.length > 0 ? job.attachEsb(job.body(), port.name) : {};
  return addressPaths.map((path) => port.host.property(msg, path));
}

/** A batch goes where its first message says, so only those of one address and one party have the same key. */
export function batchKeyOf(port: Port, transport: Transport | undefined, job: Job): string {
  if (awaitsReply(job)) return job.id;
  try {
    return keyOf([job.meta.party, addressOf(port, transport, job)]);
  } catch {
    // It has no address, and fails for that in a batch of its own.
    return job.id;
  }
}

/** Gives nothing if a deploy abandoned the attempt. */
export function tryWire(
  port: Port,
  [job]: Jobs,
  msg: Msg,
  onLate: (result: AttemptResult) => void,
): Promise<AttemptResult | undefined> {
  const run = new Run(port, job, true);
  run.onLateSuccess = () => onLate({ reply: run.reply, staged: run.staged });
  let resolve: (result: AttemptResult | undefined) => void;
  const ended = new Promise<AttemptResult | undefined>((given) => (resolve = given));
  run.start(port.output, msg, timeFor(port, job), (ending) => {
    // With a fault, what was staged is written only if the fault is a two-way caller's reply.
    const { reply, staged } = run;
    if (ending === "abandoned") resolve(undefined);
    else resolve(ending === "succeeded" ? { reply, staged } : { fault: ending, reply, staged });
  });
  return ended;
}

export async function tryTransport(port: Port, transport: Transport, jobs: Jobs, msg: Msg): Promise<AttemptResult> {
  const [job] = jobs;
  const abort = new AbortController();
  job.work = { abandon: () => abort.abort() };
  const cancelTimer = port.broker.clock.after(timeFor(port, job), job.work.abandon);
  return transport.send(deliveryOf(port, jobs, msg), abort.signal).finally(cancelTimer);
}
