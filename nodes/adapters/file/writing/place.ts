import fs from "node:fs/promises";
import path from "node:path";
import { codeOf } from "../../../model/failure.js";
import { digestOf, discard, openInFolder, temporaryPath, unlessMissing } from "../disk.js";

const NO_HARD_LINKS = new Set(["EACCES", "EINVAL", "EISDIR", "EMLINK", "ENOSYS", "ENOTSUP", "EPERM", "EXDEV"]);

/** Writes and syncs `bytes` under a temporary name, which lasts only while `place` gives it its real one. */
export async function viaTemporary<T>(
  folder: string,
  bytes: Buffer,
  place: (temporary: string) => Promise<T>,
): Promise<T> {
  const temporary = temporaryPath(folder);
  const handle = await openInFolder(temporary, "wx");
  try {
    try {
      await handle.writeFile(bytes);
      await handle.datasync();
    } finally {
      await handle.close();
    }
    return await place(temporary);
  } finally {
    await discard(temporary);
  }
}

/** Gives `temporary` the name `file` in one step, or answers false if that name is taken. */
export async function placeNew(temporary: string, file: string, owner: string): Promise<boolean> {
  try {
    await fs.link(temporary, file);
    return true;
  } catch (error) {
    if (codeOf(error) === "EEXIST") return false;
    if (!NO_HARD_LINKS.has(codeOf(error))) throw error;
    return renameIfFree(temporary, file, owner);
  }
}

/** A rename overwrites, so a lock file keeps other instances away between the look and the rename. */
async function renameIfFree(temporary: string, file: string, owner: string): Promise<boolean> {
  const lock = temporaryPath(path.dirname(file), digestOf(path.basename(file).toLowerCase()));
  try {
    await fs.writeFile(lock, owner, { flag: "wx" });
  } catch (error) {
    const leftByOwnCrash = codeOf(error) === "EEXIST" && (await fs.readFile(lock, "utf8")) === owner;
    if (!leftByOwnCrash) throw error;
  }
  try {
    if (await statIfThere(file)) return false;
    await fs.rename(temporary, file);
    return true;
  } finally {
    await discard(lock);
  }
}

export const statIfThere = (file: string) => fs.lstat(file).catch(unlessMissing);

export async function hasContent(file: string, bytes: Buffer): Promise<boolean> {
  const stats = await statIfThere(file);
  return stats !== undefined && stats.isFile() && stats.size === bytes.length && bytes.equals(await fs.readFile(file));
}
