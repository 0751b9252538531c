// Whether a key may be used on a given date, and if not, why not.
import { messageOf } from "../../model/failure.js";
import type { Key, KeyID, Library, Subkey } from "./library.js";

/** A key of 2048 bits may be a bit short of that. */
const LEAST_BITS = 2047;

/** As GnuPG shows it. */
export const hexOf = (id: KeyID): string => id.toHex().toUpperCase();

export interface KeyUse {
  to: "encrypt" | "sign";
  date: Date;
  /** The primary key or subkey that is to be used. Without it, any will do. */
  id?: KeyID;
}

const dayOf = (date: Date): string => date.toISOString().slice(0, 10);

async function endOf(part: Key | Subkey, { date }: KeyUse, { config }: Library): Promise<string | undefined> {
  const isSubkey = "mainKey" in part;
  const isRevoked = isSubkey
    ? part.revocationSignatures.length > 0
    : await part.isRevoked(undefined, undefined, date, config);
  if (isRevoked) return "is revoked";
  const expiry = await (isSubkey ? part.getExpirationTime(date, config) : part.getExpirationTime(undefined, config));
  return expiry instanceof Date && expiry <= date ? `expired on ${dayOf(expiry)}` : undefined;
}

/** The library has found no part of the key to use, and says why only of the last that it tried. */
async function causeOf(error: unknown, key: Key, use: KeyUse, library: Library): Promise<string> {
  const { keyFlags } = library.openpgp.enums;
  const wanted = use.to === "sign" ? keyFlags.signData : keyFlags.encryptCommunication | keyFlags.encryptStorage;
  const subkeys = key
    .getSubkeys(use.id)
    .filter(({ bindingSignatures }) => bindingSignatures.some((binding) => (binding.keyFlags?.[0] ?? 0) & wanted));
  const ended = await endOf(key, use, library);
  if (ended) return ended;
  for (const subkey of subkeys.toReversed()) {
    const subkeyEnded = await endOf(subkey, use, library);
    if (subkeyEnded) return `has a subkey to ${use.to} with, but that ${subkeyEnded}`;
  }
  const isValid = await key.verifyPrimaryKey(use.date, undefined, library.config).then(
    () => true,
    () => false,
  );
  if (!isValid || subkeys.length > 0) return `cannot be used (${messageOf(error)})`;
  return use.to === "encrypt" ? "can only sign, and has no subkey to encrypt with" : "is not one to sign with";
}

/** Why the key cannot be used, in words that follow its name: "expired on 2024-03-01". Gives nothing if it can. */
export async function problemWithKey(key: Key, use: KeyUse, library: Library): Promise<string | undefined> {
  const choose = use.to === "sign" ? key.getSigningKey : key.getEncryptionKey;
  try {
    const { bits = Infinity } = (
      await choose.call(key, use.id, use.date, undefined, library.config)
    ).getAlgorithmInfo();
    return bits < LEAST_BITS ? `is too weak, with ${bits} bits where 2048 are needed` : undefined;
  } catch (error) {
    return causeOf(error, key, use, library);
  }
}
