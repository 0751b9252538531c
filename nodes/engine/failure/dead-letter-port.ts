import { isDeepStrictEqual } from "node:util";
import type { Fault } from "../../model/failure.js";
import { recordIn, type Msg } from "../../model/message.js";
import type { DeadLetterSettings } from "../../settings/dead-letter.js";
import { readSettings } from "../../settings/fields.js";
import { portSchema } from "../../settings/port.js";
import { lineageOf, type Level } from "../message/lineage.js";
import type { NewMessage } from "../message/new-message.js";
import type { Job } from "../port/job.js";
import type { PortBroker, PortHost } from "../port/port.js";
import { storeIncoming } from "../receive/intake.js";
import { FlowPort } from "../run/flow-port.js";
import type { Run, Staged } from "../run/run.js";
import { newMessageOf, requireQueue, type Origin } from "../run/staging.js";
import type { DeadLetterQueue } from "./dead-letters.js";
import { insertFailed, type ReportingPort } from "./fail.js";
import type { Notice } from "./notices.js";

export interface DeadLetterHost extends PortHost {
  notify(notice: Notice): void;
}

/** What is known of a message's way to the node. */
interface Way {
  /** It has come out of a destination's node. */
  isAnswer?: boolean;
  /** It is all that the flow has made of the run's message. */
  isUndivided?: boolean;
}

/** Whether a node has split it from the batch. The batch itself may be of a sequence that was split before its port. */
function isSplitFrom([first]: Job[], { parts }: Msg): boolean {
  const { id } = recordIn(parts);
  return id !== undefined && id !== recordIn(first?.body().parts).id;
}

/**
 * Whether a message in a send port's attempt is the destination's answer, or a whole batch. The port could send neither
 * again, so the messages that it was sending are rejected in its place.
 */
function standsForDelivery(msg: Msg, { isAttempt, batch }: Run, way: Way): boolean {
  const { statusCode, payload } = msg;
  if (isAttempt && (way.isAnswer || statusCode !== undefined)) return true;
  if (!batch || isSplitFrom(batch, msg)) return false;
  if (Array.isArray(payload)) return payload.length === batch.length;
  const isText = typeof payload === "string" || Buffer.isBuffer(payload);
  return isText && way.isUndivided === true && !batch.some((job) => isDeepStrictEqual(job.body().payload, payload));
}

/** One message for each row, where a batch has been cut to some of them. Kept as one, they would be resumed as a list in a list. */
function rowsOf(msg: Msg, { batch }: Run): Msg[] {
  const { payload } = msg;
  if (!batch || isSplitFrom(batch, msg) || !Array.isArray(payload)) return [msg];
  // Where the members are lists themselves, this may be one of them.
  const isCut =
    payload.length > 0 && payload.length < batch.length && !batch.some((job) => Array.isArray(job.body().payload));
  return isCut ? Array.from(payload, (row: unknown) => ({ ...msg, payload: row })) : [msg];
}

/** The attempts whose messages have been rejected. Several answers may come of one. */
const rejectedDeliveries = new WeakSet<Run>();

/** The queue of a dead-letter node. It runs error messages as a receive port runs messages. */
export class DeadLetter extends FlowPort implements DeadLetterQueue {
  readonly level: Level;
  readonly ports: string[];
  readonly keepOriginal: boolean;
  readonly notify: (notice: Notice) => void;

  constructor(broker: PortBroker, settings: DeadLetterSettings, host: DeadLetterHost) {
    const name = settings.name || `${settings.level} ${host.nodeId}`;
    super(broker, "dead-letter", readSettings(portSchema("none", 64), { name }).settings, host);
    this.level = settings.level;
    this.ports = settings.ports;
    this.keepOriginal = settings.keepOriginal;
    this.notify = host.notify;
  }

  /** With nothing wired to it, an error message could only fail in its turn, and would hide the original's reason. */
  get takesErrorMessages(): boolean {
    return this.queue !== undefined && this.settingProblem === undefined && this.output.downstream().wired;
  }

  /** Fails a message on purpose. In a run this is staged; outside one it is stored. */
  reject(msg: Msg, origin: Origin, detail: string | undefined, way: Way = {}): Promise<void> | undefined {
    const { run } = origin;
    if (!run) return this.rejectAsItIs(msg, origin, detail);
    if (!standsForDelivery(msg, run, way)) {
      for (const row of rowsOf(msg, run)) void this.rejectAsItIs(row, origin, detail);
      return undefined;
    }
    if (rejectedDeliveries.has(run)) return undefined;
    for (const job of run.batch ?? [run.job]) {
      const own = { ...origin, parent: { id: job.id, trace: job.message.trace }, lineage: lineageOf(job.meta) };
      void this.rejectAsItIs(job.attachEsb(job.body(), run.port.name), own, detail);
    }
    rejectedDeliveries.add(run);
    return undefined;
  }

  private rejectAsItIs(msg: Msg, origin: Origin, detail: string | undefined): Promise<void> | undefined {
    const { run } = origin;
    const message = newMessageOf(this, msg, origin);
    // The rejected message is kept at the port whose run it was in, so that it can be resumed there.
    const home = run?.port.broker === this.broker ? run.port : this;
    Object.assign(message.meta, home === this ? { portless: true } : { stage: "past" });
    const rejection = this.rejection(message, home, {
      reason: "rejected",
      description: `${this.label} rejected the message.`,
      detail,
    });
    if (run) return void run.stage(rejection, true);
    return storeIncoming(this, () => rejection.operations()).then(() => rejection.committed?.());
  }

  private rejection(message: NewMessage, home: ReportingPort, fault: Fault): Staged {
    const staged: Staged = {
      rejects: fault,
      broker: this.broker,
      prepare: this.queue ? undefined : () => requireQueue(this),
      operations: () => {
        const { operations, committed } = insertFailed(home, message, fault, 1, this.deadLettersFor(message, home));
        staged.committed = committed;
        return operations;
      },
    };
    return staged;
  }

  /** This node takes the error message, unless the message already is one of its level or above. Then it goes a level up. */
  private deadLettersFor({ meta }: NewMessage, home: ReportingPort): DeadLetterQueue[] {
    const isAboveMessage = meta.level === undefined || (meta.level === "dead-letter" && this.level === "error");
    if (isAboveMessage) return this.takesErrorMessages ? [this] : [];
    const escalates = meta.level === "dead-letter" && this.takesErrorMessages;
    return escalates ? this.broker.deadLetters.covering("error", home.name, meta.failedAt) : [];
  }
}
