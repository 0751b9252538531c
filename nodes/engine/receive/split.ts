// An interchange is a message that holds many documents. Splitting makes a message of each, in the same queue.
import { FaultError, type Fault } from "../../model/failure.js";
import { isRecord, MIB, type Msg } from "../../model/message.js";
import type { Document, Part, Pipeline } from "../../model/pipeline.js";
import { encode } from "../../store/codec.js";
import type { Insert, Operation } from "../../store/operations.js";
import { encodeBody } from "../message/body.js";
import { newId } from "../message/ids.js";
import type { SplitPlace } from "../message/lineage.js";
import { propertiesOf, type Meta } from "../message/meta.js";
import { insertOf } from "../message/new-message.js";
import type { Job } from "../port/job.js";
import { awaitTurn, requeue } from "../port/requeue.js";
import { succeed, type SucceedingPort } from "../run/succeed.js";
import { tellCaller } from "./callers.js";

/** The receive port whose queue holds the interchange, and gets its documents. */
type SplittingPort = SucceedingPort & {
  readonly assignsLanesLate: boolean;
  laneOf(msg: Msg): string | undefined;
};

/** Documents are written once this much has gathered. */
const WRITE_BYTES = 4 * MIB;

/** Each document repeats its interchange's other properties, so a small interchange could otherwise fill the disk. */
const mostBytesFor = (job: Job): number => Math.max(1024 * MIB, 32 * job.message.body.length);

const TOO_LARGE: Fault = {
  reason: "malformed",
  description:
    "The documents of this interchange are too large together: each repeats the message's other properties. " +
    "Remove large ones before the port.",
};

/** What the pipeline found out about a document, as it is kept. */
export function findingsOf({ type, properties }: Document): Pick<Meta, "type" | "promoted"> {
  return type === undefined ? { promoted: properties } : { type, promoted: { MessageType: type, ...properties } };
}

function metaOfPart(job: Job, part: Part, place: SplitPlace): Meta {
  const meta: Meta = {
    ...job.meta,
    ...findingsOf(part),
    // A bad part meets its fault again on its own run, and so fails as any message does.
    stage: part.fault ? "part" : "valid-part",
    dedupeKey: job.meta.dedupeKey === undefined ? undefined : "",
    documents: undefined,
    splitFrom: [...(job.meta.splitFrom ?? []), place],
  };
  if (part.place !== undefined) meta.place = part.place;
  if (part.envelope) meta.envelope = part.envelope;
  return meta;
}

function stagedPart(port: SplittingPort, job: Job, shared: Msg, part: Part, place: SplitPlace): Insert {
  const meta = metaOfPart(job, part, place);
  const msg = { ...shared, payload: part.payload };
  const lane = port.laneOf({ ...msg, esb: { properties: propertiesOf(meta), party: meta.party, type: meta.type } });
  const body = encodeBody(msg, Infinity);
  const message = { id: newId(), trace: job.message.trace, parent: job.id, meta, body, lane };
  // In a lane, the parts take the place of their interchange, ahead of those that came after it.
  return { ...insertOf(job.queue, message, "staged"), priority: port.assignsLanesLate ? 0 : 1 };
}

/** Writes a chunk of documents while the job keeps its claim. Gives false if the job has ended, before or because of this. */
async function stage(port: SplittingPort, job: Job, operations: Operation[]): Promise<boolean> {
  if (job.ended) return false;
  const refusal = await port.broker.store.commitWithRetry({ operations: [job.update("active"), ...operations] });
  if (refusal?.kind === "error") throw new Error(refusal.message);
  if (refusal) requeue(port, job);
  return !job.ended;
}

/** Stores an interchange's documents a chunk at a time, as `staged` messages that nothing can see, and then releases them together. */
export async function split(port: SplittingPort, pipeline: Pipeline, job: Job, msg: Msg): Promise<void> {
  if (!(await awaitTurn(port, job))) return;
  const children = { queue: job.queue, parent: job.id };
  // An uploaded file is the interchange itself, which must not be stored again with each of its documents.
  const shared = isRecord(msg.req) ? { ...msg, req: { ...msg.req, files: undefined } } : msg;

  // The first write discards the documents that an interrupted split has left behind.
  let pending: Operation[] = job.message.claim > 1 ? [{ op: "discard", ...children }] : [];
  let last: Part | undefined;
  let count = 0;
  let bytes = 0;
  let writtenBytes = 0;
  for await (const parts of pipeline.split(msg)) {
    for (const [index, part] of parts.entries()) {
      if (count > 0 && (index === 0 || bytes - writtenBytes >= WRITE_BYTES)) {
        if (!(await stage(port, job, pending))) return;
        [pending, writtenBytes] = [[], bytes];
      }
      const insert = stagedPart(port, job, shared, part, { interchange: job.id, number: ++count });
      pending.push(insert);
      last = part;
      bytes += insert.body.length + insert.meta.length;
      if (bytes > mostBytesFor(job)) throw new FaultError(TOO_LARGE);
    }
  }
  if (job.ended) return;
  // Only now is it known which document is the last, and that one has yet to be written.
  const latest = pending.at(-1);
  if (last && latest?.op === "insert")
    latest.meta = encode(metaOfPart(job, last, { interchange: job.id, number: count, isLast: true }));
  job.change({ documents: count });
  const own: Operation[] = [job.done(), ...pending, { op: "release", ...children }];
  if (job.meta.caller) own.push(...tellCaller(job.meta.caller, { parts: count }));
  await succeed(port, [job], own);
}
