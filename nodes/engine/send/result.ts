import { messageOf, type Failure } from "../../model/failure.js";
import { setPayload } from "../../model/labels.js";
import { contextWithoutType, propertyFollowsType } from "../../model/message-type.js";
import type { Reply } from "../../model/message.js";
import type { PortSettings } from "../../settings/port.js";
import { encode } from "../../store/codec.js";
import type { Operation } from "../../store/operations.js";
import type { Queue } from "../broker/catalogue.js";
import { inheritedDialog } from "../message/dialog-ref.js";
import { newId } from "../message/ids.js";
import { lineageOf } from "../message/lineage.js";
import { propertiesOf, type Meta } from "../message/meta.js";
import { insertOf } from "../message/new-message.js";
import type { Job } from "../port/job.js";
import type { PortBroker, PortHost } from "../port/port.js";
import { FlowPort } from "../run/flow-port.js";
import type { Output } from "../run/run.js";

/** The queue behind a send port's result output. */
export class ResultPort extends FlowPort {
  constructor(broker: PortBroker, { name, routeFailures, timeout }: PortSettings, host: PortHost) {
    const own = { retryRule: "none", concurrency: 64, ordered: false, orderKey: "", onFailure: "stop" } as const;
    super(broker, "result", { name, routeFailures, timeout, ...own }, host);
  }

  /** A result needs no proof of delivery, so any wires will do. */
  override check(): undefined {
    return undefined;
  }

  override get finishesUnrouted(): boolean {
    return true;
  }
}

export interface ResultQueues {
  /** The result outputs, by the key of their send port's queue. */
  readonly companions: ReadonlyMap<string, { readonly queue?: Queue; readonly output: Output }>;
}

type AckOrNack = { reply: Reply | undefined } | { failure: Failure };

/** A reply that cannot be stored does not undo its delivery. The result goes without it, and says why. */
function contentOf(job: Job, outcome: AckOrNack): { body: Uint8Array; context?: Meta["context"] } {
  if (!("reply" in outcome) || !outcome.reply) return { body: job.message.body };
  const { payload, statusCode, written } = outcome.reply;
  const msg = { ...job.body(), payload, statusCode };
  if (written) setPayload(msg, payload, written.charset);
  // The note that the message was stored with would still fit a table that has since been written in another encoding.
  const context = written?.csv && job.meta.context?.Csv ? { Csv: written.csv } : undefined;
  try {
    return { body: encode(msg), context };
  } catch (error) {
    return {
      body: encode({ ...job.body(), payload: undefined, statusCode }),
      context: { ReplyNotStored: messageOf(error) },
    };
  }
}

/** The ACK or NACK of a delivery, for its port and for those whose backup that port is. None for an unwired output. */
export function resultsOf(
  { broker, queue }: { broker: ResultQueues; queue?: Queue },
  job: Job,
  outcome: AckOrNack,
): Operation[] {
  const results: Operation[] = [];
  const own = queue?.key ?? "";
  for (const key of job.meta.primaries ? [...job.meta.primaries, own] : [own]) {
    const port = broker.companions.get(key);
    if (!port?.queue || !port.output.downstream().wired) continue;
    const { body, context } = contentOf(job, outcome);
    const isReply = "reply" in outcome && outcome.reply !== undefined;
    const properties = propertiesOf(job.meta);
    const sent = { type: job.meta.type, properties, context: job.meta.context };
    const inherited = isReply ? contextWithoutType(sent, propertyFollowsType(sent)) : sent.context;
    const meta: Meta = {
      ...lineageOf(job.meta),
      type: isReply ? undefined : sent.type,
      dialog: inheritedDialog(job.meta),
      properties,
      context: { ...inherited, ...context, DeliveryID: job.id },
      ...("failure" in outcome ? { outcome: "nack", cause: outcome.failure } : { outcome: "ack" }),
    };
    const message = { id: newId(), trace: job.message.trace, parent: job.id, meta, body };
    results.push(insertOf(port.queue.id, message));
  }
  return results;
}
