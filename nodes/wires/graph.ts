// Reads from the deployed flows where a message could go. An end is a node of ours that takes a run's message, such as a
// port or an acknowledge node.
import type { AddressPart } from "../engine/message/address.js";
import type { Downstream } from "../engine/run/run.js";
import { typesWithQueue } from "../model/kinds.js";
import { WiringError } from "../model/wrong-setting.js";
import { isEnvReference } from "../settings/variables.js";
import { partsOf, WHOLE_MESSAGE, type Read } from "./addresses.js";
import type { Wiring } from "./behaviour.js";
import { describe } from "./describe.js";
import { lackOfEvidence, neverCompletes, type Completions } from "./evidence.js";
import type { Flow, Node, NodeConfig, NodeRed } from "./node-red.js";
import { behaviourOf, isKnown } from "./node-types.js";
import type { PreparingNodes } from "./preparing.js";

const DELIVERING_TYPES = typesWithQueue(({ direction }) => direction === "outbound");

function isInGroup(flow: Flow, node: Node, group: string | undefined): boolean {
  for (let id = node.g; id !== undefined; id = flow.groups?.[id]?.g) if (id === group) return true;
  return group === undefined;
}

/** The Catch nodes that could get an error of this node, on its own tab or around its subflow instance. */
function catchersOf(node: Node): Node[] {
  const catchers: Node[] = [];
  let reporter: Node | undefined = node;
  for (let flow = node._flow; flow && reporter; reporter = flow.node, flow = flow.parent) {
    for (const catcher of flow.catchNodes ?? []) {
      const { scope } = catcher;
      const covers = scope === "group" ? isInGroup(flow, reporter, catcher.g) : (scope?.includes(reporter.id) ?? true);
      if (covers) catchers.push(catcher);
    }
  }
  return catchers;
}

const isEnd = (node: Node): boolean => behaviourOf(node).end !== undefined;
const isAcknowledge = (node: Node): boolean => behaviourOf(node).end === "judges";
const isPort = (node: Node): boolean => isEnd(node) && !isAcknowledge(node);
const endsBranch = (node: Node): boolean => isEnd(node) && behaviourOf(node).end !== "passes";
/** It may send one message this way and the next another. */
const branches = (node: Node): boolean =>
  !endsBranch(node) && (node.type === "link call" || node.wires.filter((ids) => ids.length > 0).length > 1);
const completersOf = (node: Node): Node[] => node._flow?.completeNodeMap?.[node.id] ?? [];

/** What one of our nodes reads of a message besides its payload. */
export interface Addressing {
  reads: Read[];
  /** The id of the node to which it hands a message that it cannot deliver. */
  backup?(): string | undefined;
  /** The ids of the dead-letter nodes that may get a message which fails at it. */
  deadLetters?(): string[];
}

/** What the wires of the deployed flows lead to. A deploy makes a new one. */
export class Graph implements Wiring {
  private configs?: Map<string, NodeConfig>;
  private readonly leading = new Map<Node, boolean>();
  private readonly parts = new Map<Addressing | Node, AddressPart[]>();

  constructor(
    private readonly RED: NodeRed,
    private readonly isOrderedPort: (node: Node) => boolean,
    private readonly addressingOf: (node: Node) => Addressing | undefined,
    private readonly deploys: { inProgress: boolean },
    private readonly preparing: PreparingNodes,
  ) {}

  /** The node that a wire leads to, found as Node-RED itself finds it. */
  target(from: Node, id: string): Node | undefined {
    return from._flow?.getNode(id) ?? undefined;
  }

  isDisabled(id: string): boolean {
    // Inside a subflow instance, the id of the instance comes before the node's own.
    const own = [...this.allConfigs().values()].find((config) => config.id === id || id?.endsWith(`-${config.id}`));
    return own !== undefined && (own.d === true || this.allConfigs().get(own.z ?? "")?.disabled === true);
  }

  leadsToEnd(node: Node): boolean | undefined {
    let leads = this.leading.get(node);
    if (leads === undefined) {
      const reached = [...this.walk(this.sendsTo(node), (each) => this.sendsTo(each))];
      // A link out node that returns counts as an end, since its link call waits for the message.
      leads = reached.some((each) => isEnd(each) || this.isReturn(each));
      if (!leads && this.deploys.inProgress && [node, ...reached].some((each) => this.missingAfter(each).length > 0))
        return undefined;
      this.leading.set(node, leads);
    }
    return leads;
  }

  sideOutputs(node: Node): number[] {
    const matters = (next: Node): boolean => isEnd(next) || this.isReturn(next) || this.leadsToEnd(next) !== false;
    const isSide = (ids: string[]): boolean =>
      !ids.some((id) => this.isMissing(node, id)) && !this.targets(node, ids).some(matters);
    return node.wires.flatMap((ids, output) => (isSide(ids) ? [output] : []));
  }

  /** Whether a Complete node could take a message that the node has finished with to an end. */
  completesToEnd(node: Node): boolean {
    return completersOf(node).some((completer) => this.leadsToEnd(completer) !== false);
  }

  /** Whether what the node sends can come to the other within one run. */
  sendsOnTo(node: Node, other: Node): boolean {
    return this.walk(this.sendsTo(node), (each) => this.wiredOrCaught(each)).has(other);
  }

  configOf(node: Node): NodeConfig {
    return this.allConfigs().get(node._alias ?? node.id) ?? { id: node.id, type: node.type };
  }

  /** All that an output can reach: through wires, links and subflows, and Complete and Catch scopes. */
  downstream(node: Node, output: number): Downstream {
    const ids = node.wires[output] ?? [];
    const first = this.targets(node, ids);
    const onTheWay = this.walk(first, (each) => [...this.wiredOrCaught(each), ...completersOf(each)]);
    const reached = [...onTheWay];
    const acknowledge = reached.some(isAcknowledge);
    const port = reached.some(isPort);

    // Where a send port can reach no acknowledge node, to reach another port is its success.
    const isSendPort = DELIVERING_TYPES.includes(node.type);
    const countsAsDelivery = (each: Node & { outcome?: string }): boolean =>
      acknowledge ? isAcknowledge(each) && each.outcome === "auto" : isSendPort && isEnd(each);
    const completions = this.completions(first, reached, countsAsDelivery);
    const ways = acknowledge ? this.ways(first, reached).filter((way) => way.some(isAcknowledge)) : [];
    const blindOn = (way: Node[]): Node[] => (isSendPort || !way.some(isPort) ? this.blindDestinations(way) : []);
    const unheard = isSendPort ? ways.filter((way) => way.some(countsAsDelivery)).flatMap(blindOn) : [];
    const [missing] = [
      ...ids.filter((id) => this.isMissing(node, id)),
      ...reached.flatMap((each) => this.missingAfter(each)),
    ];
    const cut = isSendPort && !acknowledge && !port && missing !== undefined ? this.notStarted(missing) : undefined;

    return {
      wired: first.length > 0,
      bare: ids.length === 0,
      acknowledge,
      port,
      orderedPort: reached.some(this.isOrderedPort),
      reaches: (nodeId) => reached.some(({ id }) => id === nodeId) || (this.isDisabled(nodeId) ? undefined : false),
      alwaysReaches: (nodeId) => !reached.some(branches) && reached.some(({ id }) => id === nodeId),
      blindDestinations: new Set(ways.flatMap(blindOn).map(({ id }) => id)),
      problem(confirmingTypes) {
        const lack = lackOfEvidence(completions, unheard, confirmingTypes);
        return cut ?? (lack === undefined ? undefined : new WiringError("unconfirmed", lack));
      },
      waitForNodes: (wake) => this.preparing.waitFor(onTheWay, wake),
      address: this.address(first),
      addressOnArrival: this.address([node]),
      warnings: [...this.walk(first, (each) => this.inRun(each))].flatMap((each) => behaviourOf(each).warnings ?? []),
    };
  }

  /** A batch stays one message behind the next port, so this looks past ports too. Only a port that batches asks. */
  private address(first: Node[]): () => AddressPart[] {
    const nodeWith = (id: string | undefined): Node[] =>
      id === undefined ? [] : [this.RED.nodes.getNode(id) ?? []].flat();
    const onward = (each: Node): Node[] => {
      const { backup, deadLetters } = this.addressingOf(each) ?? {};
      // A dead-letter node's second output has only notices.
      const errorFlows = (deadLetters?.() ?? []).flatMap(nodeWith).flatMap((at) => this.targets(at, at.wires[0] ?? []));
      return [
        ...this.sendsTo(each),
        ...catchersOf(each),
        ...completersOf(each),
        ...nodeWith(backup?.()),
        ...errorFlows,
      ];
    };
    let nodes: Node[] | undefined;
    return () => (nodes ??= [...this.walk(first, onward)]).flatMap((each) => this.partsAt(each));
  }

  /** A node of ours may come to know better what it reads, as a transform does once its map is loaded. */
  private partsAt(node: Node): AddressPart[] {
    const addressing = this.addressingOf(node);
    let parts = this.parts.get(addressing ?? node);
    if (!parts) {
      parts = (addressing?.reads ?? this.readsOf(node)).flatMap((read) => partsOf(read, this.RED, node));
      this.parts.set(addressing ?? node, parts);
    }
    return parts;
  }

  private readsOf(node: Node): Read[] {
    const { address } = behaviourOf(node);
    if (!address) return [];
    const config = this.allConfigs().get(node._alias ?? node.id);
    // The settings in a subflow that is a module are not in the flows.
    if (!config) return [WHOLE_MESSAGE];
    const withVariables = (_name: string, value: unknown): unknown =>
      isEnvReference(value) ? (this.RED.util.getSetting(node, String(value).slice(2, -1)) ?? value) : value;
    return address(JSON.parse(JSON.stringify(config, withVariables)) as NodeConfig);
  }

  private completions(first: Node[], reached: Node[], countsAsDelivery: (end: Node) => boolean): Completions {
    const calls = reached.filter(({ type }) => type === "link call");
    const returnsTo = calls.flatMap((call) => this.targets(call, call.wires.flat()));
    const onward = (each: Node): Node[] => (this.isReturn(each) ? returnsTo : this.inRun(each));
    const completesTo = (node: Node): Node[] => [...this.walk(completersOf(node), onward)];
    const inFact = (each: Node): Node[] => [...this.inRun(each), ...(neverCompletes(each) ? [] : completersOf(each))];
    const hasOtherWay = [...this.walk(first, inFact)].some(isEnd);
    return {
      trusted: reached.filter((each) => !neverCompletes(each) && completesTo(each).some(countsAsDelivery)),
      awaitedInVain: hasOtherWay ? [] : reached.filter((each) => neverCompletes(each) && completesTo(each).some(isEnd)),
    };
  }

  /** The destinations that cannot confirm a delivery. Beside one that can, they count as a side branch, such as a display. */
  private blindDestinations(reached: Node[]): Node[] {
    const tells = (node: Node): boolean => {
      const behaviour = behaviourOf(node);
      const { isDestination } = behaviour;
      return Boolean(
        (isDestination && behaviour.confirms) || ((isDestination || behaviour.mayDeliver) && this.leadsToEnd(node)),
      );
    };
    const blind = reached.filter((each) => behaviourOf(each).isDestination || !isKnown(each));
    return blind.length > 0 && reached.some(tells) ? [] : blind;
  }

  /** The nodes that one message can come to: all of them, or at a node that chooses, only those after one output. */
  private ways(first: Node[], reached: Node[]): Node[][] {
    const taking = (chooser: Node, ids: string[]): Node[] => {
      const wired = (each: Node): Node[] => (each === chooser ? this.targets(each, ids) : this.inRun(each));
      return [...this.walk(first, (each) => [...wired(each), ...completersOf(each)])];
    };
    const choosers = reached.filter((each) => behaviourOf(each).chooses);
    return [reached, ...choosers.flatMap((chooser) => chooser.wires.map((ids) => taking(chooser, ids)))];
  }

  private isReturn(node: Node): boolean {
    return node.type === "link out" && this.configOf(node).mode === "return";
  }

  private inRun(node: Node): Node[] {
    return endsBranch(node) ? [] : this.sendsTo(node);
  }

  private wiredOrCaught(node: Node): Node[] {
    return endsBranch(node) ? [] : [...this.sendsTo(node), ...catchersOf(node)];
  }

  private isMissing(from: Node, id: string): boolean {
    return !this.target(from, id) && !this.isDisabled(id);
  }

  private missingAfter(node: Node): string[] {
    return node.wires.flat().filter((id) => this.isMissing(node, id));
  }

  private notStarted(id: string): WiringError {
    const config = this.allConfigs().get(id);
    const name = config ? describe(config) : `node ${id}`;
    const message = `${name} is missing or did not start, so no acknowledge node can be reached. The log says why.`;
    return new WiringError("notStarted", message, name);
  }

  private walk(first: Node[], onward: (node: Node) => Node[]): Set<Node> {
    const seen = new Set(first);
    for (const node of seen) for (const next of onward(node)) seen.add(next);
    return seen;
  }

  private targets(from: Node, ids: string[]): Node[] {
    return ids.flatMap((id) => this.target(from, id) ?? []);
  }

  private sendsTo(node: Node): Node[] {
    const wired = this.targets(node, node.wires.flat());
    return node.type === "link call" ? [...wired, ...this.calledBy(node)] : wired;
  }

  private calledBy(call: Node): Node[] {
    const configs = this.allConfigs();
    const { linkType, links } = this.configOf(call);
    const any = [...configs.values()].filter(({ type }) => type === "link in").map(({ id }) => id);
    const ids = linkType === "dynamic" ? any : ([links ?? []].flat() as string[]);
    return ids.flatMap((id) => this.target(call, `${call.z}-${id}`) ?? this.RED.nodes.getNode(id) ?? []);
  }

  private allConfigs(): Map<string, NodeConfig> {
    if (!this.configs) {
      const configs = (this.configs = new Map());
      this.RED.nodes.eachNode((config) => configs.set(config.id, config));
    }
    return this.configs;
  }
}
