import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { readBacklog } from "../../engine/broker/backlog.js";
import type { Broker } from "../../engine/broker/broker.js";
import { messageOf } from "../../model/failure.js";
import { isCompanion } from "../../model/kinds.js";
import { FORMER_STORE_TOPIC, type FormerStore } from "../../model/stores.js";
import type { Driver } from "../../store/driver.js";
import type { Node, NodeRed } from "../../wires/node-red.js";
import type { Target } from "./connect.js";
import { hasNode } from "./flow-nodes.js";
import { findStranded, knownAddresses, type Stranded } from "./former-store.js";
import { fileOf, isSameLocation, labelOf, type Location } from "./location.js";
import { readRecords, writeRecords, type StoreRecord } from "./store-records.js";

/**
 * Where either store is PostgreSQL, the check is repeated this often, since other instances may be emptying the former
 * one. Between two SQLite files it is made only once, since someone may be moving the former.
 */
const LOOK_AGAIN_MS = 5000;
const PATIENCE_MS = 3000;

/** Neither a database nor a storage plugin that has gone silent may hold up a deploy. */
const briefly = <T>(work: Promise<T>): Promise<T | undefined> =>
  Promise.race([work, sleep(PATIENCE_MS, undefined, { ref: false })]);

const messages = (count: number): string => `${count} unfinished message${count === 1 ? "" : "s"}`;

function adviceOn({ label, unfinished, code }: FormerStore, cause: string | undefined, from: Location, to: Location) {
  const found =
    unfinished === undefined
      ? `the broker's former store, ${label}, may have unfinished messages, and cannot be read (${cause})`
      : `the broker's former store, ${label}, has ${messages(unfinished)}`;
  const copying = {
    sqlite: { sqlite: "stop Node-RED and move that file to the new path", postgres: "copy it with esb-copy-store" },
    postgres: {
      sqlite: "let another instance finish them",
      postgres: "stop Node-RED and restore a dump of it in the new database",
    },
  }[from.store][to.store];
  return `${found}. Change the setting back, or ${copying}, or confirm leaving them: in the broker's dialog, or by setting its leaveStore to ${code}`;
}

/** Keeps a broker from using its store while that would leave unfinished messages behind in the one that it had. */
export class StoreChangeCheck {
  /** Set once the broker has been made with the driver that this class wraps. */
  broker?: Pick<Broker, "catalogue" | "ports" | "problem">;
  private admitted = false;
  private admitting?: Promise<void>;
  private looksAgainAt = Infinity;
  private confirmations: number;
  /** The broker nodes that this one has replaced. */
  private replaced: string[] = [];

  constructor(
    private readonly RED: NodeRed,
    private readonly node: Node,
    private readonly target: Target,
    /** `typedPath` is the `path` before variables are substituted. `started` resolves once the flows have. */
    private readonly options: { password: string; leaveStore: string; typedPath: string; started: Promise<void> },
  ) {
    this.confirmations = readRecords(RED)[node.id]?.confirmations ?? 0;
  }

  /** A driver that fails with the reason for as long as the broker may not move, and has not touched the store. */
  protect(driver: Driver): Driver {
    return new Proxy(driver, {
      get: (_, method: keyof Driver) => {
        if (method === "close") return () => this.close(driver);
        const member: unknown = driver[method];
        if (this.admitted || typeof member !== "function") return member;
        return (...args: unknown[]) => this.admit().then(() => Reflect.apply(member, driver, args) as unknown);
      },
    });
  }

  /** Notes the store that the broker has opened. Never rejects. */
  async remember(): Promise<void> {
    const { RED, node, confirmations } = this;
    const { location, address } = this.target;
    const { instanceId: storeId, queues = [] } = this.broker?.catalogue.contents ?? {};
    if (location.store === "postgres" && address) knownAddresses.set(location.connection, address);
    const before = readRecords(RED)[node.id];
    const isAnother = before?.storeId !== undefined && before.storeId !== storeId;
    if (isAnother && before.unfinished !== 0 && isSameLocation(RED, before.location, location)) {
      node.warn(`${labelOf(RED, location)} is not the store that was there, which may have had unfinished messages.`);
    }
    const ports = queues.filter((queue) => !isCompanion(queue)).map(({ name, nodeId }) => ({ name, nodeId }));
    const replaced = Object.fromEntries(this.replaced.splice(0).map((id) => [id, undefined]));
    await this.save({ ...replaced, [node.id]: { location, storeId, ports, confirmations } });
  }

  private admit(): Promise<void> {
    if (performance.now() >= this.looksAgainAt) this.admitting = undefined;
    return (this.admitting ??= this.check());
  }

  /** @throws an error that tells the user what to do, if messages would be left behind */
  private async check(): Promise<void> {
    const { RED, target, options } = this;
    this.looksAgainAt = Infinity;
    await options.started;
    const formers = this.formerStores();
    for (const [id, former] of formers) {
      if (isSameLocation(RED, former.location, target.location)) continue;
      const stranded = await findStranded(RED, former, target, options.password).catch((error: unknown) => {
        this.looksAgainAt = 0;
        throw error;
      });
      if (stranded) await this.requireConfirmation(id, former, stranded);
    }
    this.replaced = formers.map(([id]) => id).filter((id) => id !== this.node.id);
    this.publish(null);
    this.admitted = true;
  }

  /** The broker's own last store. A new broker answers for those of stopped brokers whose ports it has taken over. */
  private formerStores(): [id: string, StoreRecord][] {
    const { RED, node, options } = this;
    const records = readRecords(RED);
    const own = records[node.id];
    if (own) return [[node.id, own]];
    // Release 0.1.0 kept no record, and took a variable inside a path for a part of the name.
    if (options.typedPath.includes("${") && existsSync(fileOf(RED, options.typedPath))) {
      return [[node.id, { location: { store: "sqlite", path: options.typedPath }, ports: [] }]];
    }
    const nodeIds = new Set([...(this.broker?.ports ?? [])].map(({ host }) => host.nodeId));
    return Object.entries(records).filter(
      ([id, { ports }]) => !RED.nodes.getNode(id) && ports.some(({ nodeId }) => nodeIds.has(nodeId)),
    );
  }

  private async requireConfirmation(id: string, { location }: StoreRecord, stranded: Stranded): Promise<void> {
    const { RED, node, target, options } = this;
    const { storeId, cause } = stranded;
    const label = labelOf(RED, location);
    // The user confirms leaving by setting `leaveStore` to this code. It is the same on every instance, and works once.
    const code = createHash("sha256").update(`${storeId} ${this.confirmations}`).digest("hex").slice(0, 8);
    if (options.leaveStore === code) {
      node.warn(`Left the store ${label} and its unfinished messages, as confirmed. A broker on it would find them.`);
      this.confirmations++;
      const leaving = { location: target.location, ports: [], unfinished: 0, confirmations: this.confirmations };
      return this.save(id === node.id ? { [id]: leaving } : { [id]: undefined });
    }
    const former = { label, unfinished: cause === undefined ? stranded.unfinished : undefined, code };
    this.publish(former);
    if ([location, target.location].some(({ store }) => store === "postgres")) {
      this.looksAgainAt = performance.now() + LOOK_AGAIN_MS;
    }
    throw new Error(adviceOn(former, cause, location, target.location));
  }

  private async close(driver: Driver): Promise<void> {
    const { RED, node } = this;
    const record = this.broker?.catalogue.contents && readRecords(RED)[node.id];
    const canCount = record !== undefined && this.broker?.problem === undefined;
    const backlog = canCount ? await briefly(readBacklog(driver)).catch(() => undefined) : undefined;
    await driver.close();
    this.publish(null);
    if (!record || !backlog) return;
    const { unfinished } = backlog;
    const isDeleted = !hasNode(RED, node.id);
    if (isDeleted && unfinished > 0) {
      node.warn(
        `The broker was deleted. ${labelOf(RED, record.location)} keeps ${messages(unfinished)} for a broker on it.`,
      );
    }
    await this.save({ [node.id]: isDeleted && unfinished === 0 ? undefined : { ...record, unfinished } });
  }

  private async save(changes: Record<string, StoreRecord | undefined>): Promise<void> {
    const saving = writeRecords(this.RED, changes).catch((error: unknown) =>
      this.node.warn(`Node-RED cannot note which store this broker uses: ${messageOf(error)}`),
    );
    await briefly(saving);
  }

  private publish(former: FormerStore | null): void {
    this.RED.comms.publish(FORMER_STORE_TOPIC + this.node.id, former, former !== null);
  }
}
