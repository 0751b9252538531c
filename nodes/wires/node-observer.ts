import { executionAsyncId } from "node:async_hooks";
import { onRouteOf } from "../engine/run/staging.js";
import { showsAcceptance } from "../adapters/wire/reply.js";
import { FaultError, messageOf, type Fault } from "../model/failure.js";
import { isRecord, type Msg } from "../model/message.js";
import type { LinkedList } from "../model/linked-list.js";
import { adviceOnLoss } from "./advice.js";
import type { Behaviour, Shim, ShimContext } from "./behaviour.js";
import { describe } from "./describe.js";
import { InputQueue, type HookResult } from "./input-queue.js";
import type { Graph } from "./graph.js";
import type { Node, NodeRed, Outputs } from "./node-red.js";
import { behaviourOf, isFilter, takesInput } from "./node-types.js";
import { depart, noteCarried } from "./reported-failures.js";
import { UntrackedReplies } from "./untracked-replies.js";
import type { TcpPeers } from "./tcp-peers.js";
import type { Tokens } from "./tokens.js";
import type { Branch, RaisedError, RunAtNode, TrackedRun, Visit } from "./tracked-run.js";

/** What an observer needs of the tracker. */
export interface ObserverHost {
  readonly openRuns: LinkedList<TrackedRun>;
  readonly tokens: Tokens;
  readonly graph: Graph;
  readonly util: NodeRed["util"];
  readonly tcpPeers: TcpPeers;
  /** The error that Node-RED is handing to Catch nodes at this very moment. */
  catching?: { branch: Branch; raised: RaisedError };
}

/** A handler may take `done` and never call it, so an unknown type is waited for only once it has been seen to call it. */
const seenToCallDone = new Set<string>();

/**
 * Follows the messages of runs through one node. An error, a warning, a close and a send to no wire fire no hook, so
 * this wraps those methods on the node itself, and never on a prototype.
 */
export class NodeObserver implements ShimContext {
  /** The node is being stopped by a deploy. */
  closed = false;
  readonly behaviour: Behaviour;

  private readonly shim: Shim;
  private readonly untrackedReplies?: UntrackedReplies;
  private readonly byMessage = new WeakMap<Msg, Visit[]>();
  private readonly inputQueue: InputQueue;
  /** What the node has warned of in this very tick, with nothing sent since. */
  private warning?: string;
  private lastSender?: TrackedRun;

  constructor(
    readonly node: Node,
    private readonly host: ObserverHost,
  ) {
    const behaviour = (this.behaviour = behaviourOf(node));
    this.shim = behaviour.shim?.(this) ?? {};
    this.inputQueue = new InputQueue(this.shim, (visit) => this.admit(visit));
    if (behaviour.mayReplyUntracked) this.untrackedReplies = new UntrackedReplies(node, host);

    const error = node.error.bind(node);
    node.error = (cause, msg) => {
      this.raise(cause, msg, () => error(cause, msg));
      this.shim.raised?.();
    };
    const close = node.close.bind(node);
    node.close = (removed) => {
      // This comes before the node's own close, because delay and join call a clean `done` on what they discard as they close.
      this.closed = true;
      for (const tracked of host.openRuns.all()) {
        if (tracked.isVisiting(node) || tracked.findAt(node)?.expected) tracked.run.abandon();
      }
      this.inputQueue.close();
      return close(removed);
    };
    if (!behaviour.edits && !behaviour.isInstant) this.interceptWarnings();
    if (this.shim.isConnected || this.shim.statusChanged) this.interceptStatuses();
    if (this.shim.sent || this.untrackedReplies) this.interceptSends();
  }

  get graph(): Graph {
    return this.host.graph;
  }

  get util(): NodeRed["util"] {
    return this.host.util;
  }

  get tcpPeers(): TcpPeers {
    return this.host.tcpPeers;
  }

  enter(msg: Msg, branch: Branch, atNode: RunAtNode): HookResult {
    const { tracked } = branch;
    const isReset = this.behaviour.isReset?.(msg) === true;
    if (isReset) atNode.received--;
    const endsOn = isReset ? "tick" : this.endsOn(tracked);
    return this.inputQueue.pass({ msg, branch, atNode, endsOn, tick: executionAsyncId(), onLeave: [] });
  }

  untrackedInput(msg: Msg): void {
    this.untrackedReplies?.untrackedInput(msg);
    this.shim.untrackedInput?.(msg);
  }

  /** The node has sent one of the run's messages down a wire. */
  sent(tracked: TrackedRun, atNode: RunAtNode): void {
    this.warning = undefined;
    if (this.behaviour.combines) this.lastSender = tracked;
    for (const visit of atNode.visits ?? []) if (visit.endsOn === "send") return tracked.leave(visit);
  }

  done(msg: Msg): void {
    const { node, behaviour, warning, graph } = this;
    const visit = this.visitOf(msg);
    if (!visit || visit.endsOn === "shim") return;
    this.byMessage.get(msg)?.shift();
    seenToCallDone.add(node.type);
    const { branch, atNode } = visit;
    const { tracked } = branch;
    if (!this.untrackedReplies?.awaitAnswer(visit)) tracked.leave(visit);
    if (atNode.sent === 0 && graph.completesToEnd(node)) depart(msg, branch, atNode, behaviour);

    const gaveUp =
      !visit.wasSent && (behaviour.sendsOnSuccess || (warning !== undefined && !isFilter(node, tracked.filterTypes)));
    const isDelivery = behaviour.isDestination && behaviour.confirms && tracked.run.isAttempt;
    if (gaveUp && (isDelivery || graph.leadsToEnd(node) || this.isReliedOn(visit))) {
      const how = warning === undefined ? "did nothing with the message" : "gave up on the message, with a warning";
      this.fail(visit, `${how}. Check that it can work with such a message.`, { detail: warning });
    } else if (atNode.sent === 0 && this.lastSender?.isOpen && this.lastSender !== tracked) {
      const description = `${describe(node)} put messages of different runs together. ${adviceOnLoss(node)}`;
      this.lastSender.failAt(node, { reason: "flow-error", description });
    }
  }

  visits(): Visit[] {
    return this.host.openRuns.all().flatMap((tracked) => [...(tracked.findAt(this.node)?.visits ?? [])]);
  }

  visitOf(msg: Msg): Visit | undefined {
    return this.byMessage.get(msg)?.[0];
  }

  runOf(msg: Msg): { branch: Branch; atNode: RunAtNode } | undefined {
    const branch = this.host.tokens.find(msg);
    const atNode = branch?.tracked.findAt(this.node);
    return branch && atNode && { branch, atNode };
  }

  isReliedOn({ branch: { tracked } }: Visit): boolean {
    const { node } = this;
    return (
      this.graph.completesToEnd(node) || tracked.run.port.output.downstream().blindDestinations?.has(node.id) === true
    );
  }

  fault({ tracked }: Branch, happened: string, more?: Partial<Fault>): Fault {
    const reason = tracked.run.isAttempt && this.behaviour.isDestination ? "transport" : "flow-error";
    return { reason, description: `${describe(this.node)} ${happened}`, ...more };
  }

  fail(visit: Visit, happened: string, more?: Partial<Fault>): void {
    this.endWith(visit, this.fault(visit.branch, happened, more));
  }

  disconnected(visit: Visit): void {
    this.inputQueue.retryOnReturn(visit);
    this.fail(visit, `is not connected${this.behaviour.peer ? ` to ${this.behaviour.peer}` : ""}.`, {
      reason: "transport",
    });
  }

  private endWith(visit: Visit, fault: Fault): false {
    visit.branch.tracked.run.conclude(onRouteOf(visit.branch, fault));
    visit.branch.tracked.leave(visit);
    return false;
  }

  private endsOn({ filterTypes }: TrackedRun): Visit["endsOn"] {
    const { node } = this;
    if (!takesInput(node) && !this.shim.isConnected) return "tick";
    if (this.behaviour.endsOn) return this.behaviour.endsOn;
    if (node._expectedDoneCount > 0) return seenToCallDone.has(node.type) ? "done" : "send";
    const givesNoSign = isFilter(node, filterTypes) || node.wires.every((wires) => wires.length === 0);
    return givesNoSign ? "tick" : "send";
  }

  private admit(visit: Visit): false | undefined {
    const { node, shim } = this;
    const { msg, branch } = visit;
    const { tracked } = branch;
    if (shim.isConnected?.(visit) === false) {
      this.disconnected(visit);
      return false;
    }
    if (!takesInput(node) && (this.graph.leadsToEnd(node) || this.isReliedOn(visit)))
      return this.endWith(visit, this.fault(branch, "takes no messages. Check its settings: the log may say why."));
    const fault = shim.admit?.(visit);
    if (fault) return this.endWith(visit, fault);

    if (this.byMessage.get(msg)?.push(visit) === undefined) this.byMessage.set(msg, [visit]);
    noteCarried(visit, this.behaviour);
    tracked.enter(visit);
    if (visit.endsOn === "tick") setImmediate(() => tracked.leave(visit));
    return undefined;
  }

  private interceptWarnings(): void {
    const warn = this.node.warn.bind(this.node);
    this.node.warn = (text, ...rest) => {
      warn(text, ...rest);
      this.warning = messageOf(text);
      this.shim.warned?.(this.warning);
      queueMicrotask(() => (this.warning = undefined));
    };
  }

  private interceptStatuses(): void {
    const status = this.node.status.bind(this.node);
    this.node.status = (value) => {
      status(value);
      this.shim.statusChanged?.(value);
      this.inputQueue.recheck();
    };
  }

  private interceptSends(): void {
    const { node, shim, untrackedReplies } = this;
    const wrap = (): void => {
      const send = node.send.bind(node);
      node.send = (outputs: Outputs) => {
        this.warning = undefined;
        if (shim.sent?.(outputs) === false) return;
        const visit = isRecord(outputs) ? this.visitOf(outputs) : undefined;
        if (visit) visit.wasSent = true;
        if (untrackedReplies) untrackedReplies.filterSend(outputs, () => send(outputs));
        else send(outputs);
      };
    };
    const updateWires = node.updateWires.bind(node);
    node.updateWires = (wires) => {
      const before = node.send;
      updateWires(wires);
      if (node.send !== before) wrap();
    };
    wrap();
  }

  private faultOf(cause: unknown, branch: Branch, msg?: Msg): Fault {
    if (cause instanceof FaultError) return cause.fault;
    const { run } = branch.tracked;
    // The far side has answered a two-way request, so it must not get it again.
    const final = run.isAttempt && run.job.meta.caller !== undefined && showsAcceptance(msg);
    return this.fault(branch, "raised an error.", { detail: messageOf(cause), final });
  }

  /** An error that names no message is about the one that the node is receiving, or else could be about any in it. */
  private visitsInDoubt(): Visit[] {
    const [visits, tick] = [this.visits(), executionAsyncId()];
    const current = tick === 0 ? [] : visits.filter((visit) => visit.tick === tick);
    return current.length > 0 ? current : visits;
  }

  private raise(cause: unknown, msg: Msg | undefined, handOver: () => void): void {
    const { host } = this;
    const visit = isRecord(msg) ? this.byMessage.get(msg)?.shift() : undefined;
    const branch = visit?.branch ?? (isRecord(msg) ? host.tokens.find(msg) : undefined);
    if (!branch) {
      if (!isRecord(msg) || msg._msgid === undefined)
        for (const each of this.visitsInDoubt()) this.endWith(each, this.faultOf(cause, each.branch));
      return handOver();
    }
    const { tracked } = branch;
    const atNode = tracked.at(this.node);
    atNode.sent++;
    atNode.hasRaised = true;
    const ended = visit ?? atNode.visits?.values().next().value;
    if (ended) tracked.leave(ended);

    // A port may be unable to store the very failure that a node put on the message, which is then the real cause.
    const reported = this.behaviour.end ? tracked.reports?.find(({ hasEscaped }) => hasEscaped) : undefined;
    const fault = reported?.fault ?? onRouteOf(branch, this.faultOf(cause, branch, msg));
    const raised: RaisedError = { fault, caught: false, handled: false };
    (tracked.raised ??= []).push(raised);
    const outer = host.catching;
    host.catching = tracked.isOpen ? { branch, raised } : undefined;
    try {
      handOver();
    } finally {
      host.catching = outer;
    }
    if (!raised.caught) tracked.run.conclude(raised.fault);
  }
}
