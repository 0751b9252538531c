import { messageOf } from "../../model/failure.js";
import { credentials, type BrokerSettings } from "../../settings/broker.js";
import { credentialOf } from "../../settings/credentials.js";
import { SettingError } from "../../settings/fields.js";
import type { Driver, DriverListener } from "../../store/driver.js";
import { addressOf, type Address } from "../../store/postgres/address.js";
import { postgresDriver } from "../../store/postgres/driver.js";
import { sqliteDriver } from "../../store/sqlite/driver.js";
import type { Node, NodeRed } from "../../wires/node-red.js";
import { fileOf, isShortLived, locationOf, type Location } from "./location.js";

/** Which broker node has each store. */
const owners = new Map<string, Node>();

const labelOf = ({ name, id }: Node): string => (name ? `"${name}" (node ${id})` : `node ${id}`);

/** The store that a broker's settings name. */
export interface Target {
  location: Location;
  /** A PostgreSQL store's address. Unlike `location`, it has the password. */
  address?: Address;
  connect(listener: DriverListener): Driver;
}

/** Chooses the driver for a broker node. @throws SettingError */
export function targetOf(RED: NodeRed, node: Node, settings: BrokerSettings): Target {
  const store = settings.store === "postgres" ? postgresStore(node, settings) : sqliteStore(RED, node, settings);
  return { ...store, location: locationOf(RED, settings) };
}

/** Takes a store for a broker node until it closes. @throws SettingError if another has it */
function take(node: Node, store: string, setting: string, another: string): void {
  const first = owners.get(store);
  if (first) {
    const problem = `broker ${labelOf(first)} already uses ${store}, so give broker ${labelOf(node)} another ${another}`;
    throw new SettingError(setting, problem);
  }
  owners.set(store, node);
  node.on("close", (done) => {
    owners.delete(store);
    done();
  });
}

/**
 * A name that tells databases apart. It adds what the address's label lacks: a port that is given as a parameter, and the
 * user, after whom the default database is named.
 */
function storeNameOf({ url, label }: Address): string {
  const { searchParams, pathname, username, port } = new URL(url);
  const ownPort = searchParams.get("port") ?? (searchParams.has("host") ? port : "");
  const user = pathname.length > 1 ? "" : (searchParams.get("user") ?? username);
  return label + (ownPort && ` on port ${ownPort}`) + (user && ` as ${user}`);
}

function postgresStore(node: Node, { connection }: BrokerSettings): Omit<Target, "location"> {
  const password = credentialOf(credentials, node.credentials, "password");
  let address: Address;
  try {
    address = addressOf(connection, password);
  } catch (error) {
    throw new SettingError("connection", messageOf(error));
  }
  take(node, storeNameOf(address), "connection", "schema, with ?schema= in the URL");
  return { address, connect: (listener) => postgresDriver(address, listener) };
}

function sqliteStore(RED: NodeRed, node: Node, settings: BrokerSettings): Omit<Target, "location"> {
  const path = fileOf(RED, settings.path);
  take(node, path, "path", "file");
  if (isShortLived(RED, path)) {
    node.warn(`FlowFuse keeps only the folder "storage" when it replaces a container, and ${path} is outside it.`);
  }
  return { connect: () => sqliteDriver(path) };
}
