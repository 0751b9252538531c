import { RUN_TOKEN } from "../engine/message/body.js";
import { onRouteOf, type Origin } from "../engine/run/staging.js";
import { joinLineages, lineageOf, lineageOfMember } from "../engine/message/lineage.js";
import type { Output, Downstream, Run } from "../engine/run/run.js";
import type { Fault } from "../model/failure.js";
import { isRecord, type Msg } from "../model/message.js";
import { LinkedList } from "../model/linked-list.js";
import { Deploys } from "./deploys.js";
import { describe } from "./describe.js";
import type { HookResult } from "./input-queue.js";
import { Graph, type Addressing } from "./graph.js";
import type { Hooks, Node, NodeRed } from "./node-red.js";
import { behaviourOf } from "./node-types.js";
import { PreparingNodes } from "./preparing.js";
import { arrive, depart } from "./reported-failures.js";
import type { TcpPeers } from "./tcp-peers.js";
import { Tokens } from "./tokens.js";
import { TrackedRun, type Branch, type TrackedRunHost } from "./tracked-run.js";
import { NodeObserver, type ObserverHost } from "./node-observer.js";
import { concludeQuietRun, explain } from "./verdict.js";

interface SendEvent {
  msg: Msg;
  source: { node: Node; port: number };
  destination: { id: string };
}

/** Hooks slow every flow down, so they go once no run has been open for this long. */
const HOOK_IDLE_MS = 1000;

/** node-red-node-test-helper gives no `RED.hooks`. */
const hooksOf = (RED: NodeRed): Hooks => RED.hooks ?? (require("@node-red/util") as { hooks: Hooks }).hooks;

/**
 * Follows runs through the nodes of the flow, and ends each when its last message has come to rest. It is the only user of
 * Node-RED's hooks: `onSend` and `onReceive` count messages in transit, and `onComplete` ends a visit to a node.
 */
export class Tracker implements ObserverHost, TrackedRunHost {
  readonly tokens = new Tokens();
  readonly openRuns = new LinkedList<TrackedRun>();
  /** The nodes of ports whose messages keep their order. */
  readonly orderedPorts = new WeakSet<Node>();
  /** For those of our nodes that read more of a message than its payload. */
  readonly addressing = new WeakMap<Node, Addressing>();
  readonly preparing = new PreparingNodes();
  catching: ObserverHost["catching"];
  graph: Graph;
  readonly deploys: Deploys;
  readonly util: NodeRed["util"];

  private readonly label = `esb-${this.tokens.newId()}`;
  private readonly observers = new WeakMap<Node, NodeObserver>();
  private toCheck: TrackedRun[] = [];
  private hasCompleteHook = false;
  private hookRemoval?: NodeJS.Timeout;

  constructor(
    private readonly RED: NodeRed,
    readonly tcpPeers: TcpPeers,
  ) {
    this.deploys = new Deploys(RED);
    this.util = RED.util;
    this.graph = this.newGraph();
    this.deploys.on("started", () => (this.graph = this.newGraph()));
    // In a partial deploy, each node that stops takes only its own runs with it.
    this.deploys.on("stopping", (isFull) => {
      if (isFull) for (const { run } of this.openRuns.all()) run.abandon();
    });
  }

  output(node: Node, index: number): Output {
    let known: { graph: Graph; downstream: Downstream } | undefined;
    return {
      downstream: () => {
        if (known?.graph !== this.graph) known = { graph: this.graph, downstream: this.graph.downstream(node, index) };
        return known.downstream;
      },
      follow: (msg, run) => {
        const tracked = this.open(msg, run);
        node.send(index === 0 ? msg : [null, msg]);
        tracked.count(0);
        return tracked;
      },
    };
  }

  /** Starts a branch of its own for the message, which from here on has taken this route. */
  takeRoute(msg: Msg, from: Origin | Branch, route: Origin["route"]): void {
    const { run, parent, lineage } = from;
    if ("tracked" in from)
      this.tokens.issue(msg, { run, parent, lineage, route, tracked: from.tracked, errors: from.errors });
    else this.tokens.startFrom(msg, { parent, lineage, route });
  }

  checkSoon(tracked: TrackedRun): void {
    if (this.toCheck.at(-1) !== tracked && this.toCheck.push(tracked) === 1) setImmediate(this.checkAll);
  }

  explain(tracked: TrackedRun, fault: Fault): Fault {
    return explain(tracked, fault, this.graph);
  }

  closed(tracked: TrackedRun, succeeded: boolean): void {
    this.tokens.retire(
      tracked,
      succeeded,
      !succeeded || tracked.atNodes.some(({ node }) => !behaviourOf(node).isInstant),
    );
    if (this.openRuns.size === 0) this.hookRemoval?.refresh();
  }

  private readonly checkAll = (): void => {
    const openRuns = this.toCheck;
    this.toCheck = [];
    for (const tracked of openRuns) if (tracked.isQuiet) concludeQuietRun(tracked, this.graph);
  };

  private newGraph(): Graph {
    return new Graph(
      this.RED,
      (node) => this.orderedPorts.has(node),
      (node) => this.addressing.get(node),
      this.deploys,
      this.preparing,
    );
  }

  private open(msg: Msg, run: Run): TrackedRun {
    if (!this.hookRemoval) this.addHooks();
    const tracked = new TrackedRun(run, this);
    const { id, trace } = run.job.message;
    const members = run.batch?.map(({ message, meta }) => lineageOfMember(message, meta));
    const lineage = members ? members.reduce(joinLineages) : lineageOf(run.job.meta);
    this.tokens.issue(msg, { run, parent: { id, trace }, lineage, route: undefined, tracked, errors: undefined });
    return tracked;
  }

  private addHooks(): void {
    const hooks = hooksOf(this.RED);
    hooks.add<SendEvent[]>(`onSend.${this.label}`, (events) => {
      for (const event of events) this.sent(event);
    });
    hooks.add<{ msg: Msg; destination: { node: Node } }>(`onReceive.${this.label}`, ({ msg, destination }) =>
      this.received(msg, destination.node),
    );
    this.hookRemoval = setTimeout(() => {
      if (this.openRuns.size > 0) return;
      hooks.remove(`*.${this.label}`);
      this.hookRemoval = undefined;
      this.hasCompleteHook = false;
    }, HOOK_IDLE_MS).unref();
  }

  /** Our own nodes do not need this hook, so it is added only when a run first visits someone else's. */
  private addCompleteHook(): void {
    this.hasCompleteHook = true;
    hooksOf(this.RED).add<{ msg: Msg; error?: unknown; node: { node: Node } }>(
      `onComplete.${this.label}`,
      ({ msg, error, node }) => {
        // With an error, `done` goes on to the node's `error` method.
        if (!error) this.observers.get(node.node)?.done(msg);
      },
    );
  }

  private observerOf(node: Node): NodeObserver {
    let observer = this.observers.get(node);
    if (!observer) this.observers.set(node, (observer = new NodeObserver(node, this)));
    return observer;
  }

  private sent({ msg, source, destination }: SendEvent): void {
    const branch = this.tokens.find(msg) ?? this.adoptPart(msg, source.node);
    if (!branch) return this.checkReuse(msg, source.node, destination.id);
    const { tracked } = branch;
    const atNode = tracked.findAt(source.node);
    if (atNode) {
      // There is an event for each wire, and a message counts once.
      if (source.node.wires[source.port]?.[0] === destination.id) atNode.sent++;
      const observer = this.observerOf(source.node);
      if (!observer.behaviour.isInstant) {
        observer.sent(tracked, atNode);
        depart(msg, branch, atNode, observer.behaviour, source.port);
      }
      if (msg.esb === undefined && atNode.esb) msg.esb = this.RED.util.cloneMessage({ esb: atNode.esb }).esb;
    }
    this.tokens.refresh(msg, branch);

    const target = this.graph.target(source.node, destination.id);
    if (target && !this.observerOf(target).closed) return tracked.expect(target);
    if (this.deploys.inProgress) return tracked.run.abandon();
    if (this.graph.isDisabled(destination.id)) return;
    const description = `A wire from ${describe(source.node)} leads to node ${destination.id}, which is missing or did not start.`;
    tracked.run.conclude(onRouteOf(branch, { reason: "flow-error", description }));
  }

  /** An end ignores what is left of a failed run. A later run that has put its own data into that must not succeed. */
  private checkReuse(msg: Msg, from: Node, to: string): void {
    const tracked = this.tokens.reuserOf(msg)?.tracked;
    if (!tracked?.isVisiting(from)) return;
    const target = this.graph.target(from, to);
    if (!target || (!behaviourOf(target).end && this.graph.leadsToEnd(target) === false)) return;
    if (this.tokens.restartIfBlameless(msg)) return;
    this.tokens.markBlameless(tracked);
    const description = `${describe(from)} sent a message that it had kept from an earlier run, which failed. Keep only the values that it needs, and put them on the current message.`;
    tracked.failAt(from, { reason: "flow-error", description });
  }

  /** `file in` sends lines as new messages, which name the one that asked for them only as their sequence. */
  private adoptPart(msg: Msg, from: Node): Branch | undefined {
    const id = isRecord(msg.parts) && msg[RUN_TOKEN] === undefined ? msg.parts.id : undefined;
    const branch = typeof id === "string" ? this.tokens.find({ _msgid: id }) : undefined;
    if (!branch?.tracked.isVisiting(from)) return undefined;
    msg[RUN_TOKEN] = id;
    return branch;
  }

  private received(msg: Msg, node: Node): HookResult {
    const { catching } = this;
    if (catching && node.type === "catch") {
      catching.raised.caught = true;
      this.tokens.issue(msg, { ...catching.branch, errors: [...(catching.branch.errors ?? []), catching.raised] });
    }
    const branch = this.tokens.find(msg);
    if (!branch) return void this.observers.get(node)?.untrackedInput(msg);
    const atNode = branch.tracked.arrive(node);
    const observer = this.observerOf(node);
    atNode.esb = msg.esb;
    atNode.route = branch.route?.name;
    const fault = arrive(msg, branch.tracked, atNode, observer.behaviour, this.graph);
    if (fault) {
      branch.tracked.run.conclude(fault);
      return false;
    }
    if (observer.behaviour.isInstant) return undefined;
    if (!this.hasCompleteHook) this.addCompleteHook();
    return observer.enter(msg, branch, atNode);
  }
}
