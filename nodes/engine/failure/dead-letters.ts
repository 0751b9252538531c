import type { Broker } from "../broker/broker.js";
import type { DeadLetter } from "./dead-letter-port.js";
import type { Level } from "../message/meta.js";
import type { Port } from "../port/port.js";
import type { Notice } from "./notices.js";

const isDeadLetter = (port: Port): port is DeadLetter => port.kind === "dead-letter";

/** A broker's dead-letter nodes, and which of them hears of what. */
export class DeadLetters {
  constructor(private readonly broker: Broker) {}

  /** Those that take the error messages of a port. Nodes that name it do so in place of those that name none. */
  covering(level: Level, port: string, failedAt?: string): DeadLetter[] {
    const ports = [port, this.broker.catalogue.nameOf(failedAt)];
    const bound = this.broker.boundPorts.filter(isDeadLetter);
    const able = bound.filter((node) => node.level === level && node.takesErrorMessages);
    const naming = able.filter((node) => node.ports.some((name) => ports.includes(name)));
    return naming.length > 0 ? naming : able.filter((node) => node.ports.length === 0);
  }

  notify(notice: Notice): void {
    const { port } = notice.payload;
    for (const node of [...this.broker.ports].filter(isDeadLetter)) {
      if (port === undefined || node.ports.length === 0 || node.ports.includes(port))
        node.notify(structuredClone(notice));
    }
  }
}
