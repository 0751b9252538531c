// Makes one connection, with or without TLS, and says what to add to the URL when that is refused.
import type { Socket } from "node:net";
import { createSecureContext, TLSSocket, type ConnectionOptions } from "node:tls";
import type { Client, ClientConfig } from "pg";
import { messageOf } from "../../model/failure.js";
import type { Address } from "./address.js";
import { socketOptionsOf } from "./tls.js";

/** The SQLSTATE with which pg_hba.conf refuses a connection, as it does one that has TLS or lacks it. */
const NOT_AUTHORIZED = "28000";

type Cause = "no-tls" | "untrusted" | "wrong-host" | "handshake" | "not-authorized" | "other";
interface ConnectFailure {
  cause: Cause;
  error: unknown;
}

const ADVICE: Partial<Record<Cause, string>> = {
  "no-tls": "Turn on ssl in the server, or put sslmode=disable in the URL to connect in clear text",
  untrusted:
    "Add sslrootcert=FILE to the URL, with the certificate of the server's authority, or use sslmode=no-verify to encrypt without checking the server",
  "wrong-host":
    "Connect by a name that is in the certificate, or use sslmode=verify-ca&uselibpqcompat=true with sslrootcert=FILE to check only its authority",
};

function causeOfFailure(error: unknown, plain: Socket, current: unknown): Cause {
  const { code = "" } = error as { code?: string };
  if (code === NOT_AUTHORIZED) return "not-authorized";
  // A server declines TLS with a single byte.
  if (!(current instanceof TLSSocket)) return plain.bytesRead === 1 ? "no-tls" : "other";
  if (code === "ERR_TLS_CERT_ALTNAME_INVALID") return "wrong-host";
  if (code === String(current.authorizationError)) return "untrusted";
  return code.startsWith("ERR_SSL_") ? "handshake" : "other";
}

/** The client library can bind a login to the TLS connection, but cannot insist on it. Gives the check for afterwards. */
function requireChannelBinding({ connection }: Client): () => void {
  const unbound = new Error(
    "channel_binding=require needs TLS and a login by SCRAM password, which the server did not ask for",
  );
  const refuse = (): void => void connection.stream.destroy(unbound);
  let isBound = false;
  connection.on("authenticationCleartextPassword", refuse).on("authenticationMD5Password", refuse);
  connection.on("authenticationSASL", ({ mechanisms }: { mechanisms: string[] }) => {
    if (!mechanisms.includes("SCRAM-SHA-256-PLUS")) refuse();
  });
  connection.on("authenticationSASLFinal", () => (isBound = true));
  return () => {
    if (!isBound) throw unbound;
  };
}

async function attempt(
  address: Address,
  config: ClientConfig,
  ssl: ConnectionOptions | false,
): Promise<Client | ConnectFailure> {
  const { default: pg } = await import("pg");
  const { channel_binding, sslnegotiation } = address.tls.parameters;
  const enableChannelBinding = channel_binding === "require";
  const negotiation = { sslnegotiation: ssl && sslnegotiation === "direct" ? "direct" : "postgres" } as const;
  const client = new pg.Client({ ...config, ...negotiation, connectionString: address.url, ssl, enableChannelBinding });
  const plain = client.connection.stream as Socket;
  const checkBinding = enableChannelBinding ? requireChannelBinding(client) : undefined;
  // An error that nobody listens for would end the process. The caller hears of this one as the attempt fails.
  client.on("error", () => {});
  try {
    await client.connect();
    checkBinding?.();
    return client;
  } catch (error) {
    const cause = causeOfFailure(error, plain, client.connection.stream);
    client.connection.stream.destroy();
    return { cause, error };
  }
}

/** Made before connecting, so that a bad file is not mistaken for a refusal by the server. */
function withContext(options: ConnectionOptions): ConnectionOptions {
  try {
    return { ...options, secureContext: createSecureContext(options) };
  } catch (error) {
    throw new Error(
      `the files for TLS cannot be used (${messageOf(error)}). Check sslcert, sslkey, sslpassword and sslcrl`,
    );
  }
}

const isFailure = (outcome: Client | ConnectFailure): outcome is ConnectFailure => "cause" in outcome;

function errorOf({ cause, error }: ConnectFailure): unknown {
  const advice = ADVICE[cause];
  return advice ? new Error(`${messageOf(error).replace(/[.:\s]+$/, "")}. ${advice}`) : error;
}

/** @throws if the server cannot be reached, or one side refuses the other */
export async function connect(address: Address, config: ClientConfig): Promise<Client> {
  const { tls } = address;
  const first = await attempt(address, config, tls.use !== "never" && withContext(await socketOptionsOf(tls)));
  if (!isFailure(first)) return first;
  if (tls.use === "never" && first.cause === "not-authorized" && !tls.isSocket) {
    throw new Error(
      `${messageOf(first.error)}. If the server insists on TLS, replace sslmode=disable by sslmode=verify-full`,
    );
  }
  if (tls.use !== "prefer" || first.cause === "other") throw errorOf(first);

  const inClear = await attempt(address, config, false);
  if (!isFailure(inClear)) return inClear;
  // A server that insists on TLS says only that to the second attempt, so the first one has the true cause.
  throw errorOf(first.cause !== "no-tls" && inClear.cause === "not-authorized" ? first : inClear);
}
