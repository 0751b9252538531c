import type { BrokerSettings } from "../../../settings/broker.js";
import type { Network } from "../network/network.js";
import { kept, type Acknowledgement, type Envelope } from "../network/protocol.js";
import type { RouteTables } from "./route-tables.js";
import type { RouteChoice, Scope } from "./routes.js";

const MOST_HOPS = 16;

export interface RouterContext {
  settings: Pick<BrokerSettings, "standby" | "forwarding">;
  tables: Pick<RouteTables, "routes" | "choose" | "report">;
  network: Pick<Network, "sendToInstance" | "sendToAddress">;
  instanceId(): string;
  /** Whether the flows are running and every port has its queue. */
  isDeployed(): boolean;
  hasService(name: string): boolean;
  /** Stores an envelope at a service of this broker. Never rejects. */
  receive(envelope: Envelope): Promise<Acknowledgement>;
  countDropped(messages: number): void;
}

export type OutgoingEnvelope = Omit<Envelope, "via">;

/** `local`: the service is in this broker. `delayed`: no route leads to it, so nothing was sent. */
export type SendResult = (Acknowledgement & { local?: boolean }) | { is: "delayed"; why: string };

/** Takes an envelope one step on: to a service of this broker, or to the next broker. It stores and repeats nothing. */
export class Router {
  /** Grows whenever a route, service or link may have appeared. A failure from before that may be out of date. */
  generation = 0;

  constructor(private readonly context: RouterContext) {}

  get instanceId(): string {
    return this.context.instanceId();
  }

  /** False during a deploy, when a service or a route that is missing may be about to come back. */
  get isReady(): boolean {
    const { tables, isDeployed } = this.context;
    return isDeployed() && tables.routes("outgoing") !== undefined && tables.routes("incoming") !== undefined;
  }

  choose(scope: Scope, { id, service, instance }: Pick<Envelope, "id" | "service" | "instance">): RouteChoice {
    // An id ends in random digits. By picking among equal routes with those, each broker on the way makes the same choice
    // for a dialog every time, without storing it.
    const random = Number.parseInt(id.slice(-8), 16);
    const pick = scope === "outgoing" ? random & 0xffff : random >>> 16;
    return this.context.tables.choose(scope, service, instance, this.instanceId, pick);
  }

  /**
   * Sends what starts in this broker. A reply goes `back` through the brokers by which its dialog came, if that way is
   * open, and anything else by the outgoing table. Never rejects.
   */
  async routeOutgoing(outgoing: OutgoingEnvelope, back?: string[]): Promise<SendResult> {
    const { network, hasService } = this.context;
    if (!this.isReady) return { is: "delayed", why: "The broker is starting or stopping." };
    if (back?.length === 0) {
      if (hasService(outgoing.service)) return this.deliverLocally(outgoing);
      return { is: "delayed", why: `The service "${outgoing.service}" is no longer in this broker.` };
    }

    const envelope = { ...outgoing, via: [this.instanceId] };
    const [nearest, ...path] = back ?? [];
    const sentBack = nearest === undefined ? undefined : await network.sendToInstance(nearest, { ...envelope, path });
    if (sentBack?.is === "stored") return sentBack;

    const choice = this.choose("outgoing", envelope);
    if (choice.outcome === "local") return this.deliverLocally(outgoing);
    if (choice.outcome !== "network") return sentBack ?? { is: "delayed", why: choice.why };
    return network.sendToAddress({ ...envelope, instance: choice.instance }, choice.address, choice.mirrorAddress);
  }

  /** Stores, forwards or drops what another broker has sent. Never rejects. */
  async routeIncoming(envelope: Envelope): Promise<Acknowledgement> {
    const { settings, network, receive } = this.context;
    const { instanceId } = this;
    if (settings.standby) return kept(`Broker ${instanceId} is on standby.`);
    if (!this.isReady) return kept(`Broker ${instanceId} is starting or stopping.`);
    if (envelope.via.length > MOST_HOPS) {
      return this.drop(envelope, `It has passed ${MOST_HOPS} brokers: their routes form a loop.`);
    }
    const onward = { ...envelope, via: [...envelope.via, instanceId] };

    const [next, ...path] = envelope.path ?? [];
    if (next !== undefined) {
      if (!settings.forwarding) return this.drop(envelope, "It is for another broker, but forwarding is off.");
      const acknowledgement = await network.sendToInstance(next, { ...onward, path });
      return acknowledgement ?? kept(`Broker ${next} is not connected to ${instanceId}.`);
    }
    const choice = this.choose("incoming", envelope);
    if (choice.outcome === "local") return receive(envelope);
    if (choice.outcome !== "network") return this.drop(envelope, choice.why);
    return network.sendToAddress({ ...onward, instance: choice.instance }, choice.address, choice.mirrorAddress);
  }

  /** Tells the log and the outgoing table that a message waits for a route, unless that is only because of a deploy. */
  reportDelayed(id: string, why: string): void {
    if (this.isReady) this.context.tables.report("delayed", why, [id]);
  }

  private async deliverLocally(outgoing: OutgoingEnvelope): Promise<SendResult> {
    return { ...(await this.context.receive({ ...outgoing, via: [] })), local: true };
  }

  private drop({ id, parcels }: Envelope, why: string): Acknowledgement {
    // Before a dialog's first message, and at its end, an envelope has no parcels.
    const ids = parcels.length > 0 ? parcels.map((parcel) => parcel.id) : [id];
    this.context.countDropped(ids.length);
    this.context.tables.report("dropped", why, ids);
    return kept(`Broker ${this.instanceId} dropped the message. ${why}`);
  }
}
