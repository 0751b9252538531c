// A run is all that follows from a port sending one stored message down its wires. `wires/` follows the message from node
// to node. The nodes at which it ends, such as send ports and acknowledge nodes, tell the run what they make of it, but
// store nothing: such a node asks `wires/` which run its `msg` belongs to, and `SendPort.take`, for one, then calls
// `stage`. Once no node is at work on the message, `wires/` calls `conclude`, and the port learns how the run has ended.
import type { Cancel } from "../../model/clock.js";
import type { Fault, Reason } from "../../model/failure.js";
import type { Msg, Reply } from "../../model/message.js";
import type { BrokerSettings, RetryRule } from "../../settings/broker.js";
import type { Operation } from "../../store/operations.js";
import type { FailureServices, ReportingPort } from "../failure/fail.js";
import type { OverdueAttempt } from "../memory/overdue.js";
import type { AddressPart } from "../message/address.js";
import { awaitsReply } from "../message/caller.js";
import { agreed } from "../message/common.js";
import type { Meta } from "../message/meta.js";
import type { Job } from "../port/job.js";
import type { TargetBroker } from "../port/target.js";

/** Work that a node has added to a run, such as a message for a send port. It is written when the run succeeds, or never. */
export interface Staged {
  readonly broker: TargetBroker;
  /** Its place among the messages of an ordered port depends on when the run commits. */
  readonly ordered?: boolean;
  /** One of its guards is likely to fail, and have it written again. Later runs wait for it, lest they overtake it. */
  readonly mayBeRewritten?: boolean;
  /** It fails the message on purpose, with this fault. */
  readonly rejects?: Fault;
  /** Reads what `operations` needs. It is called again if one of their guards fails. @throws FaultError */
  prepare?(): Promise<void>;
  /** A deploy has made it out of date, so its run must be repeated. */
  readonly isOutdated?: boolean;
  operations(): Operation[];
  /** It is called, without `this`, once the work is on disk. `operations` may set it. */
  committed?: () => void;
}

/** What a run's new messages take from its own, besides their lineage. */
type Inherited = Pick<Meta, "cause" | "group">;

/** What the wires of one output lead to. */
export interface Downstream {
  /** The output has a wire to a node that is running. */
  wired: boolean;
  /** It has no wire, not even to a disabled node. */
  bare?: boolean;
  /** They lead to an acknowledge node. */
  acknowledge: boolean;
  /** They lead to a port, a dialog node or a dead-letter node. */
  port: boolean;
  /** They lead to a port that keeps order. */
  orderedPort: boolean;
  /** Whether they lead to the node with this id. That is not known of a disabled one. */
  reaches?(nodeId: string): boolean | undefined;
  /** Whether every message that takes them comes to the node with this id. */
  alwaysReaches?(nodeId: string): boolean;
  /** The ids of nodes that cannot confirm a delivery, on a way where no other node can. */
  blindDestinations?: Set<string>;
  /** Why the port could not tell a delivery from a loss on these wires. The broker's `confirmingTypes` are trusted. */
  problem?(confirmingTypes: string[]): Error | undefined;
  /** Whether a node on the way is not ready, as while its map is compiled. If so, `wake` is called when it is. */
  waitForNodes?(wake: () => void): boolean;
  /** What the nodes on the way read of a message, also behind later ports. */
  address?(): AddressPart[];
  /** For a receive port: the same, with what the port itself reads. */
  addressOnArrival?(): AddressPart[];
  /** What to tell the user about nodes on the way that do less than they seem to, such as MQTT with QoS 0. */
  warnings: { kind: "qos" | "mqttVersion" | "response"; text: string }[];
}

/** What `wires/` knows of a run's way through the flow. */
export interface Trail {
  /** Adds to the fault where the message is, or where it stopped, and what to do about that. */
  explain(fault: Fault): Fault;
  /** Stops following the run. */
  close(succeeded: boolean): void;
}

/** One output of a node, on which a port starts its runs. */
export interface Output {
  downstream(): Downstream;
  /** Sends the message and follows it, until it calls `run.conclude` or `run.abandon` or the trail is closed. */
  follow(msg: Msg, run: Run): Trail;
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

/** A run is abandoned when something that is no fault of its message, such as a deploy, interrupts it. */
export type Conclusion = "succeeded" | "abandoned" | Fault;

/** How long after its timeout an attempt's answer is still listened for, at least. */
const LATE_ANSWER_MS = 60_000;

export class Run {
  readonly staged: Staged[] = [];
  /** The id of the message that it runs, or of the batch. */
  subject = "";
  /** The destination's answer, as it reached an acknowledge node. */
  reply?: Reply;
  /** How many of its messages found no route, at a port that finishes those instead of failing them. */
  unrouted = 0;
  /** How many of its messages a route table discarded, because no matching route takes their party. */
  discarded = 0;
  /** Called if an attempt that has timed out succeeds after all. */
  onLateSuccess?: () => void;
  /** For an attempt whose payload is a list: the messages that it is made of. */
  batch?: Job[];
  private sharedByBatch?: Inherited;

  private fault?: Fault;
  /** Why a send port would not take the message, which matters only if nothing else does. */
  private refusal?: Fault;
  /** The message has come to a node at which runs end, such as a port. If it never does, it has found no route. */
  private reachedEnd = false;
  /** A node, as a rule an acknowledge node, has told what became of an attempt's delivery. */
  private answered = false;
  private closed = false;
  private trail?: Trail;
  private finish?: (conclusion: Conclusion) => void;
  private cancelTimer?: Cancel;
  private timeoutMs = 0;
  /** How many of its messages are waiting in nodes that are not ready. */
  private suspensions = 0;

  constructor(
    readonly port: RunningPort,
    readonly job: Job,
    /** It is a send port's attempt, which ends only when it is answered. */
    readonly isAttempt: boolean,
  ) {}

  /** Of a batch it is what all members have alike. That is worked out once, since each of its rows may ask. */
  get inherited(): Inherited {
    if (!this.batch) return this.job.meta;
    return (this.sharedByBatch ??= this.batch
      .map(({ meta }): Inherited => meta)
      .reduce((a, b) => ({ cause: agreed(a.cause, b.cause), group: agreed(a.group, b.group) })));
  }

  /** It is an attempt with no answer so far, so it goes on even if no node is at work on it. */
  get awaitsAnswer(): boolean {
    return this.isAttempt && !this.answered && this.fault === undefined;
  }

  /** It has timed out, and is followed only in case its answer is merely late. */
  get isOverdue(): boolean {
    return this.port.overdue.has(this);
  }

  /** Sends the message. `finish` is called once, when the run has ended or after `milliseconds`. */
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
    this.timeoutMs = milliseconds;
    this.startTimer();
    const trail = output.follow(msg, this);
    if (this.closed) trail.close(false);
    else this.trail = trail;
  }

  /** Its message waits in a node that is not ready, so its timeout begins anew at `ready`. A two-way caller's deadline stands. */
  suspendTimeout(ready: Promise<unknown>): void {
    if (this.closed || this.isOverdue || awaitsReply(this.job)) return;
    this.cancelTimer?.();
    this.suspensions++;
    void ready.then(() => {
      if (--this.suspensions === 0 && !this.closed) this.startTimer();
    });
  }

  /**
   * Adds work to be written if the run succeeds. If it `answers`, an attempt waits for no acknowledgement, which by
   * default is so where the wires lead to no acknowledge node.
   */
  stage(staged: Staged, answers = !this.port.output.downstream().acknowledge): void {
    this.staged.push(staged);
    this.reachedEnd = true;
    this.answered ||= answers;
  }

  /** The message has reached an acknowledge node, which has found this fault in the reply, or none. */
  acknowledge(fault: Fault | undefined, reply: Reply): void {
    this.reachedEnd = this.answered = true;
    if (this.fault === undefined) this.reply = reply;
    if (fault) this.recordFault(fault);
  }

  /** The run will fail. The first fault is kept, unless a later one rules out a retry. */
  recordFault(fault: Fault): void {
    if (!this.fault || (fault.final && !this.fault.final)) this.fault = fault;
  }

  /** A send port would not take the message. */
  noteRefusal(fault: Fault): void {
    this.refusal ??= fault;
  }

  /** A route table found no route. */
  missRoute(fault: Fault): void {
    if (this.port.finishesUnrouted) this.unrouted++;
    else this.recordFault(fault);
  }

  /** A route table has let the message go on purpose. */
  discard(): void {
    this.discarded++;
    this.reachedEnd = this.answered = true;
  }

  /** Ends the run, because no node is at work on it any more, or because of `fault`. */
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

  private startTimer(): void {
    this.cancelTimer = this.port.broker.clock.after(this.timeoutMs, () => this.timeOut(this.timeoutMs));
  }

  private timeOut(milliseconds: number): void {
    const seconds = Number((milliseconds / 1000).toPrecision(3));
    const what = this.isAttempt ? "The delivery was not acknowledged" : "The run did not end";
    const fault = this.fault ?? this.refusal ?? this.explained("timeout", `${what} within ${seconds} s.`);
    if (fault.reason !== "timeout" || !this.onLateSuccess) return this.close(fault);
    // The attempt fails now, but its message is still followed, because a late answer saves sending it again.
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

/** Whether the fault is only the destination's "no", such as a 404, which a two-way caller takes as its reply. */
export function isAnswerToCaller(job: Job, fault: Fault | undefined, reply: Reply | undefined): boolean {
  const isRefusal = fault?.reason === "transport" && fault.final === true && reply?.declines === true;
  return isRefusal && awaitsReply(job);
}

/** Node-RED counts the errors on one message and skips Catch nodes at the tenth, so each run starts without one. */
function forgetCaughtError(msg: Msg): void {
  const { error } = msg;
  if (typeof error !== "object" || error === null || !("source" in error)) return;
  if (msg.esb?.context) msg.esb.context.error = error;
  delete msg.error;
}

/** What is wrong with the nodes after a port, such that it must hold its messages. */
export function problemOnWires({ output, broker }: RunningPort): Error | undefined {
  return output.downstream().problem?.(broker.settings.confirmingTypes);
}
