import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pendingMigrations } from "../migrations.js";
import type { Session } from "./session.js";

/** "ESB1", the first half of the advisory lock under which a schema is migrated. */
const LOCK_CLASS = 0x45534231;
const OLDEST_SERVER = 13;

interface Database {
  server: number;
  encoding: string;
  present: boolean;
  tables: string[];
}

/** Makes or upgrades the store, inside the caller's transaction. Instances that start together take turns. */
export async function migrate(session: Session, schema: string): Promise<void> {
  await session.query("SELECT pg_advisory_xact_lock($1, hashtext($2))", [LOCK_CLASS, schema]);
  const [{ server, encoding, present, tables }] = (await session.query<Database>(
    `SELECT current_setting('server_version_num')::int / 10000 AS server, current_setting('server_encoding') AS encoding,
       EXISTS (SELECT FROM pg_namespace WHERE nspname = $1) AS present,
       ARRAY(SELECT tablename::text FROM pg_tables WHERE schemaname = $1) AS tables`,
    [schema],
  )) as [Database];
  if (server < OLDEST_SERVER) throw new Error(`the server is version ${server}; ${OLDEST_SERVER} or later is needed`);
  if (encoding !== "UTF8" && encoding !== "SQL_ASCII") {
    throw new Error(`the database's encoding is ${encoding}, which cannot hold every text. Use a UTF8 database`);
  }
  if (tables.length > 0 && !tables.includes("esb_format")) {
    throw new Error("the schema holds another program's tables. Name one of its own with ?schema= in the URL");
  }
  // Even with IF NOT EXISTS, this would need a right that the owner of a ready-made schema may lack.
  if (!present) await session.script(`CREATE SCHEMA "${schema}"`);
  if (tables.length === 0) await session.script("CREATE TABLE esb_format AS SELECT 0 AS version");
  const [format] = await session.query<{ version: number }>("SELECT version FROM esb_format");
  const migrations = pendingMigrations(join(__dirname, "migrations"), format?.version ?? 0);
  // A table without a key cannot be updated while a publication covers it, and each migration updates this one.
  if (migrations.length > 0) await session.script("ALTER TABLE esb_format REPLICA IDENTITY FULL");
  for (const { version, sql } of migrations) {
    await session.script(`${sql}; UPDATE esb_format SET version = ${version}`);
  }
  const functions = readFileSync(join(__dirname, "functions.sql"), "utf8");
  // A migration may have dropped a function. Otherwise only a later revision is applied, so that an older instance
  // never puts its own functions back, and a user who may not replace them can open a store that is up to date.
  if (migrations.length > 0 || (await storedRevision(session)) < revisionOf(functions)) await session.script(functions);
}

function revisionOf(functions: string): number {
  const revision = /functions_revision\(\).*SELECT (\d+)/.exec(functions)?.[1];
  if (revision === undefined) throw new Error("the package's functions.sql names no revision");
  return Number(revision);
}

/** It is 0 for a store whose functions all came from its migrations. */
async function storedRevision(session: Session): Promise<number> {
  const found = await session.query(
    "SELECT FROM pg_proc WHERE proname = 'functions_revision' AND pronamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema())",
  );
  const [row] =
    found.length > 0 ? await session.query<{ revision: number }>("SELECT functions_revision() AS revision") : [];
  return row?.revision ?? 0;
}
