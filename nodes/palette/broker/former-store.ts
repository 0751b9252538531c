// Finds out whether a broker would leave messages behind in a store that it used before.
import { existsSync } from "node:fs";
import { holdsBacklog, readBacklog, type Backlog } from "../../engine/broker/backlog.js";
import { messageOf } from "../../model/failure.js";
import type { Driver, Reads } from "../../store/driver.js";
import { addressOf, type Address } from "../../store/postgres/address.js";
import { postgresDriver } from "../../store/postgres/driver.js";
import { sqliteDriver } from "../../store/sqlite/driver.js";
import type { NodeRed } from "../../wires/node-red.js";
import type { Target } from "./connect.js";
import { fileOf, type Location } from "./location.js";
import type { StoreRecord } from "./store-records.js";

type Place = Pick<Target, "location" | "address">;

/** The messages that would be left in the former store, or the `cause` for which it could not be read. */
export type Stranded = Partial<Backlog> & { cause?: string };

/** The databases that this process has used, by their `connection`. No password is kept anywhere else. */
export const knownAddresses = new Map<string, Address>();

const NO_NEIGHBOURS = { changed() {}, signal() {} };

/** Opening a missing file would make one, where the user may be about to put the old one. */
function driverFor(RED: NodeRed, { location, address }: Place): Driver | undefined {
  if (location.store === "postgres") return postgresDriver(address ?? addressOf(location.connection), NO_NEIGHBOURS);
  const file = fileOf(RED, location.path);
  return existsSync(file) ? sqliteDriver(file) : undefined;
}

async function look<T>(RED: NodeRed, place: Place, read: (reads: Reads) => Promise<T>): Promise<T | undefined> {
  const driver = driverFor(RED, place);
  return driver && read(driver).finally(() => driver.close().catch(() => undefined));
}

/** The broker's password is tried on the former database unless it is meant for another server. */
function addressOfFormer({ location }: StoreRecord, target: Location, password: string): Address | undefined {
  if (location.store !== "postgres") return undefined;
  const serverOf = (connection: string): string =>
    new URL(connection).searchParams.get("host") ?? new URL(connection).host;
  const isForAnother = target.store === "postgres" && serverOf(target.connection) !== serverOf(location.connection);
  return knownAddresses.get(location.connection) ?? addressOf(location.connection, isForAnother ? undefined : password);
}

/** Gives nothing if the former store has nothing unfinished, or the target has it all. @throws if the target cannot be read */
export async function findStranded(
  RED: NodeRed,
  former: StoreRecord,
  target: Target,
  password: string,
): Promise<Stranded | undefined> {
  const { location, storeId, unfinished } = former;
  // A server that was left with nothing to do may well be gone. What other instances add there is for them to check.
  if (location.store === "postgres" && unfinished === 0) return undefined;
  const unread = (cause: string): Stranded => ({ storeId, unfinished, cause });
  // After a crash the latest messages are in the write-ahead log, and a file that was moved without it lacks them.
  const file = location.store === "sqlite" ? fileOf(RED, location.path) : undefined;
  if (file && unfinished !== 0 && !existsSync(file) && existsSync(`${file}-wal`)) {
    return unread("the file has gone without its -wal file, which must go with it");
  }
  let stranded: Stranded;
  try {
    const address = addressOfFormer(former, target.location, password);
    stranded = (await look(RED, { location, address }, readBacklog)) ?? unread("the file is not there");
  } catch (error) {
    stranded = unread(messageOf(error));
  }
  if (stranded.unfinished === 0) return undefined;
  return (await look(RED, target, (reads) => holdsBacklog(reads, stranded))) ? undefined : stranded;
}
