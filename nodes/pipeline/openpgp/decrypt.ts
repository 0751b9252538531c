// Decrypts a message, or says why that cannot be done.
import { messageOf } from "../../model/failure.js";
import { failure } from "../faults.js";
import { hexOf } from "./key-state.js";
import { isOverLimit, type KeyID, type Library, type Message, type PrivateKey } from "./library.js";

/** The id that a sender gives in place of a recipient's, to hide it. */
const isHidden = (id: KeyID): boolean => /^0+$/.test(id.toHex());

export function isEncrypted({ packets }: Message, { openpgp }: Library): boolean {
  const { symEncryptedIntegrityProtectedData, aeadEncryptedData, symmetricallyEncryptedData } = openpgp.enums.packet;
  return (
    packets.indexOfTag(symEncryptedIntegrityProtectedData, aeadEncryptedData, symmetricallyEncryptedData).length > 0
  );
}

/** The library refuses a cipher that the key does not list among its preferences, but senders often have theirs fixed. */
export function acceptEveryCipher(key: PrivateKey, { openpgp }: Library): PrivateKey {
  const ciphers = Object.values(openpgp.enums.symmetric).filter((cipher) => typeof cipher === "number");
  for (const { selfCertifications } of key.users) {
    for (const certification of selfCertifications) certification.preferredSymmetricAlgorithms = ciphers;
  }
  return key;
}

/** What can be told to be wrong before any secret is used. */
async function obstacleTo(message: Message, key: PrivateKey, { openpgp, config }: Library) {
  const has = (tag: number): boolean => message.packets.indexOfTag(tag).length > 0;
  const recipients = message.getEncryptionKeyIDs();
  const ours = recipients.filter((id) => isHidden(id) || key.getKeys(id).length > 0);
  if (recipients.length === 0 && has(openpgp.enums.packet.symEncryptedSessionKey)) {
    return "The message is encrypted with a password, and for no key. Have the sender encrypt it for this port's key.";
  }
  if (ours.length === 0) return "The message is not encrypted for this port's key. Send its public key to the sender.";
  if (has(openpgp.enums.packet.symmetricallyEncryptedData)) {
    return "The message has no integrity protection (MDC), so a change to it would go unseen. Have the sender turn that on.";
  }
  const parts = await Promise.allSettled(ours.map((id) => key.getDecryptionKeys(id, null, undefined, config)));
  if (parts.some(({ status }) => status === "fulfilled")) return undefined;
  return "The message is encrypted for a part of this port's key that only signs, or whose secret was not exported.";
}

/**
 * The library's errors have no types. A sender may be told the description, so one text stands for a wrong session key
 * and for wrong content: to tell them apart would help someone who is guessing at a message.
 */
function causeOf(said: string, recipients: KeyID[]): string {
  const useAes = "which cannot be read. Have the sender use AES.";
  if (/unsupported cipher/i.test(said)) return `The message is encrypted with the cipher IDEA, ${useAes}`;
  if (/invalid enum/i.test(said)) return `The message is encrypted with Camellia or an unknown cipher, ${useAes}`;
  return recipients.some(isHidden)
    ? "The message cannot be decrypted: its hidden recipients do not include this port's key, or it is damaged."
    : "The message is for this port's key, but is damaged. Have it sent again; a binary file must not be transferred as text.";
}

/** `read` takes the content out of the decrypted message, which may show damage only then. @throws FaultError */
export async function decrypt<T>(
  message: Message,
  key: PrivateKey | undefined,
  library: Library,
  read: (decrypted: Message) => Promise<T>,
): Promise<T> {
  const recipients = message.getEncryptionKeyIDs();
  const listed = (ids: KeyID[]): string => ids.map((id) => (isHidden(id) ? "a hidden key" : hexOf(id))).join(", ");
  const isFor = `It is encrypted for ${listed(recipients) || "no key"}.`;
  if (!key) throw failure("decrypt", "The message is encrypted, but this port has no decryptionKey.", isFor);
  const detail = `${isFor} This port's key has the ids ${listed(key.getKeyIDs())}.`;
  const obstacle = await obstacleTo(message, key, library);
  if (obstacle) throw failure("decrypt", obstacle, detail);
  try {
    return await read(await message.decrypt([key], undefined, undefined, undefined, library.config));
  } catch (error) {
    if (isOverLimit(error)) throw error;
    throw failure("decrypt", causeOf(messageOf(error), recipients), `${detail} ${messageOf(error)}`);
  }
}
