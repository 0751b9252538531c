import { createHash } from "node:crypto";
import { constants, type BigIntStats } from "node:fs";
import fs from "node:fs/promises";
import path from "node:path";
import { codeOf } from "../attempt.js";

/** A file in the folder, for as long as its name is there. */
export interface Entry {
  readonly name: string;
  /** Bytes, as a name that an old system wrote may not be UTF-8. */
  readonly path: Buffer;
  stats: BigIntStats;
  /** When these stats were first seen, by our own clock: a share's clock may be anywhere. */
  unchangedSince: number;
  /** Set while the engine holds the file but it is not yet removed. */
  stored?: { key: string; stats: BigIntStats };
  /** As it was when the port refused it. It is offered again once it has changed. */
  refused?: BigIntStats;
  warned?: boolean;
}

const STATS_AT_ONCE = 64;

export const isUnchanged = (a: BigIntStats, b: BigIntStats): boolean =>
  a.size === b.size && a.mtimeNs === b.mtimeNs && a.ctimeNs === b.ctimeNs && a.ino === b.ino;

export const oldestFirst = (a: Entry, b: Entry): number =>
  Number(a.stats.mtimeNs - b.stats.mtimeNs) || Buffer.compare(a.path, b.path);

/** The folder's plain files by name. Those in `known` keep their entry. Rejects if the folder cannot be read. */
export async function list(
  folder: string,
  wanted: (name: string) => boolean,
  known: ReadonlyMap<string, Entry>,
  unreadable: (error: unknown) => void,
): Promise<Map<string, Entry>> {
  const prefix = Buffer.from(path.join(folder, path.sep));
  const found = new Map<string, Entry>();

  async function look(rawName: Buffer): Promise<void> {
    const id = rawName.toString("latin1");
    const name = rawName.toString();
    const file = Buffer.concat([prefix, rawName]);
    const earlier = known.get(id);
    try {
      const stats = await fs.lstat(file, { bigint: true });
      if (!stats.isFile()) return;
      const entry = earlier ?? { name, path: file, stats, unchangedSince: performance.now() };
      if (!isUnchanged(entry.stats, stats)) Object.assign(entry, { stats, unchangedSince: performance.now() });
      found.set(id, entry);
    } catch (error) {
      if (codeOf(error) === "ENOENT") return;
      if (earlier) found.set(id, earlier);
      unreadable(error);
    }
  }

  const names = (await fs.readdir(folder, { encoding: "buffer" })).filter((name) => wanted(name.toString()));
  for (let at = 0; at < names.length; at += STATS_AT_ONCE)
    await Promise.all(names.slice(at, at + STATS_AT_ONCE).map(look));
  return found;
}

/** The file's bytes, or nothing if it has changed since it was listed. */
export async function readSettled({ path: file, stats }: Entry): Promise<Buffer | undefined> {
  // The name may have become a link or a pipe since it was listed.
  const handle = await fs.open(file, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    if (!isUnchanged(stats, await handle.stat({ bigint: true }))) return undefined;
    const bytes = await handle.readFile();
    // By name, so that a file which another instance has taken meanwhile is noticed.
    return isUnchanged(stats, await fs.lstat(file, { bigint: true })) ? bytes : undefined;
  } finally {
    await handle.close();
  }
}

/**
 * Identifies one drop of a file. A copy may keep the name, bytes and modification time, but has its own birth.
 * The folder's path, the device and the inode are left out, as they differ from one mount of a share to another.
 */
export function keyOf({ name, stats }: Entry, bytes: Buffer): string {
  const dropped = stats.birthtimeMs > 0n && stats.nlink === 1n ? stats.birthtimeMs : stats.ctimeMs;
  // Windows hands the birth of a file just removed on to the next of its name; its file ids are stable.
  const fileId = process.platform === "win32" ? stats.ino : "";
  return createHash("sha256").update(`${name}/${stats.mtimeMs}/${dropped}/${fileId}/`).update(bytes).digest("hex");
}
