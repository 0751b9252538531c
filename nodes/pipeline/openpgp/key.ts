import type { PrivateKey } from "openpgp" with { "resolution-mode": "import" };
import { messageOf } from "../../model/failure.js";
import { SettingError } from "../../settings/fields.js";

const BEGIN = "-----BEGIN PGP PRIVATE KEY BLOCK-----";
const END = "-----END PGP PRIVATE KEY BLOCK-----";

/** The ways to read a pasted key. A one-line password field drops its line breaks, or turns them into spaces. */
function candidates(armoured: string): string[] {
  const body = armoured.split(BEGIN)[1]?.split(END)[0];
  if (body === undefined || body.includes("\n")) return [armoured];
  const packed = body.replace(/\\n|\s/g, "").replace(/=[\w+/]{4}$/, "");
  const data = /[A-Za-z0-9+/]*=*$/.exec(packed)?.[0] ?? "";
  // A header's last word may have run into the data, which is whole groups of four and starts with a secret key packet.
  const starts = Array.from({ length: 50 }, (_, group) => data.slice((data.length % 4) + group * 4));
  return starts.filter((start) => /^[lx]/.test(start)).map((start) => `${BEGIN}\n\n${start}\n${END}`);
}

/** @throws SettingError */
export async function unlock(armoured: string, passphrase?: string): Promise<PrivateKey> {
  const openpgp = await import("openpgp");
  let privateKey: PrivateKey | undefined;
  for (const armoredKey of candidates(armoured.trim())) {
    privateKey ??= await openpgp.readPrivateKey({ armoredKey }).catch(() => undefined);
  }
  if (!privateKey) throw new SettingError("decryptionKey", `must be a whole armoured private key, from ${BEGIN}`);
  if (privateKey.isDecrypted()) return privateKey;
  if (!passphrase) throw new SettingError("passphrase", "is required, because the key is locked");
  try {
    return await openpgp.decryptKey({ privateKey, passphrase });
  } catch (error) {
    throw new SettingError("passphrase", `does not unlock the key: ${messageOf(error)}`);
  }
}

/** The key's fingerprint, once it is proved to unlock. */
export async function keyIdOf(armouredKey: string, passphrase?: string): Promise<string> {
  return (await unlock(armouredKey, passphrase)).getFingerprint();
}
