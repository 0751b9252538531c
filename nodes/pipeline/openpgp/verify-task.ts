// Finds the party that has signed a message, or says why no signature is good.
import { messageOf } from "../../model/failure.js";
import { failure } from "../faults.js";
import { bufferOf, type Raw } from "../text.js";
import type { Task } from "../threads/task.js";
import { hexOf, problemWithKey } from "./key-state.js";
import { loadOpenPgp, type Library, type PublicKey, type SignaturePacket } from "./library.js";
import { openUnwrapper, type Unwrapped, type UnwrapSpec } from "./unwrap.js";

export interface VerifySpec extends UnwrapSpec {
  /** In the order of `signerKeys`. */
  signers: { party: string; binaryKey: Uint8Array }[];
}

export interface VerifyInput {
  raw: Raw;
  /** The date on which the message came. */
  date: Date;
}

/** How far a signer's clock may be ahead of ours. */
const CLOCK_SKEW_MINUTES = 15;
/** Each signature costs a pass over the whole content. */
const MOST_SIGNATURES = 16;

const WITHOUT_SIGNATURE: Record<Unwrapped["form"], string> = {
  unsigned: "The message is not signed.",
  signed: "The message's signature is damaged, or of a version that cannot be read, such as 3.",
  detached: "The payload is a detached signature. Have the sender put the content and its signature in one message.",
  "amid-text": "The payload has text outside its signed block, which no signature covers, or the block is cut short.",
};

const unauthorized = (description: string, detail?: string) => failure("unauthorized", description, detail);

/** Extending a key replaces its self-signatures, so the newer copy may say nothing of the date on which a message came. */
async function problemWithSigner(key: PublicKey, { issuerKeyID: id }: SignaturePacket, date: Date, library: Library) {
  const problem = await problemWithKey(key, { to: "sign", id, date }, library);
  if (!problem) return undefined;
  const selfSignatures = [
    ...key.users.flatMap(({ selfCertifications }) => selfCertifications),
    ...key.getSubkeys(id).flatMap(({ bindingSignatures }) => bindingSignatures),
  ];
  const renewed = Math.max(key.getCreationTime().getTime(), ...selfSignatures.map(({ created }) => Number(created)));
  return renewed > date.getTime() ? problemWithKey(key, { to: "sign", id, date: new Date(renewed) }, library) : problem;
}

/** @throws FaultError unless the signature is a good one of this key's */
async function check(signature: SignaturePacket, signed: Uint8Array, key: PublicKey, date: Date, library: Library) {
  const { openpgp, config } = library;
  const { issuerKeyID, signatureType, hashAlgorithm } = signature;
  const created = signature.created ?? date;
  const [part = key] = key.getKeys(issuerKeyID);
  const its = `The signature by key ${hexOf(issuerKeyID)}`;
  // A signature of another type is over a key or over nothing, and so would fit any content.
  if (signatureType !== openpgp.enums.signature.binary && signatureType !== openpgp.enums.signature.text) {
    throw unauthorized(`${its} is not one over a document.`);
  }
  if (hashAlgorithm !== null && config.rejectMessageHashAlgorithms.has(hashAlgorithm)) {
    const hash = openpgp.enums.read(openpgp.enums.hash, hashAlgorithm).toUpperCase();
    throw unauthorized(`${its} uses ${hash}, which is no longer safe. Have the sender sign with SHA256.`);
  }
  const [literal = {}] = (await openpgp.createMessage({ binary: signed })).packets;
  await signature.verify(part.keyPacket, signatureType, literal, created, false, config).catch((error: unknown) => {
    const said = messageOf(error);
    const cause = /critical/.test(said)
      ? "has a critical part that is not understood"
      : "does not match the content: the message was changed after it was signed";
    throw unauthorized(`${its} ${cause}.`, said);
  });
  if (created.getTime() > date.getTime() + CLOCK_SKEW_MINUTES * 60_000) {
    const ahead = `more than ${CLOCK_SKEW_MINUTES} minutes after the message came`;
    throw unauthorized(`${its} is dated ${ahead}. Check the sender's clock, and this machine's.`);
  }
  if (Number(signature.getExpirationTime()) <= date.getTime()) throw unauthorized(`${its} had expired when it came.`);
  const problem = await problemWithSigner(key, signature, date, library);
  if (problem) throw unauthorized(`The message is signed by key ${hexOf(key.getKeyID())}, which ${problem}.`);
}

/** The task gives the party. Without a good signature it throws a FaultError, for the first party that seems to have signed. */
export async function open(spec: VerifySpec): Promise<Task<VerifyInput, string>> {
  const library = await loadOpenPgp();
  const unwrap = await openUnwrapper(spec);
  const read = (binaryKey: Uint8Array) => library.openpgp.readKey({ binaryKey, config: library.config });
  const signers = await Promise.all(
    spec.signers.map(async (signer) => ({ ...signer, ids: (await read(signer.binaryKey)).getKeyIDs() })),
  );

  async function partyOf({ raw, date }: VerifyInput): Promise<string> {
    const { signed, signatures, form } = await unwrap(bufferOf(raw));
    if (!signed || signatures.length === 0) throw unauthorized(WITHOUT_SIGNATURE[form]);
    if (signatures.length > MOST_SIGNATURES) throw unauthorized(`The message has over ${MOST_SIGNATURES} signatures.`);
    const faults: unknown[] = [];
    for (const { party, binaryKey, ids } of signers) {
      for (const signature of signatures.filter(({ issuerKeyID }) => ids.some((id) => id.equals(issuerKeyID)))) {
        try {
          // The library remembers that a key is revoked, but not from when, so each message gets a fresh copy.
          await check(signature, signed, await read(binaryKey), date, library);
          return party;
        } catch (error) {
          faults.push(error);
        }
      }
    }
    const issuers = signatures.map(({ issuerKeyID }) => hexOf(issuerKeyID)).join(", ");
    throw faults[0] ?? unauthorized(`The message is signed by an unknown key: signerKeys has no ${issuers}.`);
  }

  return {
    async *run(input) {
      yield await partyOf(input);
    },
  };
}
