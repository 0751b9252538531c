// What a connection's URL and the PG* variables ask of TLS. The client library ignores some of what psql obeys, and is
// stricter than psql in other places, so each choice here is the safer of the two.
import { readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import type { ConnectionOptions, SecureVersion } from "node:tls";

/** Each parameter of the URL that is read here, and the variable that stands in for it. */
const VARIABLES = {
  ssl: undefined,
  uselibpqcompat: undefined,
  sslmode: "PGSSLMODE",
  requiressl: "PGREQUIRESSL",
  sslrootcert: "PGSSLROOTCERT",
  sslcrl: "PGSSLCRL",
  sslcert: "PGSSLCERT",
  sslkey: "PGSSLKEY",
  sslpassword: undefined,
  sslnegotiation: "PGSSLNEGOTIATION",
  ssl_min_protocol_version: "PGSSLMINPROTOCOLVERSION",
  channel_binding: "PGCHANNELBINDING",
  gssencmode: "PGGSSENCMODE",
  sslcrldir: "PGSSLCRLDIR",
  requirepeer: "PGREQUIREPEER",
  require_auth: "PGREQUIREAUTH",
} as const;
type Parameter = keyof typeof VARIABLES;
type Parameters = Partial<Record<Parameter, string>>;

export const TLS_PARAMETERS = Object.keys(VARIABLES) as Parameter[];

export interface Tls {
  /** With `prefer`, a server that takes no TLS is spoken to in clear. */
  use: "never" | "prefer" | "always";
  /** `chain` leaves out the host's name, and `chain-if-root` checks nothing unless there is a root certificate. */
  verify: "nothing" | "chain-if-root" | "chain" | "full";
  /** A server offers no TLS on a Unix socket, and psql asks for none there. */
  isSocket: boolean;
  parameters: Parameters;
}

type Mode = Pick<Tls, "use" | "verify">;

const DEFAULT: Mode = { use: "prefer", verify: "chain-if-root" };
const VERIFIED: Mode = { use: "always", verify: "full" };

const MODES: Record<string, Mode> = {
  disable: { use: "never", verify: "nothing" },
  allow: VERIFIED,
  prefer: VERIFIED,
  require: VERIFIED,
  "verify-ca": VERIFIED,
  "verify-full": VERIFIED,
  "no-verify": { use: "always", verify: "nothing" },
};

/** With `uselibpqcompat=true`, the modes check only what they do in psql. */
const LIBPQ_MODES: Record<string, Mode> = {
  prefer: { use: "always", verify: "chain-if-root" },
  require: { use: "always", verify: "chain-if-root" },
  "verify-ca": { use: "always", verify: "chain" },
};

/** The values of `ssl`, which is the client library's own parameter, as modes. */
const SSL_VALUES: Record<string, string> = { true: "require", 1: "require", false: "disable", 0: "disable" };

function modeOf(inUrl: Parameters, all: Parameters): Mode {
  const { sslmode, ssl, sslrootcert, sslcert, sslkey } = inUrl;
  const implied = (sslrootcert ?? sslcert ?? sslkey) ? "require" : ssl && (SSL_VALUES[ssl] ?? ssl);
  const demanded = inUrl.requiressl === "1" || inUrl.sslnegotiation === "direct" ? "require" : undefined;
  const name = sslmode ?? implied ?? demanded ?? all.sslmode ?? (all.requiressl === "1" ? "require" : undefined);
  // For the client library, `allow` means verified TLS in a URL and nothing in the variable.
  if (name === undefined || (name === "allow" && sslmode === undefined)) return DEFAULT;
  if (!Object.hasOwn(MODES, name)) {
    throw new Error(`needs an sslmode, or PGSSLMODE, that is one of ${Object.keys(MODES).join(", ")}`);
  }
  return (inUrl.uselibpqcompat === "true" && sslmode && LIBPQ_MODES[name]) || (MODES[name] as Mode);
}

/** To pass over one of these would be to connect where psql refuses. */
function refuseUnsupported({ gssencmode, sslcrldir, requirepeer, require_auth }: Parameters): void {
  const guards = { gssencmode: gssencmode === "require", sslcrldir, requirepeer, require_auth };
  const name = TLS_PARAMETERS.find((each) => guards[each as keyof typeof guards]);
  if (name === undefined) return;
  throw new Error(
    `cannot honour ${name} or ${VARIABLES[name]}. Remove it, and use sslmode=verify-full, sslrootcert and sslcrl`,
  );
}

/** @throws if a parameter is wrong, without quoting it */
export function tlsOf(query: URLSearchParams, isSocket: boolean): Tls {
  const inUrl: Parameters = {};
  const parameters: Parameters = {};
  for (const name of TLS_PARAMETERS) {
    const variable = VARIABLES[name];
    inUrl[name] = query.getAll(name).at(-1) || undefined;
    parameters[name] = inUrl[name] ?? ((variable && process.env[variable]) || undefined);
  }
  refuseUnsupported(parameters);
  const mode = modeOf(inUrl, parameters);
  return { ...mode, use: isSocket ? "never" : mode.use, isSocket, parameters };
}

/** Reads the file that a parameter names, or else the one that psql would find by itself, if that exists. */
async function fileOf({ parameters }: Tls, name: Parameter, usualName: string): Promise<Buffer | undefined> {
  const { APPDATA } = process.env;
  const folder = process.platform === "win32" && APPDATA ? join(APPDATA, "postgresql") : join(homedir(), ".postgresql");
  const named = parameters[name];
  try {
    return await readFile(named ?? join(folder, usualName));
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    // psql takes a folder that it may not enter, as when HOME is another user's, for one without the file.
    if (named === undefined && ["ENOENT", "ENOTDIR", "EACCES"].includes(code ?? "")) return undefined;
    throw new Error(`the ${name} file ${named ?? join(folder, usualName)} cannot be read (${code})`);
  }
}

/** The files are read for each connection, so that a renewed certificate needs no restart. */
export async function socketOptionsOf(tls: Tls): Promise<ConnectionOptions> {
  const { verify, parameters } = tls;
  const cert = await fileOf(tls, "sslcert", "postgresql.crt");
  const own = {
    cert,
    key: cert && (await fileOf(tls, "sslkey", "postgresql.key")),
    passphrase: parameters.sslpassword,
    minVersion:
      parameters.ssl_min_protocol_version?.toLowerCase() === "tlsv1.3" ? ("TLSv1.3" as SecureVersion) : undefined,
  };
  if (verify === "nothing") return { ...own, rejectUnauthorized: false };

  // A public authority vouches for anyone, so its word counts only together with the host's name.
  if (parameters.sslrootcert === "system") return { ...own, rejectUnauthorized: true };
  const ca = await fileOf(tls, "sslrootcert", "root.crt");
  if (!ca && verify === "chain-if-root") return { ...own, rejectUnauthorized: false };
  if (!ca && verify === "chain")
    throw new Error("sslmode=verify-ca needs an authority. Add sslrootcert=FILE to the URL");
  const crl = ca && (await fileOf(tls, "sslcrl", "root.crl"));
  const checked = { ...own, ca, crl, rejectUnauthorized: true };
  return verify === "full" ? checked : { ...checked, checkServerIdentity: () => undefined };
}
