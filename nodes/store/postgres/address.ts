import { TLS_PARAMETERS, tlsOf, type Tls } from "./tls.js";

/** Where a store is. */
export interface Address {
  /** For the client library. It holds the password, and nothing about TLS. */
  url: string;
  tls: Tls;
  schema: string;
  /** Names the store in errors and logs. It never holds the password. */
  label: string;
}

/** @throws if the URL is wrong, without quoting it */
export function addressOf(connection: string, password?: string): Address {
  const url = URL.canParse(connection) ? new URL(connection) : undefined;
  if (!url || !/^postgres(ql)?:$/.test(url.protocol)) {
    throw new Error("must be a URL such as postgres://user@host:5432/database");
  }
  // What is left of a password that ended the URL's first part too early.
  if ([url.pathname, url.hash, ...url.searchParams.keys()].some((part) => part.includes("@"))) {
    throw new Error("has a password with / ? or # in it. Give the password apart from the URL");
  }
  const schema = url.searchParams.get("schema") ?? "esb";
  if (!/^(?!pg_)[a-z_][a-z0-9_]{0,62}$/.test(schema)) {
    throw new Error(
      "needs a schema name of up to 63 small letters, digits and underscores, not starting with a digit or pg_",
    );
  }
  const isSocket = /^(\/|%2f)/i.test(url.searchParams.get("host") || url.hostname || process.env.PGHOST || "");
  const tls = tlsOf(url.searchParams, isSocket);
  for (const name of ["schema", ...TLS_PARAMETERS]) url.searchParams.delete(name);
  if (password) url.searchParams.set("password", password);
  const host = url.searchParams.get("host") ?? url.host;
  return { url: url.href, tls, schema, label: `PostgreSQL at ${host}${url.pathname} (schema ${schema})` };
}
