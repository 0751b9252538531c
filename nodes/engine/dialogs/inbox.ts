import { messageOf } from "../../model/failure.js";
import type { Peer } from "../../model/link.js";
import { decode } from "../../store/codec.js";
import { ask, bytesOf } from "./courier.js";
import type { Dialogs } from "./dialogs.js";
import { isRequest, kept, type Envelope, type Request, type Verdict } from "./protocol.js";
import { receiveDialog } from "./receive-dialog.js";
import { receiveStream } from "./receive-stream.js";
import type { Service } from "./service.js";

const MOST_HOPS = 16;

function requestIn(bytes: Buffer): Request | undefined {
  try {
    const request = decode(bytes);
    return isRequest(request) ? request : undefined;
  } catch {
    return undefined;
  }
}

/** Answers other brokers: stores, forwards or drops what they send. */
export class Inbox {
  /** By instance: those that were left with messages, and are told when it is worth trying again. */
  private readonly turnedAway = new Set<string>();

  constructor(private readonly dialogs: Dialogs) {}

  async answer(bytes: Buffer, from: Peer): Promise<Buffer> {
    const { dialogs } = this;
    const { broker } = dialogs;
    const request = requestIn(bytes);
    if (!request) {
      const text = `Broker ${from.instanceId} sent a request that breaks the protocol.`;
      broker.notices.gather("protocol", undefined, text, (first) => dialogs.host.warn(first));
      throw new Error(text);
    }
    if (request.is === "principal")
      return bytesOf(!broker.settings.standby && broker.problem === undefined && !broker.store.lowDisk);
    if (request.is === "wake") {
      dialogs.wake();
      return bytesOf(true);
    }
    const { wakes } = dialogs;
    const verdicts = await Promise.all(request.envelopes.map((envelope) => this.route(envelope)));
    if (verdicts.some(({ is }) => is === "kept")) {
      this.turnedAway.add(from.instanceId);
      if (dialogs.wakes !== wakes) this.callBack();
    }
    return bytesOf(verdicts);
  }

  callBack(): void {
    for (const instance of this.turnedAway) {
      const peer = this.dialogs.network.peer(instance);
      // One that cannot be told tries again by itself when it reconnects.
      if (peer) ask(peer, { is: "wake" }).catch(() => undefined);
    }
    this.turnedAway.clear();
  }

  /** Stores an envelope at a service of this broker. Never rejects. */
  async store(envelope: Envelope): Promise<Verdict> {
    const { broker, instanceId: instance } = this.dialogs;
    const service = broker.port(envelope.service, ["service"]) as Service | undefined;
    if (!service?.queue) return kept(`Broker ${instance} has no service "${envelope.service}".`);
    try {
      const { dialog } = envelope;
      const taken = await (dialog ? receiveDialog(service, envelope, dialog) : receiveStream(service, envelope));
      return { is: "stored", instance, ...taken };
    } catch (error) {
      return kept(`Broker ${instance} cannot store the message: ${messageOf(error)}.`);
    }
  }

  private async route(envelope: Envelope): Promise<Verdict> {
    const { dialogs } = this;
    const { broker, network, instanceId } = dialogs;
    if (broker.settings.standby) return kept(`Broker ${instanceId} is on standby.`);
    if (!dialogs.isReady) return kept(`Broker ${instanceId} is starting or stopping.`);
    if (envelope.via.length > MOST_HOPS)
      return this.drop(envelope, `It has passed ${MOST_HOPS} brokers: their routes form a loop.`);
    const onward = { ...envelope, via: [...envelope.via, instanceId] };

    const [next, ...path] = envelope.path ?? [];
    if (next !== undefined) {
      if (!broker.settings.forwarding) return this.drop(envelope, "It is for another broker, but forwarding is off.");
      const verdict = await network.handTo(next, { ...onward, path });
      return verdict ?? kept(`Broker ${next} is not connected to ${instanceId}.`);
    }
    const choice = dialogs.choose("incoming", envelope);
    if (choice.outcome === "local") return this.store(envelope);
    if (choice.outcome !== "network") return this.drop(envelope, choice.why);
    return network.send({ ...onward, instance: choice.instance }, choice.address, choice.mirrorAddress);
  }

  private drop({ id, parcels }: Envelope, why: string): Verdict {
    const { tables, host, instanceId } = this.dialogs;
    // Before a dialog's first message, and at its end, an envelope has no parcels.
    const ids = parcels.length > 0 ? parcels.map((parcel) => parcel.id) : [id];
    host.dropped(ids.length);
    tables.report("dropped", why, ids);
    return kept(`Broker ${instanceId} dropped the message. ${why}`);
  }
}
