// Finds the programs that have a file open for writing, in Linux's /proc. That shows the processes of this machine or
// container, and only Node-RED's own user's unless that is root. Elsewhere it finds nothing.
import { constants, readlink as readlinkWithCallback, type BigIntStats } from "node:fs";
import fs from "node:fs/promises";
import path from "node:path";
import { promisify } from "node:util";
import type { FolderEntry } from "./listing.js";

interface Descriptor {
  pid: string;
  fd: string;
}

const readlink = promisify(readlinkWithCallback);
const none = (): string[] => [];

/** What the last search found for a file, which holds until the file changes or that writer closes it. */
const findings = new WeakMap<BigIntStats, Descriptor | "no writer">();

/** Lists every open file by its name alone, as a process in another mount namespace has another path for it. */
async function openFiles(): Promise<Map<string, Descriptor[]>> {
  const byName = new Map<string, Descriptor[]>();
  async function add(pid: string, fd: string): Promise<void> {
    const name = path.basename(await readlink(`/proc/${pid}/fd/${fd}`));
    if (!byName.has(name)) byName.set(name, []);
    byName.get(name)?.push({ pid, fd });
  }
  const pids = process.platform === "linux" ? await fs.readdir("/proc").catch(none) : [];
  await Promise.all(
    pids
      .filter((pid) => /^\d+$/.test(pid))
      .map(async (pid) =>
        Promise.allSettled((await fs.readdir(`/proc/${pid}/fd`).catch(none)).map((fd) => add(pid, fd))),
      ),
  );
  return byName;
}

async function writesTo({ pid, fd }: Descriptor, file: BigIntStats): Promise<boolean> {
  try {
    const flags = /^flags:\s*(\d+)/m.exec(await fs.readFile(`/proc/${pid}/fdinfo/${fd}`, "latin1"))?.[1] ?? "0";
    if ((parseInt(flags, 8) & (constants.O_WRONLY | constants.O_RDWR)) === 0) return false;
    const { dev, ino } = await fs.stat(`/proc/${pid}/fd/${fd}`, { bigint: true });
    return dev === file.dev && ino === file.ino;
  } catch {
    // It has been closed meanwhile.
    return false;
  }
}

/** Those of the files that are open for writing, each with its writer's process id. Never rejects. */
export async function writersOf(entries: FolderEntry[]): Promise<Map<FolderEntry, string>> {
  const writers = new Map<FolderEntry, string>();
  let open: Map<string, Descriptor[]> | undefined;
  for (const entry of entries) {
    const { name, stats } = entry;
    let found = findings.get(stats);
    if (found === undefined || (found !== "no writer" && !(await writesTo(found, stats)))) {
      open ??= await openFiles();
      found = "no writer";
      for (const descriptor of open.get(name) ?? []) if (await writesTo(descriptor, stats)) found = descriptor;
      findings.set(stats, found);
    }
    if (found !== "no writer") writers.set(entry, found.pid);
  }
  return writers;
}
