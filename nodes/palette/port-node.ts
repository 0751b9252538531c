import type { PortParts } from "../adapters/runtime.js";
import type { Broker } from "../engine/broker/broker.js";
import { UnavailableError } from "../engine/receive/intake.js";
import type { Port, PortHost } from "../engine/port/port.js";
import type { ConnectionState } from "../model/connection.js";
import { messageOf } from "../model/failure.js";
import type { Trouble } from "../model/trouble.js";
import { troubleOfSetting } from "../model/wrong-setting.js";
import { readCredentials } from "../settings/credentials.js";
import type { Schema, SettingError } from "../settings/fields.js";
import { decryptionCredentials } from "../settings/port.js";
import { brokenRules, type Rules } from "../settings/rules.js";
import type { Node, NodeConfig } from "../wires/node-red.js";
import { showStatus } from "../wires/status.js";
import { dialogsOf } from "./broker/dialogs.js";
import { brokerOf, type BrokerNode } from "./broker/runtime.js";
import { ConnectionLog } from "./connection-log.js";
import { showProblem, type Context } from "./context.js";
import { flowHost, syntaxOf } from "./expressions.js";
import { statusOf, warningsOf } from "./status.js";
import { opened } from "./opened.js";

/** The index of an output that a node does not have, and from which therefore no wire leads. */
export const NO_OUTPUT = -1;

/** What the nodes that stand for a queue have in common: a broker, a status, and stopping with the node. */
export class PortNode {
  closed = false;
  readonly decryption: { decryptionKey: string; passphrase: string };
  readonly credentialProblems: SettingError[];

  private readonly ports: Port[] = [];
  private readonly closers: ((removed: boolean) => Promise<unknown>)[] = [];
  private readonly property: PortHost["property"];
  private broker?: Broker;
  /** Something outside the port's settings that keeps it from working, such as a missing folder. */
  private trouble?: Trouble;
  /** The same, for its connection. */
  private lost?: Trouble;
  private connection: Port["connection"];
  private readonly connectionLog: ConnectionLog;
  private readonly logged = new Set<string>();

  constructor(
    private readonly context: Context,
    readonly node: Node,
    readonly config: NodeConfig,
  ) {
    this.connectionLog = new ConnectionLog(node);
    this.property = flowHost(context.RED, node).property;
    const { credentials, problems } = readCredentials(decryptionCredentials, node.credentials);
    this.decryption = credentials;
    this.credentialProblems = problems;
    node.on("close", (removed: boolean, done: () => void) => {
      this.closed = true;
      void this.close(removed).finally(done);
    });
  }

  /**
   * Makes the node's port and attaches it to its broker. If that cannot be done, shows why and gives the error with
   * which the node's messages are to be refused.
   */
  attach<P extends Port>(
    problems: SettingError[],
    make: (broker: Broker, owner: BrokerNode) => P,
  ): P | UnavailableError {
    try {
      const owner = brokerOf(this.context.RED, this.config.broker);
      const nameless = problems.find(({ setting }) => setting === "name");
      if (nameless) throw nameless;
      this.broker = owner.broker;
      const port = make(owner.broker, owner);
      const [problem] = [...problems, ...this.credentialProblems];
      port.settingProblem = problem && troubleOfSetting(problem);
      this.add(port);
      if (port.settings.ordered) this.context.tracker.orderedPorts.add(this.node);
      showStatus(this.context.RED, this.node, { fill: "grey", shape: "ring", states: ["starting"] });
      return port;
    } catch (error) {
      showProblem(this.context.RED, this.node, error);
      return new UnavailableError(`The message was not stored, because of a wrong setting. ${messageOf(error)}`);
    }
  }

  /** Attaches one more port of the node, after `attach` has found its broker. */
  add(port: Port): void {
    this.broker?.attach(port);
    this.ports.push(port);
  }

  /** The ids of the dead-letter nodes that may get an error message of the node's port. */
  readonly deadLetters = (): string[] => {
    const [port] = this.ports;
    if (!this.broker || !port) return [];
    return this.broker.deadLetters.behind(port.name, port.settings.routeFailures).map(({ host }) => host.nodeId);
  };

  /** What a port is made of. Its runs or attempts start at the node's output with this index. */
  partsOf<S>(broker: Broker, settings: S, output: number): PortParts<S> {
    return { broker, settings, host: this.hostFor(output), dialogs: () => dialogsOf(broker).inUse() };
  }

  hostFor(output: number): PortHost {
    const { node } = this;
    return {
      nodeId: node.id,
      output: this.context.tracker.output(node, output),
      property: this.property,
      warn: (text) => node.warn(text),
      changed: () => this.refresh(),
    };
  }

  /** Also empties each setting that is no `msg` path, since the port still takes messages in. */
  checkRules<S extends object, C>(rules: Rules<NoInfer<S & C>>, settings: S, credentials: C): SettingError[] {
    const problems = brokenRules(rules, { ...credentials, ...settings }, syntaxOf(this.context.RED, this.node));
    for (const { setting, translatable } of problems) {
      if (translatable?.key === "notMsgPath") Object.assign(settings, { [setting]: "" });
    }
    return problems;
  }

  /** Loads what the port needs. It holds its messages meanwhile, and for good if that fails. */
  prepare<T extends { close(): Promise<void> } | undefined>(
    port: Port,
    loading: () => Promise<T>,
    use: (loaded: T) => void,
  ): void {
    if (port.settingProblem !== undefined) return;
    loading().then(
      (loaded) => {
        if (this.closed) return loaded?.close();
        opened.add(this.node);
        return use(loaded);
      },
      (error: unknown) => {
        port.settingProblem = troubleOfSetting(error);
        this.refresh();
      },
    );
  }

  /** Logs what keeps the port from working, and shows it under the node until this is called with undefined. */
  reportTrouble(trouble: Trouble | undefined): void {
    if (trouble) this.node.warn(trouble.description);
    this.trouble = trouble;
    this.refresh();
  }

  /** Keeps a port that has a connection from showing as ready in the moments before its adapter begins to connect. */
  expectConnection({ schema }: { schema: Schema }): void {
    if ("connection" in schema) this.connection = "connecting";
  }

  readonly showConnection = (state: ConnectionState): void => {
    this.connectionLog.note(state);
    const { kind, ...trouble } = state;
    this.lost = "why" in trouble ? trouble : undefined;
    this.connection = kind === "fine" ? "made" : this.lost ? undefined : "connecting";
    this.refresh();
  };

  /** `close` is called just before the node's ports are stopped, and the node waits for both. */
  onClose(close: (removed: boolean) => Promise<unknown>): void {
    this.closers.push(close);
  }

  /** Brings the node's status up to date, and logs each new problem or warning once. */
  refresh(): void {
    const [port, ...others] = this.ports;
    if (!port || this.closed) return;
    const trouble = this.lost ?? this.trouble ?? port.sharedTrouble;
    const { connection } = this;
    // The broker notes since when.
    if (trouble?.description !== port.trouble?.description || connection !== port.connection)
      this.broker?.refreshSoon();
    Object.assign(port, { trouble, connection });
    showStatus(this.context.RED, this.node, statusOf(port, others));
    this.logOnce("error", port.problem);
    if (port.broker.running) for (const { text } of warningsOf(port)) this.logOnce("warn", text);
  }

  private logOnce(level: "warn" | "error", text: string | undefined): void {
    if (text === undefined || this.logged.has(text)) return;
    this.logged.add(text);
    this.node[level](text);
  }

  private async close(removed: boolean): Promise<void> {
    await Promise.allSettled([
      ...this.closers.map((close) => close(removed)),
      ...this.ports.map((port) => this.broker?.detach(port)),
    ]);
  }
}
