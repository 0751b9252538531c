import { messageOf } from "../../../model/failure.js";
import type { Peer } from "../../../model/link.js";
import { MIB } from "../../../model/message.js";
import { decode } from "../../../store/codec.js";
import { CODES } from "../endpoints/endpoint.js";
import { frameOf, isAcknowledgementOf } from "./frames.js";
import { kept, type Acknowledgement, type Envelope } from "./protocol.js";

const BATCH_BYTES = MIB;
/** A guess at what an envelope or a parcel takes besides the bodies. */
const OVERHEAD_BYTES = 256;

interface PendingEnvelope {
  envelope: Envelope;
  resolve(acknowledgement: Acknowledgement): void;
}

const sizeOf = ({ parcels }: Envelope): number =>
  parcels.reduce((sum, { body }) => sum + body.length + OVERHEAD_BYTES, OVERHEAD_BYTES);

/** @throws if the link fails */
async function request(peer: Peer, batch: PendingEnvelope[]): Promise<void> {
  const { instanceId: instance } = peer;
  const frame = frameOf({ is: "deliver", envelopes: batch.map(({ envelope }) => envelope) });
  if (frame.length <= peer.maxFrameBytes) {
    const response = decode(await peer.request(frame));
    batch.forEach(({ envelope, resolve }, index) => {
      const each: unknown = Array.isArray(response) ? response[index] : undefined;
      resolve(
        isAcknowledgementOf(envelope, each) ? each : kept(`Broker ${instance} broke the protocol in its answer.`),
      );
    });
  } else if (batch.length > 1) await Promise.all(batch.map((alone) => request(peer, [alone])));
  else {
    // It can never be sent, so it is refused here as the far broker would refuse it.
    const description = `A message is over the maxMessageSize of broker ${instance}.`;
    batch[0]?.resolve({ is: "stored", instance, count: 0, error: { code: CODES.tooLarge, description } });
  }
}

/**
 * Puts the envelopes that are ready for one broker in the same turn of the event loop into one request, since a request
 * costs far more than an envelope. It repeats nothing: that is up to the queue that the messages are in.
 */
export class EnvelopeBatcher {
  private readonly batches = new Map<Peer, { pending: PendingEnvelope[]; bytes: number }>();

  /** Never rejects: a link's error is given as the reason why the messages are kept. */
  send(peer: Peer, envelope: Envelope): Promise<Acknowledgement> {
    const size = sizeOf(envelope);
    if ((this.batches.get(peer)?.bytes ?? 0) + size > BATCH_BYTES) this.flush(peer);
    const batch = this.batches.get(peer) ?? { pending: [], bytes: 0 };
    if (batch.pending.length === 0) setImmediate(() => this.flush(peer));
    this.batches.set(peer, batch);
    batch.bytes += size;
    return new Promise((resolve) => batch.pending.push({ envelope, resolve }));
  }

  private flush(peer: Peer): void {
    const pending = this.batches.get(peer)?.pending;
    if (!pending) return;
    this.batches.delete(peer);
    request(peer, pending).catch((error: unknown) => {
      for (const { resolve } of pending) resolve(kept(messageOf(error)));
    });
  }
}
