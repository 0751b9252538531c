import { onRouteOf } from "../engine/handover.js";
import { FaultError, messageOf, type Fault } from "../model/failure.js";
import { isRecord, type Msg } from "../model/message.js";
import type { Roster } from "../model/roster.js";
import { adviceFor } from "./advice.js";
import { Connection, isMqttOut, notConnected, prepareToPublish } from "./mqtt.js";
import type { Node } from "./node-red.js";
import { combines, describe, isReset, noteDone, visitEndsOn } from "./node-types.js";
import { noteRefusal } from "./refusals.js";
import type { Tokens } from "./tokens.js";
import type { Branch, Raised, Stay, Trail, Visit } from "./trail.js";

/** What watches need of the tracker. */
export interface Watcher {
  readonly trails: Roster<Trail>;
  readonly tokens: Tokens;
  /** The error that Node-RED is handing to Catch nodes at this very moment. */
  catching?: { branch: Branch; raised: Raised };
}

/**
 * Follows the messages of runs through one node. An error and a close fire no hook, so this wraps those two methods on
 * the node itself, and never on a prototype.
 */
export class Watch {
  /** It is being stopped by a deploy. */
  closed = false;

  private readonly visits = new WeakMap<Msg, Visit[]>();
  private readonly connection?: Connection;
  private lastSender?: Trail;

  constructor(
    private readonly node: Node,
    private readonly watcher: Watcher,
  ) {
    const error = node.error.bind(node);
    node.error = (cause, msg) => this.raise(cause, msg, () => error(cause, msg));
    const close = node.close.bind(node);
    node.close = (removed) => {
      // First, because delay and join call a clean `done` on what they discard as they close.
      this.closed = true;
      for (const trail of watcher.trails.all()) {
        if (trail.isVisiting(node) || trail.findStay(node)?.expected) trail.run.abandon();
      }
      return close(removed);
    };
    if (isMqttOut(node))
      this.connection = new Connection(node, () => this.failVisitors((trail) => this.disconnected(trail)));
  }

  /** A promise holds the message back; false drops it. */
  enter(msg: Msg, branch: Branch, stay: Stay): Promise<false | undefined> | undefined {
    const { node, connection } = this;
    const { trail } = branch;
    const endsOn = visitEndsOn(node, trail.filterTypes);
    const visit: Visit = { branch, stay, endsOnSend: endsOn === "send" };
    if (this.visits.get(msg)?.push(visit) === undefined) this.visits.set(msg, [visit]);
    if (isReset(node, msg)) stay.taken--;
    if (trail.run.isAttempt) noteRefusal(visit, msg);
    if (!connection || msg.action) {
      trail.enter(visit);
      if (endsOn === "macrotask") setImmediate(() => trail.leave(visit));
      return undefined;
    }
    const publish = (): false | undefined => {
      const fault = connection.connected ? prepareToPublish(node, msg) : this.disconnected(trail);
      if (fault) trail.failAt(node, fault);
      if (this.closed) trail.run.abandon();
      trail.enter(visit);
      return trail.isOpen ? undefined : false;
    };
    if (connection.connected) return void publish();
    trail.count(1);
    return connection.patience().then(() => {
      trail.count(-1);
      if (trail.run.isOverdue) trail.run.abandon();
      return publish();
    });
  }

  sent(trail: Trail, stay: Stay): void {
    if (combines(this.node)) this.lastSender = trail;
    for (const visit of stay.visits ?? []) if (visit.endsOnSend) return trail.leave(visit);
  }

  done(msg: Msg): void {
    const visit = this.visits.get(msg)?.shift();
    if (!visit) return;
    noteDone(this.node);
    const { trail } = visit.branch;
    trail.leave(visit);
    if (visit.stay.given === 0 && this.lastSender?.isOpen && this.lastSender !== trail) {
      const description = `${describe(this.node)} put messages of different runs together. ${adviceFor(this.node)}`;
      this.lastSender.failAt(this.node, { reason: "flow-error", description });
    }
  }

  private disconnected({ run }: Trail): Fault {
    this.connection?.onReturn.add(run.port.retryNow);
    return notConnected(this.node);
  }

  private failVisitors(faultFor: (trail: Trail) => Fault): void {
    for (const trail of this.watcher.trails.all())
      if (trail.isVisiting(this.node)) trail.failAt(this.node, faultFor(trail));
  }

  private faultOf(cause: unknown, { run }: Trail, msg?: Msg): Fault {
    if (cause instanceof FaultError) return cause.fault;
    const reason = run.isAttempt && this.node.type === "http request" ? "transport" : "flow-error";
    // The far side has answered a two-way request, so it must not get it again.
    const final = run.isAttempt && run.job.meta.caller !== undefined && Number(msg?.statusCode) < 300;
    return { reason, description: `${describe(this.node)} raised an error.`, detail: messageOf(cause), final };
  }

  private raise(cause: unknown, msg: Msg | undefined, handOver: () => void): void {
    const { watcher } = this;
    const visit = isRecord(msg) ? this.visits.get(msg)?.shift() : undefined;
    const branch = visit?.branch ?? (isRecord(msg) ? watcher.tokens.find(msg) : undefined);
    if (!branch) {
      if (!isRecord(msg) || msg._msgid === undefined) this.failVisitors((trail) => this.faultOf(cause, trail));
      return handOver();
    }
    const { trail } = branch;
    const stay = trail.stayAt(this.node);
    stay.given++;
    const ended = visit ?? stay.visits?.values().next().value;
    if (ended) trail.leave(ended);

    const fault = onRouteOf(branch, this.faultOf(cause, trail, msg));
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
