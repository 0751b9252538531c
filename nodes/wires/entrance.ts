import type { Guard } from "./behaviour.js";
import { Gate } from "./gate.js";
import type { Visit } from "./trail.js";

/** What a hook answers: false drops the message, and a promise holds it back. */
export type Admission = false | undefined | Promise<false | undefined>;

/** After a start or a deploy a connection takes a moment, which should not cost an attempt. */
const CONNECT_PATIENCE_MS = 2000;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Where the messages of runs wait before one node: for its connection, or for their turn. */
export class Entrance {
  /** By line. Those that wait for the connection have none. */
  private readonly gates = new Map<string | undefined, Gate>();
  private readonly busyLines = new Set<string | undefined>();
  /** What brings a port's retries forward, with the last of its messages that found no connection. */
  private readonly onReturn = new Map<() => void, Visit>();

  constructor(
    private readonly guard: Guard,
    private readonly admit: (visit: Visit) => false | undefined,
  ) {}

  pass(visit: Visit): Admission {
    const { guard } = this;
    const line = visit.endsOn === "turn" ? undefined : guard.lineOf?.(visit.msg);
    if (line === undefined && !guard.isConnected) return this.admit(visit);

    const isReady = (): boolean => !this.busyLines.has(line) && guard.isConnected?.(visit) !== false;
    let gate = this.gates.get(line);
    if ((!gate || gate.isEmpty) && isReady()) return this.letIn(visit, line);
    if (!gate) this.gates.set(line, (gate = new Gate(line === undefined ? CONNECT_PATIENCE_MS : undefined)));
    const { stay, branch } = visit;
    const { trail } = branch;
    trail.expect(stay.node);
    return new Promise((resolve) => {
      const go = (): void => {
        trail.stopExpecting(stay);
        if (trail.run.isOverdue) trail.run.abandon();
        resolve(trail.isOpen && this.letIn(visit, line));
      };
      gate.add({ isReady: () => !trail.isOpen || isReady(), go });
    });
  }

  retryOnReturn(visit: Visit): void {
    this.onReturn.set(visit.branch.trail.run.port.retryNow, visit);
  }

  /** The connection may have changed. */
  recheck(): void {
    this.gates.get(undefined)?.advance();
    for (const [retryNow, visit] of this.onReturn) {
      if (!this.guard.isConnected?.(visit)) continue;
      this.onReturn.delete(retryNow);
      retryNow();
    }
  }

  /** Lets go of all that wait, whose runs have been abandoned. */
  close(): void {
    for (const gate of this.gates.values()) gate.advance(true);
  }

  private letIn(visit: Visit, line: string | undefined): false | undefined {
    if (this.admit(visit) === false) return false;
    if (line !== undefined) this.occupy(line, visit);
    return undefined;
  }

  /** The line stays taken even if the run ends first, since the node is still at work. A silent node gets the timeout. */
  private occupy(line: string, visit: Visit): void {
    this.busyLines.add(line);
    let isFreed = false;
    const free = (): void => {
      if (isFreed) return;
      isFreed = true;
      clearTimeout(timer);
      this.busyLines.delete(line);
      this.gates.get(line)?.advance();
      if (this.gates.get(line)?.isEmpty) this.gates.delete(line);
    };
    const { timeout } = visit.branch.trail.run.port.settings;
    const timer = setTimeout(free, Math.min(timeout * 1000, LONGEST_TIMER_MS)).unref();
    // The node has some tidying up to do after it has sent or raised.
    visit.onLeave.push(() => setImmediate(free));
  }
}
