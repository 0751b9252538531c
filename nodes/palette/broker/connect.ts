import { resolve } from "node:path";
import { messageOf } from "../../model/failure.js";
import type { BrokerSettings } from "../../settings/broker.js";
import { credentialOf } from "../../settings/credentials.js";
import { SettingError } from "../../settings/fields.js";
import type { Driver, Neighbours } from "../../store/driver.js";
import { addressOf } from "../../store/postgres/address.js";
import { postgresDriver } from "../../store/postgres/driver.js";
import { sqliteDriver } from "../../store/sqlite/driver.js";
import type { Node, NodeRed } from "../../wires/node-red.js";
import { userDirOf } from "../context.js";

/** Which broker node has each SQLite file. */
const owners = new Map<string, Node>();

const labelOf = ({ name, id }: Node): string => (name ? `"${name}" (node ${id})` : `node ${id}`);

type Connector = (neighbours: Neighbours) => Driver;

/** Chooses the driver for a broker node. @throws SettingError */
export function connectorFor(RED: NodeRed, node: Node, settings: BrokerSettings): Connector {
  return settings.store === "postgres" ? postgresConnector(node, settings) : sqliteConnector(RED, node, settings);
}

function postgresConnector(node: Node, { connection }: BrokerSettings): Connector {
  const password = credentialOf(node.credentials, "password");
  try {
    const address = addressOf(connection, password);
    return (neighbours) => postgresDriver(address, neighbours);
  } catch (error) {
    throw new SettingError("connection", messageOf(error));
  }
}

function sqliteConnector(RED: NodeRed, node: Node, settings: BrokerSettings): Connector {
  const path = resolve(userDirOf(RED), settings.path);
  const first = owners.get(path);
  if (first) {
    throw new SettingError(
      "path",
      `broker ${labelOf(first)} already uses ${path}, so give broker ${labelOf(node)} another file`,
    );
  }
  owners.set(path, node);
  node.on("close", (done) => {
    owners.delete(path);
    done();
  });
  return () => sqliteDriver(path);
}
