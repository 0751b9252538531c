import type { Cancel } from "../../model/clock.js";
import type { Fault, Reason } from "../../model/failure.js";
import type { Msg, Reply } from "../../model/message.js";
import type { BrokerSettings, RetryRule } from "../../settings/broker.js";
import type { Operation } from "../../store/operations.js";
import type { FailureServices, ReportingPort } from "../failure/fail.js";
import type { OverdueAttempt } from "../memory/overdue.js";
import { awaitsReply } from "../message/caller.js";
import type { Job } from "../port/job.js";
import type { TargetBroker } from "../port/target.js";

/** Work that a run has handed to an end. It is written with the run's own completion, or not at all. */
export interface Staged {
  readonly broker: TargetBroker;
  /** Its place among the messages of an ordered port depends on when the run commits. */
  readonly ordered?: boolean;
  /** Its first write may well meet a conflict, so the runs behind it wait until it is on disk. */
  readonly mayBeRewritten?: boolean;
  /** It fails the message on purpose. */
  readonly rejects?: boolean;
  /** Reads what `operations` needs. It is called again if one of their guards fails. @throws FaultError */
  prepare?(): Promise<void>;
  /** A deploy has made it out of date, so its run must be repeated. */
  readonly isOutdated?: boolean;
  operations(): Operation[];
  /** Read once `operations` has been called, and called without `this`. */
  committed?: () => void;
}

/** What a run, and the nodes that it visits, need of the broker. */
export interface RunServices {
  readonly settings: Pick<BrokerSettings, "confirmingTypes" | "filterTypes">;
  retryRule(name: string): RetryRule | undefined;
}

/** The port that has started a run. A dead-letter node on the run's way may fail a message at it. */
export interface RunningPort extends ReportingPort {
  readonly broker: TargetBroker & FailureServices & RunServices;
  readonly settings: { readonly timeout: number };
  readonly output: Output;
  readonly finishesUnrouted: boolean;
  readonly overdue: Set<OverdueAttempt>;
  /** Makes its waiting retries due, for a node that learns that its destination is back. */
  readonly retryNow: () => void;
}

/** Why the port must hold its messages, among the nodes after it. */
export function problemOnWires({ output, broker }: RunningPort): string | undefined {
  return output.downstream().problem?.(broker.settings.confirmingTypes);
}

export type Conclusion = "succeeded" | "abandoned" | Fault;

/** How long after its timeout an attempt's answer is still listened for, at least. */
const LATE_ANSWER_MS = 60_000;

/** All that follows from a port sending one stored message down its wires. */
export class Run {
  readonly staged: Staged[] = [];
  /** The id of the message that it runs, or of the batch. */
  subject = "";
  /** The message at an acknowledge node. */
  reply?: Reply;
  /** How many of its messages a route table let go on purpose. */
  unrouted = 0;
  discarded = 0;
  /** Called if an attempt that has timed out succeeds after all. */
  onLateSuccess?: () => void;

  private fault?: Fault;
  /** Why a send port would not take the message, which matters only if nothing else does. */
  private refusal?: Fault;
  private reachedEnd = false;
  private answered = false;
  private closed = false;
  private trail?: Trail;
  private finish?: (conclusion: Conclusion) => void;
  private cancelTimer?: Cancel;

  constructor(
    readonly port: RunningPort,
    readonly job: Job,
    /** It is a send port's attempt, which ends only when it is answered. */
    readonly isAttempt: boolean,
  ) {}

  /** Being quiet does not end it yet. */
  get awaitsAnswer(): boolean {
    return this.isAttempt && !this.answered && this.fault === undefined;
  }

  /** It has timed out, and is followed only in case its answer is merely late. */
  get isOverdue(): boolean {
    return this.port.overdue.has(this);
  }

  start(output: Output, msg: Msg, milliseconds: number, finish: (conclusion: Conclusion) => void): void {
    // What an earlier node left on the message must not be taken for this run's result.
    if (msg.statusCode !== undefined && output.downstream().acknowledge) {
      if (msg.esb?.context) msg.esb.context.statusCode = msg.statusCode;
      delete msg.statusCode;
    }
    if (msg.error !== undefined) forgetCaughtError(msg);
    this.subject = msg.esb?.id ?? this.job.id;
    this.finish = finish;
    this.job.work = this;
    this.cancelTimer = this.port.broker.clock.after(milliseconds, () => this.timeOut(milliseconds));
    const trail = output.follow(msg, this);
    if (this.closed) trail.close(false);
    else this.trail = trail;
  }

  stage(staged: Staged, answers = !this.port.output.downstream().acknowledge): void {
    this.staged.push(staged);
    this.reachedEnd = true;
    this.answered ||= answers;
  }

  acknowledge(fault: Fault | undefined, reply: Reply): void {
    this.reachedEnd = this.answered = true;
    if (this.fault === undefined) this.reply = reply;
    if (fault) this.recordFault(fault);
  }

  /** The worst outcome wins. */
  recordFault(fault: Fault): void {
    if (!this.fault || (fault.final && !this.fault.final)) this.fault = fault;
  }

  noteRefusal(fault: Fault): void {
    this.refusal ??= fault;
  }

  /** A route table found no route. */
  missRoute(fault: Fault): void {
    if (this.port.finishesUnrouted) this.unrouted++;
    else this.recordFault(fault);
  }

  discard(): void {
    this.discarded++;
    this.reachedEnd = this.answered = true;
  }

  /** The run is quiet, or `fault` has ended it. */
  conclude(fault?: Fault): void {
    if (fault) this.recordFault(fault);
    else if (this.staged.length === 0 && isAnswerToCaller(this.job, this.fault, this.reply)) this.fault = undefined;
    if (!this.reachedEnd && !this.fault) {
      if (this.refusal) this.recordFault(this.refusal);
      else if (this.unrouted === 0) {
        this.missRoute(this.explained("no-route", "The message reached no send port or acknowledge node."));
      }
    }
    this.close(this.fault ?? "succeeded");
  }

  abandon(): void {
    this.close("abandoned");
  }

  private explained(reason: Reason, description: string): Fault {
    return this.trail?.explain({ reason, description }) ?? { reason, description };
  }

  private timeOut(milliseconds: number): void {
    const seconds = Number((milliseconds / 1000).toPrecision(3));
    const what = this.isAttempt ? "The delivery was not acknowledged" : "The run did not end";
    const fault = this.fault ?? this.refusal ?? this.explained("timeout", `${what} within ${seconds} s.`);
    if (fault.reason !== "timeout" || !this.onLateSuccess) return this.close(fault);
    const { finish } = this;
    this.finish = undefined;
    const listenFor = Math.max(milliseconds, LATE_ANSWER_MS);
    this.cancelTimer = this.port.broker.clock.after(listenFor, () => this.abandon());
    this.port.overdue.add(this);
    finish?.(fault);
  }

  private close(conclusion: Conclusion): void {
    if (this.closed) return;
    this.closed = true;
    this.cancelTimer?.();
    this.trail?.close(conclusion === "succeeded");
    if (this.finish) return this.finish(conclusion);
    this.port.overdue.delete(this);
    if (conclusion === "succeeded") this.onLateSuccess?.();
  }
}

/** To a two-way caller a 404 is an answer like any other, and nothing that an operator needs to look at. */
export function isAnswerToCaller(job: Job, fault: Fault | undefined, reply: Reply | undefined): boolean {
  const isRefusal = fault?.reason === "transport" && fault.final === true && reply?.declines === true;
  return isRefusal && awaitsReply(job);
}

/** Node-RED counts the errors on one message, and skips Catch nodes at the tenth. */
function forgetCaughtError(msg: Msg): void {
  const { error } = msg;
  if (typeof error !== "object" || error === null || !("source" in error)) return;
  if (msg.esb?.context) msg.esb.context.error = error;
  delete msg.error;
}

/** What the wires of one output lead to. */
export interface Downstream {
  wired: boolean;
  acknowledge: boolean;
  /** A port, a dialog node or a dead-letter node. */
  port: boolean;
  orderedPort: boolean;
  /** The ids of nodes that are a message's only destination, and tell nothing of a delivery. */
  blindDestinations?: Set<string>;
  /** Why these wires could not prove a delivery, given the broker's `confirmingTypes`. */
  problem?(confirmingTypes: string[]): string | undefined;
  /** The `msg` paths from which the nodes on the way take their address. */
  addressPaths?: string[];
  /** Nodes on the way that cannot do what they seem to. */
  warnings: { kind: "qos" | "mqttVersion" | "response"; text: string }[];
}

/** A run's way through the flow, as those who follow it know it. */
export interface Trail {
  /** Adds to the fault where the message is, or where it stopped, and what to do about that. */
  explain(fault: Fault): Fault;
  close(succeeded: boolean): void;
}

/** One output of a node, on which a port starts its runs. */
export interface Output {
  downstream(): Downstream;
  /** Sends the message and follows it, until it calls `run.conclude` or `run.abandon` or the trail is closed. */
  follow(msg: Msg, run: Run): Trail;
}
