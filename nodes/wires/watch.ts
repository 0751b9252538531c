import { executionAsyncId } from "node:async_hooks";
import { onRouteOf } from "../engine/run/handover.js";
import { FaultError, messageOf, type Fault } from "../model/failure.js";
import { isRecord, type Msg } from "../model/message.js";
import type { LinkedList } from "../model/linked-list.js";
import { adviceFor } from "./advice.js";
import type { Behaviour, Guard, Watched } from "./behaviour.js";
import { describe } from "./describe.js";
import { Entrance, type Admission } from "./entrance.js";
import type { Graph } from "./graph.js";
import type { Node, NodeRed, Outputs } from "./node-red.js";
import { behaviourOf, isFilter, takesInput } from "./node-types.js";
import { depart, noteCarried } from "./reports.js";
import { Strays } from "./strays.js";
import type { TcpPeers } from "./tcp-peers.js";
import type { Tokens } from "./tokens.js";
import type { Branch, Raised, Stay, Trail, Visit } from "./trail.js";

/** What watches need of the tracker. */
export interface Watcher {
  readonly trails: LinkedList<Trail>;
  readonly tokens: Tokens;
  readonly graph: Graph;
  readonly util: NodeRed["util"];
  readonly tcpPeers: TcpPeers;
  /** The error that Node-RED is handing to Catch nodes at this very moment. */
  catching?: { branch: Branch; raised: Raised };
}

/** A handler may take `done` and never call it, so a type that is not in the table has to be seen to. */
const seenToCallDone = new Set<string>();

/**
 * Follows the messages of runs through one node. An error, a warning, a close and a send to no wire fire no hook, so
 * this wraps those methods on the node itself, and never on a prototype.
 */
export class Watch implements Watched {
  /** It is being stopped by a deploy. */
  closed = false;
  readonly behaviour: Behaviour;

  private readonly guard: Guard;
  private readonly strays?: Strays;
  private readonly byMessage = new WeakMap<Msg, Visit[]>();
  private readonly entrance: Entrance;
  /** What the node has warned of in this very turn, with nothing sent since. */
  private warning?: string;
  private lastSender?: Trail;

  constructor(
    readonly node: Node,
    private readonly watcher: Watcher,
  ) {
    const behaviour = (this.behaviour = behaviourOf(node));
    this.guard = behaviour.guard?.(this) ?? {};
    this.entrance = new Entrance(this.guard, (visit) => this.admit(visit));
    if (behaviour.maySendStrays) this.strays = new Strays(node, watcher);

    const error = node.error.bind(node);
    node.error = (cause, msg) => {
      this.raise(cause, msg, () => error(cause, msg));
      this.guard.raised?.();
    };
    const close = node.close.bind(node);
    node.close = (removed) => {
      // First, because delay and join call a clean `done` on what they discard as they close.
      this.closed = true;
      for (const trail of watcher.trails.all()) {
        if (trail.isVisiting(node) || trail.findStay(node)?.expected) trail.run.abandon();
      }
      this.entrance.close();
      return close(removed);
    };
    if (!behaviour.edits && !behaviour.isInstant) this.hearWarnings();
    if (this.guard.isConnected || this.guard.statusChanged) this.hearStatuses();
    if (this.guard.sent || this.strays) this.hearSends();
  }

  get graph(): Graph {
    return this.watcher.graph;
  }

  get util(): NodeRed["util"] {
    return this.watcher.util;
  }

  get tcpPeers(): TcpPeers {
    return this.watcher.tcpPeers;
  }

  enter(msg: Msg, branch: Branch, stay: Stay): Admission {
    const { trail } = branch;
    const isReset = this.behaviour.isReset?.(msg) === true;
    if (isReset) stay.taken--;
    const endsOn = isReset ? "turn" : this.endsOn(trail);
    return this.entrance.pass({ msg, branch, stay, endsOn, turn: executionAsyncId(), onLeave: [] });
  }

  outsider(msg: Msg): void {
    this.strays?.outsider(msg);
    this.guard.outsider?.(msg);
  }

  /** The node has sent one of the run's messages down a wire. */
  sent(trail: Trail, stay: Stay): void {
    this.warning = undefined;
    if (this.behaviour.combines) this.lastSender = trail;
    for (const visit of stay.visits ?? []) if (visit.endsOn === "send") return trail.leave(visit);
  }

  done(msg: Msg): void {
    const { node, behaviour, warning, graph } = this;
    const visit = this.visitOf(msg);
    if (!visit || visit.endsOn === "guard") return;
    this.byMessage.get(msg)?.shift();
    seenToCallDone.add(node.type);
    const { branch, stay } = visit;
    const { trail } = branch;
    if (!this.strays?.awaitAnswer(visit)) trail.leave(visit);
    if (stay.given === 0 && graph.completesToEnd(node)) depart(msg, branch, stay, behaviour);

    const gaveUp =
      !visit.wasSent && (behaviour.sendsOnSuccess || (warning !== undefined && !isFilter(node, trail.filterTypes)));
    const isDelivery = behaviour.isDestination && behaviour.confirms && trail.run.isAttempt;
    if (gaveUp && (isDelivery || graph.leadsToEnd(node) || this.isReliedOn(visit))) {
      const how = warning === undefined ? "did nothing with the message" : "gave up on the message, with a warning";
      this.fail(visit, `${how}. Check that it can work with such a message.`, { detail: warning });
    } else if (stay.given === 0 && this.lastSender?.isOpen && this.lastSender !== trail) {
      const description = `${describe(node)} put messages of different runs together. ${adviceFor(node)}`;
      this.lastSender.failAt(node, { reason: "flow-error", description });
    }
  }

  visits(): Visit[] {
    return this.watcher.trails.all().flatMap((trail) => [...(trail.findStay(this.node)?.visits ?? [])]);
  }

  visitOf(msg: Msg): Visit | undefined {
    return this.byMessage.get(msg)?.[0];
  }

  placeOf(msg: Msg): { branch: Branch; stay: Stay } | undefined {
    const branch = this.watcher.tokens.find(msg);
    const stay = branch?.trail.findStay(this.node);
    return branch && stay && { branch, stay };
  }

  isReliedOn({ branch: { trail } }: Visit): boolean {
    const { node } = this;
    return this.graph.completesToEnd(node) || trail.run.port.outlet.reach().blindDestinations?.has(node.id) === true;
  }

  fault({ trail }: Branch, happened: string, more?: Partial<Fault>): Fault {
    const reason = trail.run.isAttempt && this.behaviour.isDestination ? "transport" : "flow-error";
    return { reason, description: `${describe(this.node)} ${happened}`, ...more };
  }

  fail(visit: Visit, happened: string, more?: Partial<Fault>): void {
    this.endWith(visit, this.fault(visit.branch, happened, more));
  }

  disconnected(visit: Visit): void {
    this.entrance.retryOnReturn(visit);
    this.fail(visit, `is not connected${this.behaviour.peer ? ` to ${this.behaviour.peer}` : ""}.`, {
      reason: "transport",
    });
  }

  private endWith(visit: Visit, fault: Fault): false {
    visit.branch.trail.run.conclude(onRouteOf(visit.branch, fault));
    visit.branch.trail.leave(visit);
    return false;
  }

  private endsOn({ filterTypes }: Trail): Visit["endsOn"] {
    const { node } = this;
    if (!takesInput(node) && !this.guard.isConnected) return "turn";
    if (this.behaviour.endsOn) return this.behaviour.endsOn;
    if (node._expectedDoneCount > 0) return seenToCallDone.has(node.type) ? "done" : "send";
    const givesNoSign = isFilter(node, filterTypes) || node.wires.every((wires) => wires.length === 0);
    return givesNoSign ? "turn" : "send";
  }

  private admit(visit: Visit): false | undefined {
    const { node, guard } = this;
    const { msg, branch } = visit;
    const { trail } = branch;
    if (guard.isConnected?.(visit) === false) {
      this.disconnected(visit);
      return false;
    }
    if (!takesInput(node) && (this.graph.leadsToEnd(node) || this.isReliedOn(visit)))
      return this.endWith(visit, this.fault(branch, "takes no messages. Check its settings: the log may say why."));
    const fault = guard.admit?.(visit);
    if (fault) return this.endWith(visit, fault);

    if (this.byMessage.get(msg)?.push(visit) === undefined) this.byMessage.set(msg, [visit]);
    noteCarried(visit, this.behaviour);
    trail.enter(visit);
    if (visit.endsOn === "turn") setImmediate(() => trail.leave(visit));
    return undefined;
  }

  private hearWarnings(): void {
    const warn = this.node.warn.bind(this.node);
    this.node.warn = (text, ...rest) => {
      warn(text, ...rest);
      this.warning = messageOf(text);
      this.guard.warned?.(this.warning);
      queueMicrotask(() => (this.warning = undefined));
    };
  }

  private hearStatuses(): void {
    const status = this.node.status.bind(this.node);
    this.node.status = (value) => {
      status(value);
      this.guard.statusChanged?.(value);
      this.entrance.recheck();
    };
  }

  private hearSends(): void {
    const { node, guard, strays } = this;
    const wrap = (): void => {
      const send = node.send.bind(node);
      node.send = (outputs: Outputs) => {
        this.warning = undefined;
        if (guard.sent?.(outputs) === false) return;
        const visit = isRecord(outputs) ? this.visitOf(outputs) : undefined;
        if (visit) visit.wasSent = true;
        if (strays) strays.screen(outputs, () => send(outputs));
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
    const { run } = branch.trail;
    // The far side has answered a two-way request, so it must not get it again.
    const final = run.isAttempt && run.job.meta.caller !== undefined && Number(msg?.statusCode) < 300;
    return this.fault(branch, "raised an error.", { detail: messageOf(cause), final });
  }

  /** An error that names no message is about the one that the node is taking in, or else could be about any. */
  private suspects(): Visit[] {
    const [visits, turn] = [this.visits(), executionAsyncId()];
    const current = turn === 0 ? [] : visits.filter((visit) => visit.turn === turn);
    return current.length > 0 ? current : visits;
  }

  private raise(cause: unknown, msg: Msg | undefined, handOver: () => void): void {
    const { watcher } = this;
    const visit = isRecord(msg) ? this.byMessage.get(msg)?.shift() : undefined;
    const branch = visit?.branch ?? (isRecord(msg) ? watcher.tokens.find(msg) : undefined);
    if (!branch) {
      if (!isRecord(msg) || msg._msgid === undefined)
        for (const each of this.suspects()) this.endWith(each, this.faultOf(cause, each.branch));
      return handOver();
    }
    const { trail } = branch;
    const stay = trail.stayAt(this.node);
    stay.given++;
    stay.hasRaised = true;
    const ended = visit ?? stay.visits?.values().next().value;
    if (ended) trail.leave(ended);

    // A port may be unable to store the very failure that a node put on the message, which is then the real cause.
    const reported = this.behaviour.end ? trail.reports?.find(({ hasEscaped }) => hasEscaped) : undefined;
    const fault = reported?.fault ?? onRouteOf(branch, this.faultOf(cause, branch, msg));
    const raised: Raised = { fault, caught: false, handled: false };
    (trail.raised ??= []).push(raised);
    const outer = watcher.catching;
    watcher.catching = trail.isOpen ? { branch, raised } : undefined;
    try {
      handOver();
    } finally {
      watcher.catching = outer;
    }
    if (!raised.caught) trail.run.conclude(raised.fault);
  }
}
