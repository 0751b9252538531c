import type { PortKind } from "../../model/kinds.js";
import type { Catalogue } from "../broker/catalogue.js";
import type { Level } from "../message/lineage.js";
import type { Notice } from "./notices.js";

/** A dead-letter node, as those who send it error messages and notices see it. */
export interface DeadLetterQueue {
  readonly kind: PortKind;
  readonly name: string;
  readonly queueId: number;
  readonly host: { readonly nodeId: string };
  readonly level: Level;
  /** The names of the ports that it covers. With none, it covers all. */
  readonly ports: string[];
  /** The original is suspended, although there is an error message about it. */
  readonly keepOriginal: boolean;
  readonly takesErrorMessages: boolean;
  notify(notice: Notice): void;
}

/** The broker's ports, among which the dead-letter nodes are found. */
interface PortList {
  readonly ports: Iterable<{ kind: PortKind }>;
  readonly boundPorts: { kind: PortKind }[];
  readonly catalogue: Pick<Catalogue, "nameOf">;
}

const isDeadLetter = (port: { kind: PortKind }): port is DeadLetterQueue => port.kind === "dead-letter";

/** A broker's dead-letter nodes, and which of them hears of what. */
export class DeadLetters {
  constructor(private readonly broker: PortList) {}

  /**
   * The nodes that take the error messages of a port. Nodes that name it do so in place of those that name none.
   * `failedAt` is the queue key of the port where an error message's original failed, which a node may name instead.
   */
  covering(level: Level, port: string, failedAt?: string): DeadLetterQueue[] {
    const ports = [port, this.broker.catalogue.nameOf(failedAt)];
    const bound = this.broker.boundPorts.filter(isDeadLetter);
    const able = bound.filter((node) => node.level === level && node.takesErrorMessages);
    const naming = able.filter((node) => node.ports.some((name) => ports.includes(name)));
    return naming.length > 0 ? naming : able.filter((node) => node.ports.length === 0);
  }

  /** The nodes of either level that name the port or none, whether or not they are ready. With no port, all of them. */
  concernedWith(port: string | undefined): DeadLetterQueue[] {
    const all = [...this.broker.ports].filter(isDeadLetter);
    return all.filter(({ ports }) => port === undefined || ports.length === 0 || ports.includes(port));
  }

  /**
   * The nodes that a message which fails at the port may come to, ready or not. An error message goes to an "error" node
   * whatever the port's settings, and that node may name the port where the original failed.
   */
  behind(port: string, routeFailures: boolean): DeadLetterQueue[] {
    const routedTo = routeFailures ? this.concernedWith(port) : [];
    return this.concernedWith(undefined).filter((node) => node.level === "error" || routedTo.includes(node));
  }

  notify(notice: Notice): void {
    for (const node of this.concernedWith(notice.payload.port)) node.notify(structuredClone(notice));
  }
}
