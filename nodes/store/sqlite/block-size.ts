import { execFileSync } from "node:child_process";
import type { StatsFs } from "node:fs";

const USUAL = 4096;

/**
 * The unit in which a file system counts its blocks. That is `frsize`, which older versions of Node leave out. On Linux,
 * `bsize` is the best size for a transfer, and 256 times as large on a folder that Docker Desktop mounts.
 */
export function blockSizeOf(folder: string, { blocks, bsize, frsize }: StatsFs & { frsize?: number }): number {
  if (frsize) return frsize;
  if (process.platform !== "linux" || bsize <= USUAL || blocks === 0) return bsize;
  try {
    const table = execFileSync("df", ["-Pk", "."], { cwd: folder, encoding: "utf8", stdio: "pipe", timeout: 5000 });
    const kibibytes = Number(/ (\d+) +\d+ +\d+ +\d+% /.exec(table)?.[1]);
    return kibibytes > 0 ? 2 ** Math.round(Math.log2((kibibytes * 1024) / blocks)) : bsize;
  } catch {
    // A container without `df` has nothing else to ask. Network shares, which have large blocks, are right with this.
    return bsize;
  }
}
