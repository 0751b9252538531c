import { Alarm } from "../../model/clock.js";
import { messageOf } from "../../model/failure.js";
import type { Links, Peer } from "../../model/link.js";
import { MIB } from "../../model/message.js";
import { SettingError } from "../../settings/fields.js";
import { ask, Courier } from "./courier.js";
import type { Dialogs } from "./dialogs.js";
import { kept, type Envelope, type Verdict } from "./protocol.js";
import { addressIn, isNetwork } from "./routes.js";
import { handleOf } from "./side.js";

/** Room in a frame for all that travels with the largest body. */
const FRAME_MARGIN = 4 * MIB;
const REOPEN_MS = 5000;
const PAGE = 1000;

/** This broker's connections to others. */
export class Network {
  private readonly courier = new Courier();
  private links?: Links;
  private opening?: Promise<void>;
  private problem?: string;
  private dialled = new Set<string>();
  /** By a mirrored route's two addresses: the one that last said that it was principal. */
  private readonly principals = new Map<string, Promise<Peer>>();
  private readonly reopen: Alarm;

  constructor(private readonly dialogs: Dialogs) {
    this.reopen = new Alarm(dialogs.broker.clock, () => dialogs.refresh());
  }

  /** An open connection to an instance, whoever opened it. */
  peer(instanceId: string): Peer | undefined {
    return this.links?.peers(instanceId)[0];
  }

  /**
   * Hands an envelope to a connected instance, or gives nothing if there is none. Of several that share a store, the
   * newest may be on standby or cut off from it, so the others are tried too. Never rejects.
   */
  async handTo(instanceId: string, envelope: Envelope): Promise<Verdict | undefined> {
    let verdict: Verdict | undefined;
    for (const peer of this.links?.peers(instanceId) ?? []) {
      const answer = await this.courier.carry(peer, envelope);
      if (answer.is === "stored") return answer;
      verdict ??= answer;
    }
    return verdict;
  }

  /** Never rejects. */
  async send(envelope: Envelope, address: string, mirror: string | undefined): Promise<Verdict> {
    const pair = `${address} ${mirror}`;
    const known = this.principals.get(pair);
    try {
      if (mirror === undefined) return await this.courier.carry(await this.dial(address), envelope);
      const principal = known ?? this.findPrincipal([address, mirror]);
      this.principals.set(pair, principal);
      const verdict = await principal.then(
        (peer) => this.courier.carry(peer, envelope),
        (error: unknown) => kept(messageOf(error)),
      );
      if (verdict.is === "stored") return verdict;
      if (this.principals.get(pair) === principal) this.principals.delete(pair);
      if (!known) return verdict;
      return await this.courier.carry(await this.findPrincipal([address, mirror]), envelope);
    } catch (error) {
      return kept(messageOf(error));
    }
  }

  /** Connects to every address that a route names, even with nothing to send: replies may be waiting there. */
  async connect(): Promise<void> {
    const { tables, broker, host } = this.dialogs;
    if (!host.secret) return;
    await (this.opening ??= this.open());
    if (!this.links) return void (this.opening = undefined);
    const routes = [
      ...(tables.routes("outgoing") ?? []),
      ...((broker.settings.forwarding && tables.routes("incoming")) || []),
    ];
    const live = routes.filter(({ expiresAt = Infinity }) => expiresAt > broker.clock.now());
    const named = live.flatMap(({ address, mirrorAddress }) => [address, mirrorAddress]);
    const wanted = new Set(named.filter((address) => address !== "" && isNetwork(address)));
    if (named.includes("TRANSPORT")) await this.addAddressesInNames(wanted);
    for (const address of this.dialled) if (!wanted.has(address)) this.links.hangUp(address);
    this.dialled = new Set();
    // The link logs why it is down.
    for (const address of wanted) this.dial(address).catch(() => undefined);
  }

  async close(): Promise<void> {
    this.reopen.close();
    await this.opening;
    await this.links?.close();
  }

  private async open(): Promise<void> {
    const { broker, host, instanceId, inbox } = this.dialogs;
    const { settings } = broker;
    try {
      this.links = await host.openLinks({
        secret: host.secret,
        instanceId,
        listen: settings.listen ? { host: settings.host, port: settings.port } : undefined,
        maxFrameBytes: broker.maxBytes + FRAME_MARGIN,
        handle: (request, from) => inbox.answer(request, from),
        connected: () => this.dialogs.wake(),
        log: host.warn,
      });
    } catch (error) {
      if (this.problem !== messageOf(error)) broker.host.error(messageOf(error));
      this.problem = messageOf(error);
      this.reopen.after(REOPEN_MS);
    }
  }

  private async dial(address: string): Promise<Peer> {
    if (!this.dialogs.host.secret) throw new Error(`The broker needs a secret to talk to ${address}.`);
    if (!this.links) await this.opening;
    if (!this.links) throw new Error(`The broker's links are not open: ${this.problem ?? "it is starting"}.`);
    this.dialled.add(address);
    try {
      return await this.links.dial(address);
    } catch (error) {
      // An address in a service's name may be none at all, and then there is nothing to hang up.
      if (error instanceof SettingError) this.dialled.delete(address);
      throw error;
    }
  }

  private findPrincipal(addresses: string[]): Promise<Peer> {
    const asking = addresses.map(async (address) => {
      const peer = await this.dial(address);
      if ((await ask(peer, { is: "principal" })) === true) return peer;
      throw new Error(`The broker at ${address} is on standby, or cannot write to its store.`);
    });
    return Promise.any(asking).catch(({ errors }: AggregateError) => {
      throw new Error(`Neither mirror is principal. ${errors.map(messageOf).join(" ")}`);
    });
  }

  private async addAddressesInNames(addresses: Set<string>): Promise<void> {
    for (let after = ""; ;) {
      const sides = await this.dialogs.sides.list(after, PAGE);
      for (const { role, farService } of sides) {
        const address = role === "initiator" && addressIn(farService);
        if (address) addresses.add(address);
      }
      const last = sides[PAGE - 1];
      if (!last) return;
      after = handleOf(last.id, last.role);
    }
  }
}
