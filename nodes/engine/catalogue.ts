import { randomUUID } from "node:crypto";
import type { Store } from "../store/store.js";

export type PortKind = "receive" | "send" | "service" | "dead-letter" | "result" | "transmission" | "timers";

/** How a message to the user starts to name a port of each kind. */
export const KIND_NAMES = {
  receive: "Receive port",
  send: "Send port",
  service: "Service",
  "dead-letter": "Dead-letter node",
  result: "The result output of",
  transmission: "Queue",
  timers: "Queue",
} satisfies Record<PortKind, string>;

/** A queue outlives the port that made it. */
export interface Queue {
  id: number;
  kind: PortKind;
  name: string;
  nodeId: string;
  paused: boolean;
}

export interface Contents {
  /** Made once, for a broker that is given no `instanceId`. */
  instanceId: string;
  queues: Queue[];
}

export const CATALOGUE_TOPIC = "catalogue";

export type Wanted = Pick<Queue, "kind" | "name" | "nodeId">;

const isNamed = (queue: Queue, port: Wanted): boolean => queue.kind === port.kind && queue.name === port.name;

/** Gives each port a queue: the one of its name, else the one of its node, which is a rename, else a new one. */
export function assignQueues(existing: Queue[], ports: Wanted[]): Queue[] {
  const queues = existing.map((queue) => ({ ...queue }));
  const free = queues.filter((queue) => !ports.some((port) => isNamed(queue, port)));
  for (const { kind, name, nodeId } of ports) {
    const found =
      queues.find((queue) => isNamed(queue, { kind, name, nodeId })) ??
      free.findLast((queue) => queue.kind === kind && queue.nodeId === nodeId);
    if (found) Object.assign(found, { name, nodeId });
    else queues.push({ id: (queues.at(-1)?.id ?? 0) + 1, kind, name, nodeId, paused: false });
  }
  return queues;
}

/** The list of a store's queues, kept in one record so that instances cannot give out the same id twice. */
export class Catalogue {
  contents?: Contents;

  constructor(private readonly store: Store) {}

  get queues(): Queue[] {
    return this.contents?.queues ?? [];
  }

  byId(id: number | undefined): Queue | undefined {
    return this.queues.find((queue) => queue.id === id);
  }

  find(port: Wanted): Queue | undefined {
    return this.queues.find((queue) => isNamed(queue, port));
  }

  /** Reads the list, and writes it back if `change` makes it another. @throws if the store is away */
  async update(change: (queues: Queue[]) => Queue[]): Promise<void> {
    const at = { space: "broker", key: "catalogue" };
    for (;;) {
      const stored = await this.store.read.record(at.space, at.key, 0);
      const before = stored === undefined ? { instanceId: randomUUID(), queues: [] } : (JSON.parse(stored) as Contents);
      const contents = { ...before, queues: change(before.queues) };
      const value = JSON.stringify(contents);
      const refusal =
        value === stored
          ? undefined
          : await this.store.commit({
              operations: [
                { op: "put", ...at, value, expect: stored ?? null },
                { op: "signal", topic: CATALOGUE_TOPIC, data: new Uint8Array(0) },
              ],
            });
      if (refusal?.kind === "error") throw new Error(refusal.message);
      if (refusal === undefined) {
        this.contents = contents;
        return;
      }
    }
  }
}
