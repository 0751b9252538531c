import type { Source } from "../engine/handover.js";
import type { Run, Trail as RunTrail } from "../engine/run.js";
import type { Fault } from "../model/failure.js";
import type { Msg } from "../model/message.js";
import type { Place, Roster } from "../model/roster.js";
import { adviceFor, adviceOnHolding } from "./advice.js";
import type { Graph } from "./graph.js";
import type { Node } from "./node-red.js";
import { describe, END_TYPES, givesFewer, isFilter, isInstant, sendsAfterDone } from "./node-types.js";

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
  /** The statuses other than 2xx with which an attempt's messages entered it: by id, or at a join by sequence. */
  refusals?: Map<unknown, { statusCode: Msg["statusCode"]; visit: Visit }>;
  /** At a join: the sequence of each of an attempt's messages, by id. */
  sequences?: Map<string | undefined, unknown>;
  /** That of the last message to enter it, for a new message that it sends without one. */
  esb?: Msg["esb"];
  /** The route by which that message came. */
  route?: string;
}

/** One message inside one node. */
export interface Visit {
  branch: Branch;
  stay: Stay;
  endsOnSend: boolean;
}

/** An error that a node raised. It stands until a Catch node has taken its message on to an end. */
export interface Raised {
  fault: Fault;
  caught: boolean;
  handled: boolean;
}

/** The messages of a run that share a token. A route or a Catch node starts a new branch. */
export interface Branch extends Source {
  trail: Trail;
  /** The errors whose message this is. */
  errors?: Raised[];
}

/** It lets go of its branch when the run ends, since a Map holds on to what was deleted from it: see Roster. */
export interface Key {
  text: string;
  branch: Branch | undefined;
}

export interface Follower {
  graph: Graph;
  readonly trails: Roster<Trail>;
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
  isOpen = true;

  private readonly place: Place<Trail>;
  private pending = 0;

  constructor(
    readonly run: Run,
    private readonly follower: Follower,
  ) {
    this.place = follower.trails.add(this);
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
    if (stay.expected > 0) {
      stay.expected--;
      this.count(-1);
    } else this.count(0);
    return stay;
  }

  enter(visit: Visit): void {
    (visit.stay.visits ??= new Set()).add(visit);
    this.count(1);
  }

  leave(visit: Visit): void {
    if (visit.stay.visits?.delete(visit)) this.count(-1);
  }

  count(change: number): void {
    this.pending += change;
    if (this.pending === 0) this.follower.checkSoon(this);
  }

  /** Concludes the run if it is quiet. */
  check(): void {
    if (!this.isOpen || this.pending > 0) return;
    const standing = this.raised?.find(({ handled }) => !handled);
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
    const holding = this.stays.find(({ visits }) => visits?.size);
    if (holding) return adding(`It is still at ${describe(holding.node)}. ${adviceOnHolding(holding.node)}`, holding);
    const last = this.stays.findLast(({ node, given }) => given === 0 && !END_TYPES.has(node.type));
    if (last) return adding(`It stopped at ${describe(last.node)}. ${this.adviceOnStopping(last.node)}`, last);
    if (this.stays.length === 0) return adding("Nothing is wired to the port's output, or only disabled nodes.");
    if (this.run.staged.length === 0) return adding("");
    return adding("It reached another port, which is not enough while an acknowledge node can be reached.");
  }

  close(succeeded: boolean): void {
    if (!this.isOpen) return;
    this.isOpen = false;
    this.follower.trails.remove(this.place);
    this.follower.closed(this, succeeded);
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
      const loss = isInstant(node.type) ? undefined : lossAt(stay);
      if (!loss || isFilter(node, this.filterTypes)) continue;
      const leadsToEnd = this.follower.graph.leadsToEnd(node);
      if (leadsToEnd === undefined) return this.run.abandon();
      if (!leadsToEnd) continue;
      return this.run.conclude({
        reason: "flow-error",
        description: `${describe(node)} ${loss}. ${adviceFor(node)}`,
        route,
      });
    }
    this.run.conclude();
  }
}

/** What a node that is no filter has left undone when the run is quiet. */
function lossAt({ node, taken, given }: Stay): string | undefined {
  if (given === 0) return "sent nothing on, although its wires lead to a port or an acknowledge node";
  if (sendsAfterDone(node)) return "will send again after the run has ended";
  return given < taken && !givesFewer(node) ? `sent on only ${given} of the ${taken} messages that it got` : undefined;
}
