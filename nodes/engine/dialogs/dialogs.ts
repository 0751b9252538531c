import { Alarm } from "../../model/clock.js";
import type { OpenLinks } from "../../model/link.js";
import type { Broker } from "../broker/broker.js";
import { requireQueue } from "../run/staging.js";
import { Contracts, type Validation } from "./contracts.js";
import { Inbox } from "./inbox.js";
import { Network } from "./network.js";
import type { Envelope, Verdict } from "./protocol.js";
import type { Choice, Scope } from "./routes.js";
import { ServicePort } from "./service-port.js";
import { Sides } from "./sides.js";
import { Tables } from "./tables.js";
import { Timers } from "./timers.js";
import { Transmitter } from "./transmitter.js";
import { Desk } from "./work.js";

/** What the palette plugs in. */
export interface DialogHost extends Validation {
  nodeId: string;
  /** Empty if the broker has none, and so talks to no other. */
  secret: string;
  openLinks: OpenLinks;
  warn(text: string): void;
  dropped(messages: number): void;
}

/** `here`: it did not leave this broker. */
export type Outcome = (Verdict & { here?: boolean }) | { is: "delayed"; why: string };

const REFRESH_AGAIN_MS = 1000;

/** A broker's services, dialogs and links. A broker that uses none of them has no such object. */
export class Dialogs {
  readonly sides = new Sides(this);
  readonly desk = new Desk(this);
  readonly inbox = new Inbox(this);
  readonly tables: Tables;
  readonly contracts: Contracts;
  readonly network: Network;
  readonly transmitter: Transmitter;
  readonly timers: Timers;
  /** Counts the times that a route, service or link may have appeared. */
  wakes = 0;

  private readonly again: Alarm;
  private refreshing = Promise.resolve();
  private closed = false;

  constructor(
    readonly broker: Broker,
    readonly host: DialogHost,
  ) {
    this.tables = new Tables(broker);
    this.contracts = new Contracts(broker.settings, host, broker.host.error);
    this.network = new Network(this);
    this.transmitter = new Transmitter(this);
    this.timers = new Timers(this);
    this.again = new Alarm(broker.clock, () => this.refresh());
  }

  /** Known once the store has been read. */
  get instanceId(): string {
    return this.broker.settings.instanceId || (this.broker.catalogue.contents?.instanceId ?? "");
  }

  /** False during a deploy, when a service or a route that is missing says nothing. */
  get isReady(): boolean {
    const { broker, tables } = this;
    const isBound = [...broker.ports].every(({ queue }) => queue !== undefined);
    return (
      broker.running && isBound && tables.routes("outgoing") !== undefined && tables.routes("incoming") !== undefined
    );
  }

  /** Gives the broker its queues and links, the first time that a node needs them. */
  inUse(): this {
    const { broker } = this;
    if (broker.ports.has(this.transmitter)) return this;
    broker.attach(this.transmitter);
    broker.attach(this.timers);
    broker.on("bound", () => this.refresh());
    broker.on("signal", (topic, data) => this.transmitter.hear(topic, data));
    return this;
  }

  /** Waits until every port has its queue. @throws FaultError if the store is away */
  async bound(): Promise<void> {
    for (const port of this.broker.ports) if (!port.queue) await requireQueue(port);
  }

  choose(scope: Scope, { id, service, instance }: Pick<Envelope, "id" | "service" | "instance">): Choice {
    // An id ends in random digits, so each broker on the way picks the same for it every time, and stores nothing.
    const pick = Number.parseInt(id.slice(-8), 16);
    return this.tables.choose(
      scope,
      service,
      instance,
      this.instanceId,
      scope === "outgoing" ? pick & 0xffff : pick >>> 16,
    );
  }

  /** Sends what starts here: the way `back` if that is open, and otherwise by the outgoing table. Never rejects. */
  async dispatch(unsent: Omit<Envelope, "via">, back?: string[]): Promise<Outcome> {
    const { network } = this;
    if (!this.isReady) return { is: "delayed", why: "The broker is starting or stopping." };
    const here = async (): Promise<Outcome> => ({ ...(await this.inbox.store({ ...unsent, via: [] })), here: true });
    if (back?.length === 0) {
      if (this.broker.port(unsent.service, ["service"])) return here();
      return { is: "delayed", why: `The service "${unsent.service}" is no longer in this broker.` };
    }

    const envelope = { ...unsent, via: [this.instanceId] };
    const [nearest, ...path] = back ?? [];
    const verdict = nearest === undefined ? undefined : await network.handTo(nearest, { ...envelope, path });
    if (verdict?.is === "stored") return verdict;

    const choice = this.choose("outgoing", envelope);
    if (choice.outcome === "local") return here();
    if (choice.outcome !== "network") return verdict ?? { is: "delayed", why: choice.why };
    return network.send({ ...envelope, instance: choice.instance }, choice.address, choice.mirrorAddress);
  }

  /** A route, service or link may have appeared, so what is waiting for one need wait no longer. */
  wake(): void {
    this.wakes++;
    this.transmitter.retryNow();
    for (const port of this.broker.ports) if (port instanceof ServicePort) void port.retryIfBack();
    this.inbox.callBack();
  }

  /** Catches up with a deploy. */
  refresh(): void {
    this.refreshing = this.refreshing
      .then(async () => {
        if (this.closed) return;
        await this.tables.date();
        await this.network.connect();
        this.wake();
      })
      .catch(() => this.again.after(REFRESH_AGAIN_MS));
  }

  /** Resolves once the tables of the last deploy are in force. */
  async refreshed(): Promise<void> {
    await this.bound();
    await this.tables.date();
  }

  async close(): Promise<void> {
    this.closed = true;
    this.again.close();
    await this.refreshing;
    await Promise.all([this.network.close(), this.contracts.close()]);
  }
}
