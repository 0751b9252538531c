import type { Reach } from "../engine/run.js";
import { qosWarning } from "./mqtt.js";
import type { Flow, Node, NodeConfig, NodeRed } from "./node-red.js";
import { describe, END_TYPES } from "./node-types.js";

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

/** A dialog node is an end that also passes the message on. */
const endsBranch = ({ type }: Node): boolean => END_TYPES.has(type) && type !== "esb-dialog";

function responseWarning(node: Node): Reach["warnings"] {
  if (node.type !== "http response") return [];
  const text = `${describe(node)} gets stored messages, which have no caller to answer. Wire it to a receive port's receipt output.`;
  return [{ kind: "response", text }];
}

/** What the wires of the deployed flows lead to. A deploy makes a new one. */
export class Graph {
  private configs?: Map<string, NodeConfig>;
  private readonly leading = new Map<Node, boolean>();

  constructor(
    private readonly RED: NodeRed,
    private readonly isOrderedPort: (node: Node) => boolean,
    private readonly deploys: { inProgress: boolean },
  ) {}

  /** As Node-RED itself resolves a wire. */
  target(from: Node, id: string): Node | undefined {
    return from._flow?.getNode(id) ?? undefined;
  }

  isDisabled(id: string): boolean {
    // Inside a subflow instance, the id of the instance comes before the node's own.
    const own = [...this.allConfigs().values()].find((config) => config.id === id || id?.endsWith(`-${config.id}`));
    return own !== undefined && (own.d === true || this.allConfigs().get(own.z ?? "")?.disabled === true);
  }

  /** Whether a message that the node sends could come to an end of its run. Undefined if a deploy has cut the way. */
  leadsToEnd(node: Node): boolean | undefined {
    let leads = this.leading.get(node);
    if (leads === undefined) {
      const reached = [...this.walk(this.sendsTo(node), (each) => this.sendsTo(each))];
      leads = reached.some(({ type }) => END_TYPES.has(type));
      if (!leads && this.deploys.inProgress && [node, ...reached].some((each) => this.isCut(each))) return undefined;
      this.leading.set(node, leads);
    }
    return leads;
  }

  /** All that an output can reach: through wires, links and subflows, and Complete and Catch scopes. */
  reach(node: Node, output: number): Reach {
    const first = this.targets(node, node.wires[output] ?? []);
    const inRun = (each: Node): Node[] => (endsBranch(each) ? [] : this.sendsTo(each));
    const onward = (each: Node): Node[] => [
      ...(endsBranch(each) ? [] : [...this.sendsTo(each), ...catchersOf(each)]),
      ...(each._flow?.completeNodeMap?.[each.id] ?? []),
    ];
    const reached = [...this.walk(first, onward)];
    return {
      wired: first.length > 0,
      acknowledge: reached.some(({ type }) => type === "esb-acknowledge"),
      port: reached.some(({ type }) => type !== "esb-acknowledge" && END_TYPES.has(type)),
      orderedPort: reached.some(this.isOrderedPort),
      warnings: [...reached.flatMap(qosWarning), ...[...this.walk(first, inRun)].flatMap(responseWarning)],
    };
  }

  private isCut(node: Node): boolean {
    return node.wires.flat().some((id) => !this.target(node, id) && !this.isDisabled(id));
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
    const { linkType, links } = configs.get(call._alias ?? call.id) ?? ({} as NodeConfig);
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
