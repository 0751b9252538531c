import { messageOf } from "../../model/failure.js";
import { MIB } from "../../model/message.js";
import { failure } from "../faults.js";
import { bufferOf, type Raw } from "../text.js";
import type { Task } from "../threads/task.js";

const BEGIN = "-----BEGIN PGP MESSAGE";

export interface DecryptSpec {
  unlockedKey: Uint8Array;
  maxBytes: number;
}

export async function open({ unlockedKey, maxBytes }: DecryptSpec): Promise<Task<Raw, Uint8Array>> {
  const openpgp = await import("openpgp");
  const decryptionKeys = await openpgp.readPrivateKey({ binaryKey: unlockedKey });
  // The library's limit counts packet headers and signatures too, so it is set a little above ours.
  const config = { maxDecompressedMessageSize: Math.ceil(maxBytes * 1.01) + 16_384 };
  const tooLarge = `The decrypted message is larger than the limit of ${+(maxBytes / MIB).toFixed(3)} MiB.`;

  async function read(bytes: Buffer) {
    // Every binary packet starts with its top bit set.
    const armoured = (bytes[0] ?? 0) < 0x80 || bytes.subarray(0, 8).includes("-----");
    // Of several armoured messages, the library would read the first and silently drop the rest.
    if (armoured && bytes.indexOf(BEGIN) !== bytes.lastIndexOf(BEGIN)) {
      throw failure("decrypt", "The payload holds more than one OpenPGP message. Send each by itself.");
    }
    try {
      return await (armoured
        ? openpgp.readMessage({ armoredMessage: bytes.toString().trim(), config })
        : openpgp.readMessage({ binaryMessage: bytes, config }));
    } catch (error) {
      throw failure("decrypt", "The payload is not a whole OpenPGP message.", messageOf(error));
    }
  }

  return {
    async *run(raw) {
      const message = await read(bufferOf(raw));
      const { data } = await openpgp.decrypt({ message, decryptionKeys, format: "binary", config }).catch((error) => {
        const said = messageOf(error);
        const wrong = "The message cannot be decrypted: it is not encrypted for this port's key, or it is damaged.";
        throw failure("decrypt", /decompress.*size|size.*exceeded/i.test(said) ? tooLarge : wrong, said);
      });
      const bytes = data as Uint8Array;
      if (bytes.length > maxBytes) throw failure("decrypt", tooLarge);
      yield bytes;
    },
  };
}
