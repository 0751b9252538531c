// OpenPGP.js, which is loaded on first use, and where we depart from its defaults.
import type { Config, Message as MessageOf } from "openpgp" with { "resolution-mode": "import" };
import { messageOf } from "../../model/failure.js";

export type { Key, KeyID, PrivateKey, PublicKey, SignaturePacket, Subkey } from "openpgp" with {
  "resolution-mode": "import",
};

export type Message = MessageOf<Uint8Array | string>;

export async function loadOpenPgp(maxBytes = Infinity) {
  const openpgp = await import("openpgp");
  const config: Config = {
    ...openpgp.config,
    // Partners still have DSA and ElGamal keys, and keys that do not say what they are for. They are judged by their size.
    rejectPublicKeyAlgorithms: new Set(),
    minRSABits: 0,
    allowMissingKeyFlags: true,
    // What we write keeps to RFC 4880, in the form that old programs are used to.
    preferredHashAlgorithm: openpgp.enums.hash.sha256,
    preferredCompressionAlgorithm: openpgp.enums.compression.zip,
    nonDeterministicSignaturesViaNotation: false,
    // The library's limit counts packet headers and signatures too, so it is set a little above ours.
    maxDecompressedMessageSize: Math.ceil(maxBytes * 1.01) + 16_384,
  };
  return { openpgp, config };
}

export type Library = Awaited<ReturnType<typeof loadOpenPgp>>;

/** Whether the library has stopped unpacking a message at `maxBytes`. Its errors have no types. */
export const isOverLimit = (error: unknown): boolean => /decompress.*size|size.*exceeded/i.test(messageOf(error));
