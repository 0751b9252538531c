// How a send port's messages go out: through a transport or on its wires, alone or as a batch.
import { csvNoteLike, csvOf, joinTables, type Csv } from "../../model/csv-payload.js";
import { sentContentTypeOf, setPayload, withoutContent } from "../../model/labels.js";
import { contextWithoutType, propertyFollowsType } from "../../model/message-type.js";
import { requestHeader, type Msg, type Properties } from "../../model/message.js";
import { bodyOf } from "../../model/outgoing-body.js";
import { isPlainUtf8 } from "../../model/output-encodings.js";
import { timeIsUp, type Delivery, type Transport } from "../../model/transport.js";
import { deliversOnWires, type SendPortSettings } from "../../settings/send-port.js";
import type { Operation } from "../../store/operations.js";
import { addressKeyOf } from "../message/address.js";
import { awaitsReply, timeFor } from "../message/caller.js";
import { inCommon } from "../message/common.js";
import { derivedId, keyOf } from "../message/ids.js";
import { propertiesOf } from "../message/meta.js";
import type { Job } from "../port/job.js";
import type { Port } from "../port/port.js";
import { Run } from "../run/run.js";
import { areFollowersWaiting, recordOf } from "./batch-in-flight.js";
import { batchMemberOf, batchOnWires } from "./batch-member.js";
import type { AttemptResult, Jobs } from "./sender.js";

type SendingPort = Port<SendPortSettings>;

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

/**
 * Stores those marks before the batch first goes out, so that it keeps its members and its id through a crash. It also
 * notes that any followers are in flight. Gives false if an operator has taken one away since it was read.
 */
export async function recordBatch(port: SendingPort, jobs: Jobs): Promise<boolean> {
  const { broker, settings } = port;
  if (settings.batchSize > 1) markBatch(jobs);
  const [head, second] = jobs;
  const operations: Operation[] = jobs.filter(({ metaChanged }) => metaChanged).map((job) => job.save());
  if (!second?.follower) {
    if (operations.length > 0) await broker.store.commitWithRetry({ operations });
    return true;
  }
  if (operations.length === 0) operations.push(head.update("active"));
  operations.push(recordOf(jobs, broker.clock.now() + timeFor(port, head)));
  return (await broker.store.commitWithRetry({ operations })) === undefined && areFollowersWaiting(broker, jobs);
}

/** What goes out: the message, or for a port that batches one with an array of all the payloads. */
export function outgoing(port: SendingPort, jobs: Jobs, transport: Transport | undefined): Msg {
  const [first] = jobs;
  const msg = port.settings.batchSize > 1 ? batchOf(port, jobs, transport) : first.attachEsb(first.body(), port.name);
  if (!transport && writesBytes(port, transport)) encodeForWires(msg, port.settings.encoding);
  return msg;
}

function batchOf(port: SendingPort, jobs: Jobs, transport: Transport | undefined): Msg {
  const [{ meta, message, attempt }] = jobs;
  const members = jobs.map((job) => job.attachEsb(job.body(), port.name));
  const { esb: { type: _type, ...esb } = {}, ...rest } = members.map(withoutContent).reduce(inCommon);
  const csv = writesBytes(port, transport) ? csvOf(members[0]?.payload, meta.context) : undefined;
  const payload = writesBytes(port, transport) ? batchToWrite(members, csv) : batchOnWires(members);
  const followed = members.every((member) => propertyFollowsType(member.esb));
  // Tables that are joined begin as the first one does.
  const context = { ...contextWithoutType(esb, followed), ...(csv && { Csv: members[0]?.esb?.context?.Csv }) };
  return { ...rest, payload, esb: { ...esb, id: idOf(jobs), trace: message.trace, attempt, context } };
}

function batchToWrite(members: Msg[], csv: Csv | undefined): unknown {
  if (!csv) return members.map(batchMemberOf);
  const tables = members.map(({ payload }) => payload);
  return joinTables(tables, csv);
}

/** Nodes on the wires write text as UTF-8 themselves, so they are given bytes only for another encoding. */
const writesBytes = ({ settings }: SendingPort, transport: Transport | undefined): boolean =>
  transport !== undefined || (deliversOnWires(settings) && !isPlainUtf8(settings.encoding));

function encodeForWires(msg: Msg, name: string): void {
  const { bytes, encoding } = bodyOf({ payload: msg.payload }, name);
  if (!encoding) return;
  const csv = csvOf(msg.payload, msg.esb?.context);
  if (csv && msg.esb?.context) msg.esb.context.Csv = csvNoteLike(bytes, { ...csv, encoding: name });
  setPayload(msg, bytes, encoding.charset);
}

/** An error message has the properties of the message that failed in its context, where routes do not see them. */
function propertiesToSend([{ meta }, ...rest]: Jobs): Pick<Delivery, "properties" | "ownProperties"> {
  const own = propertiesOf(meta);
  const properties = meta.level === undefined ? own : { ...(meta.context as Properties | undefined), ...own };
  return { properties, ownProperties: rest.reduce((common, job) => inCommon(common, propertiesOf(job.meta)), own) };
}

function deliveryOf({ broker }: Port, jobs: Jobs, msg: Msg): Delivery {
  const [{ meta, message }] = jobs;
  const contentType = sentContentTypeOf(msg);
  return {
    id: idOf(jobs),
    payload: msg.payload,
    type: msg.esb?.type,
    contentType,
    soapAction: contentType && requestHeader(msg, "soapaction"),
    csv: csvOf(msg.payload, meta.context),
    topic: msg.topic,
    ...propertiesToSend(jobs),
    party: meta.party,
    createdAt: broker.store.clock.dateOf(message.createdAt),
    repeated: message.claim > 1,
  };
}

function addressOf(port: Port, transport: Transport | undefined, job: Job): unknown {
  if (transport)
    return transport.addressOf(deliveryOf(port, [job], transport.readsTopic ? { topic: job.body().topic } : {}));
  return addressKeyOf(port.output.downstream().address?.() ?? [], job.message.body, job.meta);
}

/**
 * Tables are joined into one, so they go only with tables that are written alike.
 * @throws FaultError if the message does not fit the port's encoding
 */
function formOf({ settings: { encoding } }: SendingPort, job: Job): unknown {
  if (isPlainUtf8(encoding) && job.meta.context?.Csv === undefined) return undefined;
  const msg = job.body();
  const csv = csvOf(msg.payload, job.meta.context);
  bodyOf({ payload: csv ? msg.payload : [batchMemberOf(msg)], csv }, encoding);
  return csv && [typeof msg.payload, csv.encoding, csv.delimiter, csv.header];
}

/** A batch goes one way, so only those of one address, party and form have the same key. */
export function batchKeyOf(port: SendingPort, transport: Transport | undefined, job: Job): string {
  if (awaitsReply(job)) return job.id;
  try {
    const form = writesBytes(port, transport) ? formOf(port, job) : undefined;
    return keyOf([job.meta.party, addressOf(port, transport, job), form]);
  } catch {
    // It has no address or cannot be written, and fails for that in a batch of its own.
    return job.id;
  }
}

/** Gives nothing if a deploy abandoned the attempt. */
export function tryWire(
  port: SendingPort,
  jobs: Jobs,
  msg: Msg,
  onLate: (result: AttemptResult) => void,
): Promise<AttemptResult | undefined> {
  const [job] = jobs;
  const run = new Run(port, job, true);
  if (port.settings.batchSize > 1) run.batch = jobs;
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
  const cancelTimer = port.broker.clock.after(timeFor(port, job), () => abort.abort(timeIsUp()));
  return transport.send(deliveryOf(port, jobs, msg), abort.signal).finally(cancelTimer);
}
