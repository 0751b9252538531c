// Compiled maps, kept from one start to the next. Whatever goes wrong here only costs a compile, so nothing is thrown.
import { randomUUID } from "node:crypto";
import fs from "node:fs/promises";
import path from "node:path";
import { promisify } from "node:util";
import { gunzip, gzip } from "node:zlib";
import type { CompiledMap } from "./compiler.js";

const MOST_FILES = 1000;
const LONGEST_UNUSED_MS = 30 * 24 * 3600_000;

/** The files of the maps that this process has deployed, which are in use however long ago they were read. */
const deployed = new Set<string>();

/** The file for a key, which is a hash. It is gzipped, and gzip's checksum shows any damage. */
export const cacheFile = (userDir: string, key: string): string => path.join(userDir, ".esb", "maps", `${key}.json.gz`);

export async function readCompiled(file: string): Promise<CompiledMap | undefined> {
  try {
    return JSON.parse((await promisify(gunzip)(await fs.readFile(file))).toString());
  } catch {
    return undefined;
  }
}

/** Removes what has not been used for long, and the least recently used of too many. */
async function prune(folder: string): Promise<void> {
  const files = [];
  for (const name of await fs.readdir(folder)) {
    const file = path.join(folder, name);
    const stats = await fs.stat(file).catch(() => undefined);
    if (stats) files.push({ file, usedAt: stats.mtimeMs });
  }
  for (const [index, { file, usedAt }] of files.toSorted((a, b) => b.usedAt - a.usedAt).entries()) {
    const isOld = Date.now() - usedAt > LONGEST_UNUSED_MS && !deployed.has(file);
    if (isOld || index >= MOST_FILES) await fs.rm(file, { force: true });
  }
}

async function write(file: string, compiled: CompiledMap): Promise<void> {
  const temporary = `${file}.${randomUUID()}.tmp`;
  await fs.mkdir(path.dirname(file), { recursive: true });
  try {
    await fs.writeFile(temporary, await promisify(gzip)(JSON.stringify(compiled)));
    await fs.rename(temporary, file);
  } finally {
    await fs.rm(temporary, { force: true });
    await prune(path.dirname(file));
  }
}

/** Notes that the map is in use, and writes it unless the file `isSound` already. */
export async function keepCompiled(file: string, compiled: CompiledMap, isSound: boolean): Promise<void> {
  deployed.add(file);
  const now = new Date();
  await (isSound ? fs.utimes(file, now, now) : write(file, compiled)).catch(() => undefined);
}
