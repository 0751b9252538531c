import type { Shim } from "./behaviour.js";
import { WaitQueue } from "./wait-queue.js";
import type { Visit } from "./tracked-run.js";

/** What a hook answers: false drops the message, and a promise holds it back. */
export type HookResult = false | undefined | Promise<false | undefined>;

/** After a start or a deploy a connection takes a moment, which should not cost an attempt. */
const CONNECT_TIMEOUT_MS = 2000;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Where the messages of runs wait before one node: for its connection, or for their turn. */
export class InputQueue {
  /** By the shim's serial key. Messages that only wait for the connection have no key. */
  private readonly queues = new Map<string | undefined, WaitQueue>();
  private readonly busyKeys = new Set<string | undefined>();
  /** For each port that found no connection: the call that brings its retries forward, and its last such visit. */
  private readonly onReturn = new Map<() => void, Visit>();

  constructor(
    private readonly shim: Shim,
    private readonly admit: (visit: Visit) => false | undefined,
  ) {}

  pass(visit: Visit): HookResult {
    const { shim } = this;
    const key = visit.endsOn === "tick" ? undefined : shim.serialKeyOf?.(visit.msg);
    if (key === undefined && !shim.isConnected) return this.admit(visit);

    const isReady = (): boolean => !this.busyKeys.has(key) && shim.isConnected?.(visit) !== false;
    let queue = this.queues.get(key);
    if ((!queue || queue.isEmpty) && isReady()) return this.admitAndOccupy(visit, key);
    if (!queue) this.queues.set(key, (queue = new WaitQueue(key === undefined ? CONNECT_TIMEOUT_MS : undefined)));
    const { atNode, branch } = visit;
    const { tracked } = branch;
    tracked.expect(atNode.node);
    return new Promise((resolve) => {
      const go = (): void => {
        tracked.stopExpecting(atNode);
        if (tracked.run.isOverdue) tracked.run.abandon();
        resolve(tracked.isOpen && this.admitAndOccupy(visit, key));
      };
      queue.add({ isReady: () => !tracked.isOpen || isReady(), go });
    });
  }

  retryOnReturn(visit: Visit): void {
    this.onReturn.set(visit.branch.tracked.run.port.retryNow, visit);
  }

  /** The connection may have changed. */
  recheck(): void {
    this.queues.get(undefined)?.advance();
    for (const [retryNow, visit] of this.onReturn) {
      if (!this.shim.isConnected?.(visit)) continue;
      this.onReturn.delete(retryNow);
      retryNow();
    }
  }

  /** Releases all messages that wait. Their runs have been abandoned, so none goes in. */
  close(): void {
    for (const queue of this.queues.values()) queue.advance(true);
  }

  private admitAndOccupy(visit: Visit, key: string | undefined): false | undefined {
    if (this.admit(visit) === false) return false;
    if (key !== undefined) this.occupy(key, visit);
    return undefined;
  }

  /** The key stays busy even if the run ends first, since the node is still at work. The port's timeout frees it at last. */
  private occupy(key: string, visit: Visit): void {
    this.busyKeys.add(key);
    let isFreed = false;
    const free = (): void => {
      if (isFreed) return;
      isFreed = true;
      clearTimeout(timer);
      this.busyKeys.delete(key);
      this.queues.get(key)?.advance();
      if (this.queues.get(key)?.isEmpty) this.queues.delete(key);
    };
    const { timeout } = visit.branch.tracked.run.port.settings;
    const timer = setTimeout(free, Math.min(timeout * 1000, LONGEST_TIMER_MS)).unref();
    // The node has some tidying up to do after it has sent or raised.
    visit.onLeave.push(() => setImmediate(free));
  }
}
