import { messageOf } from "../../model/failure.js";
import type { Peer } from "../../model/link.js";
import { MIB } from "../../model/message.js";
import { decode, encode } from "../../store/codec.js";
import { isVerdictOn, kept, type Envelope, type Request, type Verdict } from "./protocol.js";
import { CODES } from "./side.js";

const PACK_BYTES = MIB;

interface Packed {
  envelope: Envelope;
  resolve(verdict: Verdict): void;
}

export function bytesOf(value: unknown): Buffer {
  const bytes = encode(value);
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}

export async function ask(peer: Peer, request: Request): Promise<unknown> {
  return decode(await peer.request(bytesOf(request)));
}

const sizeOf = ({ parcels }: Envelope): number => parcels.reduce((sum, { body }) => sum + body.length + 256, 256);

async function send(peer: Peer, pack: Packed[]): Promise<void> {
  const request = bytesOf({ is: "deliver", envelopes: pack.map(({ envelope }) => envelope) } satisfies Request);
  if (request.length <= peer.maxFrameBytes) {
    const answer = decode(await peer.request(request));
    pack.forEach(({ envelope, resolve }, index) => {
      const verdict: unknown = Array.isArray(answer) ? answer[index] : undefined;
      resolve(
        isVerdictOn(envelope, verdict) ? verdict : kept(`Broker ${peer.instanceId} broke the protocol in its answer.`),
      );
    });
  } else if (pack.length > 1) await Promise.all(pack.map((alone) => send(peer, [alone])));
  else {
    const error = {
      code: CODES.tooLarge,
      description: `A message is over the maxMessageSize of broker ${peer.instanceId}.`,
    };
    pack[0]?.resolve({ is: "stored", instance: peer.instanceId, count: 0, error });
  }
}

/** Puts the envelopes that are ready for one broker in the same turn into one request, since requests are what costs. */
export class Courier {
  private readonly packs = new Map<Peer, { packed: Packed[]; bytes: number }>();

  /** Never rejects. */
  carry(peer: Peer, envelope: Envelope): Promise<Verdict> {
    const size = sizeOf(envelope);
    if ((this.packs.get(peer)?.bytes ?? 0) + size > PACK_BYTES) this.flush(peer);
    const pack = this.packs.get(peer) ?? { packed: [], bytes: 0 };
    if (pack.packed.length === 0) setImmediate(() => this.flush(peer));
    this.packs.set(peer, pack);
    pack.bytes += size;
    return new Promise((resolve) => pack.packed.push({ envelope, resolve }));
  }

  private flush(peer: Peer): void {
    const packed = this.packs.get(peer)?.packed;
    if (!packed) return;
    this.packs.delete(peer);
    send(peer, packed).catch((error: unknown) => {
      for (const { resolve } of packed) resolve(kept(messageOf(error)));
    });
  }
}
