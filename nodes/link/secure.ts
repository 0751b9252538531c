import { scrypt } from "node:crypto";
import type { Socket } from "node:net";
import tls from "node:tls";
import { codeOf } from "../model/failure.js";

const IDENTITY = "node-red-esb";
// OpenSSL ties an external key to SHA-256. TLS 1.3 always adds a fresh key exchange to it, for forward secrecy.
const SUITES = { minVersion: "TLSv1.3", ciphers: "TLS_AES_128_GCM_SHA256:TLS_CHACHA20_POLY1305_SHA256" } as const;

export const NO_PROOF = "it did not prove the shared secret (the secrets differ, or it is not a broker)";

/** A recorded handshake lets an eavesdropper test guesses at the secret, so each guess is made costly. */
const COST = { N: 2 ** 15, r: 8, p: 3, maxmem: 64 * 1024 * 1024 };

/** The last key is remembered, so that a deploy does not keep the links down while the same one is derived again. */
let last: { secret: string; key: Buffer } | undefined;

export async function deriveKey(secret: string): Promise<Buffer> {
  if (last?.secret === secret) return last.key;
  const key = await new Promise<Buffer>((resolve, reject) => {
    scrypt(secret.normalize(), "node-red-esb link", 32, COST, (error, key) => (error ? reject(error) : resolve(key)));
  });
  last = { secret, key };
  return key;
}

/** It has no certificate, so no handshake can finish without the key. */
export const secureServer = (key: Buffer): tls.Server =>
  tls.createServer({
    ...SUITES,
    noDelay: true,
    pskCallback: (_socket, identity) => (identity === IDENTITY ? key : null),
  });

export const secureClient = (socket: Socket, key: Buffer): tls.TLSSocket =>
  // Certificates are not judged, because `provedKey` accepts none.
  tls.connect({ ...SUITES, socket, rejectUnauthorized: false, pskCallback: () => ({ identity: IDENTITY, psk: key }) });

/** A server may ignore the key and show a certificate instead. In TLS 1.3, using the key counts as resuming a session. */
export const provedKey = (socket: tls.TLSSocket): boolean => socket.isSessionReused();

export function reasonOf(error: unknown): string {
  const code = codeOf(error);
  return /^(ERR_SSL_|EPROTO$)/.test(code) ? NO_PROOF : `the connection failed (${code})`;
}
