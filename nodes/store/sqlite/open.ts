import { closeSync, mkdirSync, openSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import Database from "better-sqlite3";
import { pendingMigrations } from "../migrations.js";

export type Connection = Database.Database;

/** "ESB1", which marks a file as one of our stores. */
const APPLICATION_ID = 0x45534231;

/** How long a write waits for another connection, such as a backup's. */
export const BUSY_TIMEOUT_MS = 5000;

/** How long to wait for a process that is still exiting. */
const OWNER_TIMEOUT_MS = 1000;

export interface OpenFile {
  db: Connection;
  close(): void;
}

/**
 * Only one process may own a store, since it takes every active message that it finds for a crash. The lock is on a
 * file of its own so that others can still read the store, and the system drops it when the process dies.
 */
function takeOwnership(path: string): Connection {
  const lock = new Database(`${path}.lock`, { timeout: OWNER_TIMEOUT_MS });
  try {
    return lock.exec("PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE");
  } catch (error) {
    lock.close();
    const busy = error instanceof Database.SqliteError && error.code === "SQLITE_BUSY";
    throw busy ? new Error("another broker or Node-RED process is using it. Give each its own file") : error;
  }
}

function prepare(db: Connection): void {
  const isEmpty = db.prepare("SELECT 1 FROM sqlite_schema").get() === undefined;
  if (!isEmpty && db.pragma("application_id", { simple: true }) !== APPLICATION_ID) {
    throw new Error("it is another program's database. Choose a path of its own for the broker");
  }
  const version = db.pragma("user_version", { simple: true }) as number;
  const migrations = pendingMigrations(join(__dirname, "migrations"), version);
  // These two take effect only before the first write. See compaction.ts for an older file.
  if (isEmpty) db.exec("PRAGMA page_size = 8192; PRAGMA auto_vacuum = INCREMENTAL");
  db.exec(`
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    PRAGMA fullfsync = ON;
    PRAGMA secure_delete = ON;
    PRAGMA wal_autocheckpoint = 2000;
    PRAGMA journal_size_limit = 33554432;
    PRAGMA cache_size = -6000;
    PRAGMA temp_store = MEMORY`);
  for (const { version, sql } of migrations) {
    db.transaction(() =>
      db.exec(`${sql}; PRAGMA application_id = ${APPLICATION_ID}; PRAGMA user_version = ${version}`),
    )();
  }
}

export function openFile(path: string): OpenFile {
  mkdirSync(dirname(path), { recursive: true });
  // A new store is readable by its owner only. Closing a file drops the process's locks on it, so leave an old one be.
  try {
    closeSync(openSync(path, "wx", 0o600));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
  }
  const lock = takeOwnership(realpathSync(path));
  let db: Connection | undefined;
  const close = (): void => {
    db?.close();
    lock.close();
  };
  try {
    db = new Database(path, { timeout: BUSY_TIMEOUT_MS });
    prepare(db);
    return { db, close };
  } catch (error) {
    close();
    throw error;
  }
}

/** Whether a write or a sync has failed, as it does on a full disk. */
export const isDiskFault = (error: unknown): boolean =>
  error instanceof Database.SqliteError && /^SQLITE_(FULL|IOERR)/.test(error.code);

/** Runs `work` in a write transaction. SQLite has already rolled back after some errors. */
export function inTransaction<T>(db: Connection, work: () => T): T {
  db.exec("BEGIN IMMEDIATE");
  try {
    const result = work();
    db.exec("COMMIT");
    return result;
  } finally {
    if (db.inTransaction) db.exec("ROLLBACK");
  }
}

/** A prepared statement that gives rows of type `Row`. */
export const statement = <Row = unknown>(db: Connection, sql: string): Database.Statement<unknown[], Row> =>
  db.prepare<unknown[], Row>(sql);
