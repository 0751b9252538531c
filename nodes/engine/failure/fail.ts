import { failureOf, type Failure, type Fault } from "../../model/failure.js";
import type { RetryRule } from "../../settings/broker.js";
import type { Operation, State } from "../../store/operations.js";
import { newId } from "../message/ids.js";
import { replyDeadlineOf, type Meta } from "../message/meta.js";
import { insertOf, type NewMessage } from "../message/new-message.js";
import { sharingBodies } from "../message/shared-bodies.js";
import type { Job } from "../port/job.js";
import type { Port } from "../port/port.js";
import { tellCaller } from "../receive/callers.js";
import type { DeadLetter } from "./dead-letter-port.js";
import { errorMessageOf, routingReportOf } from "./error-message.js";
import { nextStep, type Step } from "./next-step.js";

export interface WriteOff {
  operations: Operation[];
  committed(): void;
}

/** Who gets the error message. A failure in handling a failure goes one level up, and no further. */
function deadLettersFor(port: Port, meta: Meta, fault: Fault): DeadLetter[] {
  const { deadLetters } = port.broker;
  if (meta.level === undefined)
    return port.settings.routeFailures ? deadLetters.covering("dead-letter", port.name) : [];
  const isSealedOff = meta.sealedFor !== undefined && fault.reason === "unauthorized";
  return meta.level === "error" || isSealedOff ? [] : deadLetters.covering("error", port.name, meta.failedAt);
}

export function ruleFor(port: Port, meta: Pick<Meta, "retryRule">): RetryRule {
  const { broker, settings } = port;
  const rule = broker.retryRule(meta.retryRule ?? settings.retryRule) ?? broker.retryRule(settings.retryRule);
  return rule ?? (broker.retryRule("none") as RetryRule);
}

/** Publishes the error messages, if anyone takes them, and gives the state in which the original stays. */
export function publish(failed: NewMessage, port: Port, fault: Fault, failure: Failure, takers: DeadLetter[]) {
  const operations: Operation[] = takers.map((taker) => errorMessageOf(failed, port, fault, failure, taker));
  const state: State = takers.length === 0 || takers.some(({ keepOriginal }) => keepOriginal) ? "suspended" : "failed";
  const committed = (): void => {
    port.totals.failed++;
    port.broker.notices.failed(port, failed, failure, state === "suspended");
  };
  return { operations, state, committed };
}

function handToBackup(port: Port, backup: Port, failed: NewMessage): Operation {
  const { meta } = failed;
  const primaries = [...(meta.primaries ?? []), port.queue?.key ?? port.name];
  const copy: Meta = { ...meta, primaries, retryRule: undefined, batch: undefined };
  return insertOf(backup.queueId, {
    id: newId(),
    trace: failed.trace,
    parent: failed.id,
    meta: copy,
    body: failed.body,
  });
}

/** The members of a batch share one, so that their retries are due together. */
export interface Moment {
  now: number;
  /** Spreads the wait for a retry. */
  chance: number;
  retryAt?: number;
  /** The seconds for which the port held the message back from a dead destination. */
  heldFor?: number;
}

/** The job is the one that failed, or the first of its batch. */
export function momentAt({ broker }: Port, { meta, message }: Job): Moment {
  return { now: broker.clock.now(), chance: Math.random(), retryAt: message.attempts > 0 ? meta.retryAt : undefined };
}

const backupOf = (port: Port): Port | undefined =>
  port.broker.boundPorts.find(({ kind, name }) => kind === "send" && name === port.backupName);

export function stepFor(port: Port, { meta }: Job, fault: Fault, attempts: number, moment: Moment): Step {
  const { ordered, onFailure } = port.settings;
  const hasBackup = backupOf(port)?.queue !== undefined;
  const hasDeadLetter = deadLettersFor(port, meta, fault).length > 0;
  return nextStep(fault, {
    ...moment,
    // With no one to take over, nothing is gained by giving up on time. In a lane, the wait was for its head.
    heldFor: (hasBackup || hasDeadLetter) && !port.keepsOrder ? moment.heldFor : 0,
    attempts,
    rule: ruleFor(port, meta),
    deadline: replyDeadlineOf(meta),
    hasBackup,
    stopsLane: ordered && onFailure === "stop",
    hasDeadLetter,
  });
}

/** Turns the next step for a failed job into what must be written. */
export function writeOff(port: Port, job: Job, fault: Fault, attempts: number, moment: Moment): WriteOff {
  const { meta, message } = job;
  const { ordered, onFailure } = port.settings;
  const step = stepFor(port, job, fault, attempts, moment);
  const failure = failureOf(fault, port.name, step.attempts);
  if (fault.type !== undefined) job.change({ type: fault.type });
  const failed: NewMessage = { id: job.id, trace: message.trace, meta, body: message.body };
  const settle = (state: State) => ({
    ...job.update(state),
    attempts: failure.attempts,
    crashes: 0,
    failure,
    history: { at: moment.now, event: state, attempt: failure.attempts, failure },
  });

  if (step.kind === "retry") {
    job.change({ retryAt: step.due });
    return { operations: [{ ...settle("retrying"), due: step.due, notBefore: step.notBefore }], committed() {} };
  }
  const backup = backupOf(port);
  if (step.kind === "backup" && backup) {
    const committed = (): void => void port.totals.failed++;
    return { operations: [settle("failed"), handToBackup(port, backup, failed)], committed };
  }

  const others = port.afterFailure(job, failure);
  if (meta.caller) others.push(tellCaller(meta.caller, { failure, ownDocument: port.kind === "receive" }));
  if (fault.reason === "no-route") {
    failure.reportId = newId();
    others.push(routingReportOf(failed, fault, failure, failure.reportId));
  }
  const leavesLane = ordered && onFailure === "continue";
  if (leavesLane) job.change({ notResumable: true });
  const takers = step.kind === "route" ? deadLettersFor(port, meta, fault) : [];
  const { operations, state, committed } = publish(failed, port, fault, failure, takers);
  const move = leavesLane ? { queue: job.queue, lane: undefined } : undefined;
  return { operations: [{ ...settle(state), move }, ...others, ...operations], committed };
}

/** The one way to fail. `attempts` counts those that have been spent. */
export function fail(port: Port, job: Job, fault: Fault, attempts = job.attempt, moment = momentAt(port, job)): void {
  if (job.ended) return;
  port.leave(job, false);
  writeFailure(port, job, fault, attempts, moment);
}

/** For a job that has left its port. */
export function writeFailure(port: Port, job: Job, fault: Fault, attempts: number, moment: Moment): void {
  const { operations, committed } = writeOff(port, job, fault, attempts, moment);
  void port.broker.store.commitWithRetry({ operations: sharingBodies(operations, job) }).then((refusal) => {
    if (refusal === undefined) committed();
    else if (refusal.kind === "error" && port.broker.running) {
      port.host.warn(`The failure of message ${job.id} could not be recorded: ${refusal.message}.`);
    }
  });
}
