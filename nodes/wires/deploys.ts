import { EventEmitter } from "node:events";
import type { NodeRed } from "./node-red.js";

interface DeployEvents {
  stopping: [isFull: boolean];
  started: [];
}

/** Node-RED's deploys, heard once for all brokers. Listeners are called in the order in which they were added. */
export class Deploys extends EventEmitter<DeployEvents> {
  /** From when the flows begin to stop until they have started again. */
  inProgress = false;

  private waiting?: (() => void)[];

  constructor({ events }: NodeRed) {
    super();
    this.setMaxListeners(0);
    events.on("flows:stopping", ({ type }: { type: string }) => {
      this.inProgress = true;
      this.waiting ??= [];
      this.emit("stopping", type === "full");
    });
    events.on("flows:started", () => {
      this.inProgress = false;
      this.emit("started");
      this.endWaiting();
    });
    // With a node type or module missing the flows do not start, while the nodes that were not stopped go on.
    events.on("runtime-event", ({ id, payload }: { id: string; payload?: { error?: string } }) => {
      if (id === "runtime-state" && payload?.error !== undefined) this.endWaiting();
    });
  }

  /** Calls `action` once a deploy in progress has started the flows or failed to; with none, at once. */
  after(action: () => void): void {
    if (this.waiting) this.waiting.push(action);
    else action();
  }

  private endWaiting(): void {
    const waiting = this.waiting ?? [];
    this.waiting = undefined;
    for (const action of waiting) action();
  }
}
