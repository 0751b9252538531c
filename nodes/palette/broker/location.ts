import { existsSync } from "node:fs";
import { isAbsolute, join, relative, resolve, sep } from "node:path";
import type { BrokerSettings } from "../../settings/broker.js";
import { addressOf } from "../../store/postgres/address.js";
import type { NodeRed } from "../../wires/node-red.js";
import { userDirOf } from "../context.js";

/** Where a store is, in a form that can be kept: it has no password, and moves with the user folder. */
export type Location = { store: "sqlite"; path: string } | { store: "postgres"; connection: string };

function isInside(folder: string, file: string): boolean {
  const way = relative(folder, file);
  return way.split(sep)[0] !== ".." && !isAbsolute(way);
}

/** On FlowFuse, whose launcher adds its own setting, the only part of the user folder that outlives a container. */
function lastingFolderOf(RED: NodeRed): string | undefined {
  const folder = join(userDirOf(RED), "storage");
  return "flowforge" in RED.settings && existsSync(folder) ? folder : undefined;
}

/** Whether a file would go with its container, although there is a folder that would not. */
export function isShortLived(RED: NodeRed, file: string): boolean {
  const lasting = lastingFolderOf(RED);
  return lasting !== undefined && isInside(userDirOf(RED), file) && !isInside(lasting, file);
}

/** The SQLite file that a `path` means. A store that exists stays where it is, and a new one is made where it lasts. */
export function fileOf(RED: NodeRed, path: string): string {
  const userDir = userDirOf(RED);
  const file = resolve(userDir, path);
  const movesToLast = !isAbsolute(path) && !existsSync(file) && isShortLived(RED, file);
  return movesToLast ? resolve(lastingFolderOf(RED) ?? userDir, relative(userDir, file)) : file;
}

/** The settings must be valid. */
export function locationOf(RED: NodeRed, { store, path, connection }: BrokerSettings): Location {
  if (store === "sqlite") {
    const file = fileOf(RED, path);
    return { store, path: isAbsolute(path) ? file : relative(userDirOf(RED), file) };
  }
  const url = new URL(connection);
  url.password = "";
  for (const key of new Set(url.searchParams.keys())) if (/password/i.test(key)) url.searchParams.delete(key);
  return { store, connection: url.href };
}

export function isSameLocation(RED: NodeRed, a: Location, b: Location): boolean {
  const textOf = (each: Location): string => (each.store === "sqlite" ? fileOf(RED, each.path) : each.connection);
  return textOf(a) === textOf(b);
}

export function labelOf(RED: NodeRed, location: Location): string {
  return location.store === "sqlite" ? fileOf(RED, location.path) : addressOf(location.connection).label;
}
