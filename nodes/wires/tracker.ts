import { RUN_TOKEN } from "../engine/message/body.js";
import { onRouteOf, type Origin } from "../engine/run/handover.js";
import { lineageOf } from "../engine/message/meta.js";
import type { Outlet, Reach, Run } from "../engine/run/run.js";
import { isRecord, type Msg } from "../model/message.js";
import { LinkedList } from "../model/linked-list.js";
import { Deploys } from "./deploys.js";
import { describe } from "./describe.js";
import type { Admission } from "./entrance.js";
import { Graph } from "./graph.js";
import type { Hooks, Node, NodeRed } from "./node-red.js";
import { behaviourOf } from "./node-types.js";
import { arrive, depart } from "./reports.js";
import type { TcpPeers } from "./tcp-peers.js";
import { Tokens } from "./tokens.js";
import { Trail, type Branch, type Follower } from "./trail.js";
import { Watch, type Watcher } from "./watch.js";

interface SendEvent {
  msg: Msg;
  source: { node: Node; port: number };
  destination: { id: string };
}

/** Hooks slow every flow down, so they go once no run has been open for this long. */
const LINGER_MS = 1000;

/** node-red-node-test-helper gives no `RED.hooks`. */
const hooksOf = (RED: NodeRed): Hooks => RED.hooks ?? (require("@node-red/util") as { hooks: Hooks }).hooks;

/** Follows runs through the nodes of the flow. It is the only user of Node-RED's hooks. */
export class Tracker implements Watcher, Follower {
  readonly tokens = new Tokens();
  readonly trails = new LinkedList<Trail>();
  /** The nodes of ports whose messages keep their order. */
  readonly orderedPorts = new WeakSet<Node>();
  catching: Watcher["catching"];
  graph: Graph;
  readonly deploys: Deploys;
  readonly util: NodeRed["util"];

  private readonly label = `esb-${this.tokens.newId()}`;
  private readonly watches = new WeakMap<Node, Watch>();
  private toCheck: Trail[] = [];
  private hearsDone = false;
  private linger?: NodeJS.Timeout;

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
      if (isFull) for (const { run } of this.trails.all()) run.abandon();
    });
  }

  outlet(node: Node, output: number): Outlet {
    let known: { graph: Graph; reach: Reach } | undefined;
    return {
      reach: () => {
        if (known?.graph !== this.graph) known = { graph: this.graph, reach: this.graph.reach(node, output) };
        return known.reach;
      },
      follow: (msg, run) => {
        const trail = this.open(msg, run);
        node.send(output === 0 ? msg : [null, msg]);
        trail.count(0);
        return trail;
      },
    };
  }

  /** Starts a branch of its own for the message, which from here on has taken this route. */
  takeRoute(msg: Msg, from: Origin | Branch, route: Origin["route"]): void {
    const { run, parent, lineage } = from;
    if ("trail" in from)
      this.tokens.issue(msg, { run, parent, lineage, route, trail: from.trail, errors: from.errors });
    else this.tokens.startFrom(msg, { parent, lineage, route });
  }

  checkSoon(trail: Trail): void {
    if (this.toCheck.at(-1) !== trail && this.toCheck.push(trail) === 1) setImmediate(this.checkAll);
  }

  closed(trail: Trail, succeeded: boolean): void {
    this.tokens.retire(trail, succeeded, !succeeded || trail.stays.some(({ node }) => !behaviourOf(node).isInstant));
    if (this.trails.size === 0) this.linger?.refresh();
  }

  private readonly checkAll = (): void => {
    const trails = this.toCheck;
    this.toCheck = [];
    for (const trail of trails) trail.check();
  };

  private newGraph(): Graph {
    return new Graph(this.RED, (node) => this.orderedPorts.has(node), this.deploys);
  }

  private open(msg: Msg, run: Run): Trail {
    if (!this.linger) this.addHooks();
    const trail = new Trail(run, this);
    const { id, trace } = run.job.message;
    const lineage = lineageOf(run.job.meta);
    this.tokens.issue(msg, { run, parent: { id, trace }, lineage, route: undefined, trail, errors: undefined });
    return trail;
  }

  private addHooks(): void {
    const hooks = hooksOf(this.RED);
    hooks.add<SendEvent[]>(`onSend.${this.label}`, (events) => {
      for (const event of events) this.sent(event);
    });
    hooks.add<{ msg: Msg; destination: { node: Node } }>(`onReceive.${this.label}`, ({ msg, destination }) =>
      this.received(msg, destination.node),
    );
    this.linger = setTimeout(() => {
      if (this.trails.size > 0) return;
      hooks.remove(`*.${this.label}`);
      this.linger = undefined;
      this.hearsDone = false;
    }, LINGER_MS).unref();
  }

  /** Our own nodes do not need this hook, so it waits for the first visit to another. */
  private hearDone(): void {
    this.hearsDone = true;
    hooksOf(this.RED).add<{ msg: Msg; error?: unknown; node: { node: Node } }>(
      `onComplete.${this.label}`,
      ({ msg, error, node }) => {
        // With an error, `done` goes on to the node's `error` method.
        if (!error) this.watches.get(node.node)?.done(msg);
      },
    );
  }

  private watch(node: Node): Watch {
    let watch = this.watches.get(node);
    if (!watch) this.watches.set(node, (watch = new Watch(node, this)));
    return watch;
  }

  private sent({ msg, source, destination }: SendEvent): void {
    const branch = this.tokens.find(msg) ?? this.adoptPart(msg, source.node);
    if (!branch) return;
    const { trail } = branch;
    const stay = trail.findStay(source.node);
    if (stay) {
      // There is an event for each wire, and a message counts once.
      if (source.node.wires[source.port]?.[0] === destination.id) stay.given++;
      const watch = this.watch(source.node);
      if (!watch.behaviour.isInstant) {
        watch.sent(trail, stay);
        depart(msg, branch, stay, watch.behaviour, source.port);
      }
      if (msg.esb === undefined && stay.esb) msg.esb = this.RED.util.cloneMessage({ esb: stay.esb }).esb;
    }
    this.tokens.refresh(msg, branch);

    const target = this.graph.target(source.node, destination.id);
    if (target && !this.watch(target).closed) return trail.expect(target);
    if (this.deploys.inProgress) return trail.run.abandon();
    if (this.graph.isDisabled(destination.id)) return;
    const description = `A wire from ${describe(source.node)} leads to node ${destination.id}, which is missing or did not start.`;
    trail.run.conclude(onRouteOf(branch, { reason: "flow-error", description }));
  }

  /** `file in` sends lines as new messages, which name the one that asked for them only as their sequence. */
  private adoptPart(msg: Msg, from: Node): Branch | undefined {
    const id = isRecord(msg.parts) && msg[RUN_TOKEN] === undefined ? msg.parts.id : undefined;
    const branch = typeof id === "string" ? this.tokens.find({ _msgid: id }) : undefined;
    if (!branch?.trail.isVisiting(from)) return undefined;
    msg[RUN_TOKEN] = id;
    return branch;
  }

  private received(msg: Msg, node: Node): Admission {
    const { catching } = this;
    if (catching && node.type === "catch") {
      catching.raised.caught = true;
      this.tokens.issue(msg, { ...catching.branch, errors: [...(catching.branch.errors ?? []), catching.raised] });
    }
    const branch = this.tokens.find(msg);
    if (!branch) return void this.watches.get(node)?.outsider(msg);
    const stay = branch.trail.arrive(node);
    const watch = this.watch(node);
    stay.esb = msg.esb;
    stay.route = branch.route?.name;
    const fault = arrive(msg, branch.trail, stay, watch.behaviour, this.graph);
    if (fault) {
      branch.trail.run.conclude(fault);
      return false;
    }
    if (watch.behaviour.isInstant) return undefined;
    if (!this.hearsDone) this.hearDone();
    return watch.enter(msg, branch, stay);
  }
}
