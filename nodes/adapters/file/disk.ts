import { createHash, randomBytes } from "node:crypto";
import fs from "node:fs/promises";
import path from "node:path";
import { codeOf } from "../../model/failure.js";
import { coalesced } from "./queues.js";

/** No write takes this long. Should one do so, losing its temporary file only costs it an attempt. */
const ABANDONED_AFTER_MS = 10 * 60_000;

const TEMPORARY = /^\.esb-[0-9a-f]{32}\.tmp$/;
// Windows and some network file systems cannot sync a folder, and nobody can sync a drop folder that they cannot read.
const CANNOT_SYNC = new Set(["EACCES", "EBADF", "EINVAL", "EISDIR", "ENOSYS", "ENOTSUP", "EPERM"]);

export const temporaryPath = (folder: string, hex = randomBytes(16).toString("hex")): string =>
  path.join(folder, `.esb-${hex}.tmp`);

/** Where the file ports keep what is true of this machine only, and so does not belong in a store. */
export const localState = (userDir: string, ...names: string[]): string => path.join(userDir, ".esb", ...names);

/** A short name for any text, legal on every file system. */
export const digestOf = (text: string): string => createHash("sha256").update(text).digest("hex").slice(0, 32);

/** For `catch`: a file that is not there gives undefined, and any other error stands. */
export function unlessMissing(error: unknown): undefined {
  if (codeOf(error) !== "ENOENT") throw error;
  return undefined;
}

/** Makes the folder's entries durable as they are at the call. Concurrent callers share a sync. */
export const syncFolder = coalesced<void>(async (folder) => {
  let handle: fs.FileHandle | undefined;
  try {
    handle = await fs.open(folder, "r");
    await handle.sync();
  } catch (error) {
    if (!CANNOT_SYNC.has(codeOf(error))) throw error;
  } finally {
    await handle?.close();
  }
});

const makeFolder = coalesced<void>(async (folder) => {
  if ((await fs.mkdir(folder, { recursive: true })) === undefined) return;
  for (let made = folder; made !== path.dirname(made); made = path.dirname(made)) await syncFolder(path.dirname(made));
});

/** Opens a file for writing, making its folder if that is missing. */
export async function openInFolder(file: string, flags: string): Promise<fs.FileHandle> {
  try {
    return await fs.open(file, flags);
  } catch (error) {
    if (codeOf(error) !== "ENOENT") throw error;
    await makeFolder(path.dirname(file));
    return fs.open(file, flags);
  }
}

/** Up to `length` bytes of a file. */
export async function readAt(handle: fs.FileHandle, position: number, length: number): Promise<Buffer> {
  const { buffer, bytesRead } = await handle.read(Buffer.alloc(length), 0, length, position);
  return buffer.subarray(0, bytesRead);
}

/** Deletes a file and ignores any error. It is only for files that a later clean-up would remove. */
export const discard = (file: string | Buffer): Promise<void> => fs.unlink(file).catch(() => undefined);

/** For each folder: when its next scan is due, and what the last one saw. A deploy does not start the wait again. */
const scans = new Map<string, { due: number; seen: Set<string> }>();

/**
 * Removes the temporary files that crashes left, if a scan is due. A young one may belong to another instance, and
 * its dates come from a clock that may be wrong, so a file goes only when two scans have seen it. Never rejects.
 */
export async function removeAbandoned(folder: string): Promise<void> {
  const last = scans.get(folder);
  if (last && performance.now() < last.due) return;
  const next = { due: Infinity, seen: new Set<string>() };
  scans.set(folder, next);
  for (const name of await fs.readdir(folder).catch(() => [])) {
    if (!TEMPORARY.test(name)) continue;
    const file = path.join(folder, name);
    // A lock file has the same name each time that it is made.
    const sighting = `${name} ${(await fs.lstat(file).catch(() => undefined))?.mtimeMs}`;
    if (last?.seen.has(sighting)) await discard(file);
    else next.seen.add(sighting);
  }
  next.due = performance.now() + ABANDONED_AFTER_MS;
}
