import type { Origin } from "../engine/run/handover.js";
import type { Run, Trail as RunTrail } from "../engine/run/run.js";
import type { Fault } from "../model/failure.js";
import type { Msg } from "../model/message.js";
import type { ListNode, LinkedList } from "../model/linked-list.js";
import { adviceFor, adviceOnHolding, adviceOnStrays } from "./advice.js";
import { describe } from "./describe.js";
import type { Graph } from "./graph.js";
import type { Node } from "./node-red.js";
import { behaviourOf, isFilter } from "./node-types.js";
import type { Carried, Report } from "./reports.js";

/** One run's dealings with one node. */
export interface Stay {
  node: Node;
  /** Messages on their way to it. */
  expected: number;
  visits?: Set<Visit>;
  /** How many of the run's messages have entered it to be sent on. */
  taken: number;
  /** How many it has sent, or raised an error for. */
  given: number;
  hasRaised?: boolean;
  /** The failures that were on messages as they came, and so are none of its own. */
  known?: Partial<Record<Report["property"], Set<unknown>>>;
  /** The failures that it has to pass on: by message id, or at a join by sequence. */
  carried?: Map<unknown, Carried>;
  /** At a join: the sequence of each message, by id. */
  sequences?: Map<string | undefined, unknown>;
  /** That of the last message to enter it, for a new message that it sends without one. */
  esb?: Msg["esb"];
  /** The route by which that message came. */
  route?: string;
}

/** One message inside one node. */
export interface Visit {
  msg: Msg;
  branch: Branch;
  stay: Stay;
  /** What ends it, besides an error. `done` also ends one that would end on a send, or after this turn of the event loop. */
  endsOn: "done" | "send" | "turn" | "guard";
  /** The callback of the event loop in which the message came. */
  turn: number;
  wasSent?: boolean;
  onLeave: (() => unknown)[];
}

/** How a run ended, for those who need to know when it is long gone. */
export interface Outcome {
  subject: string;
  succeeded: boolean | undefined;
}

/** An error that a node raised. It stands until a Catch node has taken its message on to an end. */
export interface Raised {
  fault: Fault;
  caught: boolean;
  handled: boolean;
}

/** The messages of a run that share a token. A route or a Catch node starts a new branch. */
export interface Branch extends Origin {
  trail: Trail;
  /** The errors whose message this is. */
  errors?: Raised[];
}

/** It lets go of its branch when the run ends, since a Map holds on to what was deleted from it: see LinkedList. */
export interface Key {
  text: string;
  branch: Branch | undefined;
}

export interface Follower {
  graph: Graph;
  readonly trails: LinkedList<Trail>;
  /** Has `check` called at the next macrotask. */
  checkSoon(trail: Trail): void;
  closed(trail: Trail, succeeded: boolean): void;
}

/** Counts a run's messages in transit and its open visits. The run is quiet when that count stays at zero. */
export class Trail implements RunTrail {
  /** The tokens and message ids by which it is found. */
  readonly keys: Key[] = [];
  readonly stays: Stay[] = [];
  raised?: Raised[];
  reports?: Report[];
  readonly outcome: Outcome;
  isOpen = true;

  private readonly place: ListNode<Trail>;
  private pending = 0;

  constructor(
    readonly run: Run,
    private readonly follower: Follower,
  ) {
    this.place = follower.trails.add(this);
    this.outcome = { subject: run.subject, succeeded: undefined };
  }

  get filterTypes(): string[] {
    return this.run.port.broker.settings.filterTypes;
  }

  findStay(node: Node): Stay | undefined {
    for (const stay of this.stays) if (stay.node === node) return stay;
    return undefined;
  }

  stayAt(node: Node): Stay {
    let stay = this.findStay(node);
    if (stay) return stay;
    stay = { node, expected: 0, visits: undefined, taken: 0, given: 0, esb: undefined, route: undefined };
    this.stays.push(stay);
    return stay;
  }

  isVisiting(node: Node): boolean {
    return (this.findStay(node)?.visits?.size ?? 0) > 0;
  }

  /** A message is on its way to the node. */
  expect(node: Node): void {
    this.stayAt(node).expected++;
    this.count(1);
  }

  /** A message has reached the node: by a wire, or directly, as at a Catch, Complete or link node. */
  arrive(node: Node): Stay {
    const stay = this.stayAt(node);
    stay.taken++;
    if (stay.expected > 0) this.stopExpecting(stay);
    else this.count(0);
    return stay;
  }

  stopExpecting(stay: Stay): void {
    stay.expected--;
    this.count(-1);
  }

  enter(visit: Visit): void {
    (visit.stay.visits ??= new Set()).add(visit);
    this.count(1);
  }

  leave(visit: Visit): void {
    if (!visit.stay.visits?.delete(visit)) return;
    this.count(-1);
    for (const notify of visit.onLeave) notify();
  }

  count(change: number): void {
    this.pending += change;
    if (this.pending === 0) this.follower.checkSoon(this);
  }

  /** Concludes the run if it is quiet. */
  check(): void {
    if (!this.isOpen || this.pending > 0) return;
    const standing = this.raised?.find(({ handled }) => !handled) ?? this.standingReport();
    if (standing) this.run.conclude(standing.fault);
    else if (!this.run.awaitsAnswer) this.concludeQuiet();
    // Its message went to another port instead of being acknowledged, and no answer is to be expected.
    else if (this.raised?.[0]) this.run.conclude(this.raised[0].fault);
  }

  /** Ends the run, for what became of its message at this node. */
  failAt(node: Node, fault: Fault): void {
    this.run.conclude({ ...fault, route: this.findStay(node)?.route });
  }

  explain(fault: Fault): Fault {
    const adding = (text: string, stay = this.stays.at(-1)): Fault => ({
      ...fault,
      description: `${fault.description} ${text}`.trim(),
      route: stay?.route,
    });
    const holding = this.stays.find(({ visits, expected }) => visits?.size || expected);
    if (holding) return adding(`It is still at ${describe(holding.node)}. ${adviceOnHolding(holding.node)}`, holding);
    const last = this.stays.findLast(({ node, given }) => given === 0 && !behaviourOf(node).end);
    if (last) return adding(`It stopped at ${describe(last.node)}. ${this.adviceOnStopping(last.node)}`, last);
    if (this.stays.length === 0) return adding("Nothing is wired to the port's output, or only disabled nodes.");
    if (this.run.staged.length === 0) return adding("");
    return adding("It reached another port, which is not enough while an acknowledge node can be reached.");
  }

  close(succeeded: boolean): void {
    if (!this.isOpen) return;
    this.isOpen = false;
    this.outcome.succeeded = succeeded;
    this.follower.trails.remove(this.place);
    this.follower.closed(this, succeeded);
  }

  /** An acknowledge node's verdict on a failure holds for the copies that went to ports as well. */
  private standingReport(): Report | undefined {
    return this.reports?.find(({ isTaken, isJudged, hasEscaped }) => !isJudged && (!isTaken || hasEscaped));
  }

  private adviceOnStopping(node: Node): string {
    if (this.follower.graph.leadsToEnd(node) === false)
      return "Add a wire that takes it to a send port or an acknowledge node.";
    if (!isFilter(node, this.filterTypes)) return adviceFor(node);
    return "Give such messages an output that leads to a send port, or to an acknowledge node if they may be dropped.";
  }

  /** Fails the run for a node that should have passed the message on to an end. A good branch must not hide it. */
  private concludeQuiet(): void {
    for (const stay of this.stays) {
      const { node, route } = stay;
      const loss = behaviourOf(node).isInstant ? undefined : lossAt(stay);
      if (!loss || isFilter(node, this.filterTypes)) continue;
      const leadsToEnd = this.follower.graph.leadsToEnd(node);
      if (leadsToEnd === undefined) return this.run.abandon();
      if (!leadsToEnd) continue;
      const description = `${describe(node)} ${loss}. ${adviceFor(node)}`;
      if (!behaviourOf(node).maySendStrays) return this.run.conclude({ reason: "flow-error", description, route });
      const orStray = `${description} Or it may answer later, with a new message. ${adviceOnStrays(node)}`;
      return this.run.conclude({ reason: "flow-error", description: orStray, route, final: true });
    }
    this.run.conclude();
  }
}

/** What a node that is no filter has left undone when the run is quiet. */
function lossAt({ node, taken, given }: Stay): string | undefined {
  if (given === 0) return "sent nothing on, although its wires lead to a port or an acknowledge node";
  const { sendsAfterDone, givesFewer } = behaviourOf(node);
  if (sendsAfterDone) return "will send again after the run has ended";
  return given < taken && !givesFewer ? `sent on only ${given} of the ${taken} messages that it got` : undefined;
}
