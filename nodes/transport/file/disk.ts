import { randomBytes } from "node:crypto";
import fs from "node:fs/promises";
import path from "node:path";
import { codeOf } from "../attempt.js";
import { grouped } from "./turns.js";

/** No write takes this long. Should one do so, losing its temporary file only costs it an attempt. */
export const ABANDONED_AFTER_MS = 10 * 60_000;

const TEMPORARY = /^\.esb-[0-9a-f]{32}\.tmp$/;
// Windows and some network file systems cannot sync a folder, and nobody can sync a drop folder that they cannot read.
const CANNOT_SYNC = new Set(["EACCES", "EBADF", "EINVAL", "EISDIR", "ENOSYS", "ENOTSUP", "EPERM"]);

export const temporaryPath = (folder: string, hex = randomBytes(16).toString("hex")): string =>
  path.join(folder, `.esb-${hex}.tmp`);

/** Makes the folder's entries durable as they are at the call. Concurrent callers share a sync. */
export const syncFolder = grouped<void>(async (folder) => {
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

const makeFolder = grouped<void>(async (folder) => {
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

/** For a temporary file only: one that cannot be removed now is swept later. */
export const discard = (file: string): Promise<void> => fs.unlink(file).catch(() => undefined);

/** Removes the temporary files that crashes left. Young ones may belong to another instance. Never rejects. */
export async function sweep(folder: string): Promise<void> {
  for (const name of await fs.readdir(folder).catch(() => [])) {
    if (!TEMPORARY.test(name)) continue;
    const file = path.join(folder, name);
    const stats = await fs.lstat(file).catch(() => undefined);
    if (stats && Date.now() - stats.mtimeMs > ABANDONED_AFTER_MS) await discard(file);
  }
}
