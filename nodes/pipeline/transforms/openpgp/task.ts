import { failure } from "../../faults.js";
import { loadOpenPgp } from "../../openpgp/library.js";
import type { Task } from "../../threads/task.js";
import { problemWithKeys } from "./keys.js";

export interface ProtectSpec {
  recipientKeys: Uint8Array[];
  unlockedKey?: Uint8Array;
  armor: boolean;
}

export interface ProtectInput {
  bytes: Uint8Array;
  date: Date;
}

/** Signs, encrypts or both. The content is marked as binary, so that no program changes its line ends. */
export async function open(spec: ProtectSpec): Promise<Task<ProtectInput, Uint8Array>> {
  const library = await loadOpenPgp();
  const { openpgp, config } = library;
  const recipients = await Promise.all(spec.recipientKeys.map((binaryKey) => openpgp.readKey({ binaryKey, config })));
  const signer = spec.unlockedKey && (await openpgp.readPrivateKey({ binaryKey: spec.unlockedKey, config }));

  async function protect({ bytes, date }: ProtectInput) {
    const message = await openpgp.createMessage({ binary: bytes, date });
    const options = { message, date, config, format: "object" } as const;
    if (signer && recipients.length === 0) return openpgp.sign({ ...options, signingKeys: signer });
    // The library would use AEAD for keys that offer it, which GnuPG cannot read even if it holds such a key.
    const { data, algorithm } = await openpgp.generateSessionKey({ encryptionKeys: recipients, date, config });
    const sessionKey = { data, algorithm };
    return openpgp.encrypt({ ...options, encryptionKeys: recipients, signingKeys: signer, sessionKey });
  }

  return {
    async *run(input) {
      const problem = await problemWithKeys({ recipients, signer }, input.date, library);
      if (problem) throw failure("transform", `${problem.message}. Replace the key, then resume the message.`);
      const message = await protect(input);
      yield spec.armor ? Buffer.from(message.armor(config)) : message.write();
    },
  };
}
