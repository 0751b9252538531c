import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { SettingError } from "../settings/fields.js";
import type { ReceivePortSettings } from "../settings/receive-port.js";
import { codeOf } from "./attempt.js";
import { Intake, type FolderHost } from "./folder/intake.js";
import { list, oldestFirst, type Entry } from "./folder/listing.js";
import { nameFilter } from "./folder/pattern.js";

export type { FolderHost };

const BUSY_PAUSE_MS = 50;
const IDLE_PAUSE_MS = 1000;
const LONGEST_PAUSE_MS = 30_000;
/** A folder that is slow to list is listed for at most about a tenth of the time. */
const PAUSE_PER_LISTING = 10;

/**
 * Stores the files that arrive in a folder. It scans, because shares give no change events.
 * @throws SettingError
 */
export function watchFolder(
  settings: Pick<ReceivePortSettings, "folder" | "pattern" | "settle">,
  host: FolderHost,
): { close(): Promise<void> } {
  const folder = path.resolve(host.userDir, settings.folder);
  if (folder === path.resolve(host.userDir)) {
    throw new SettingError("folder", "cannot be Node-RED's user folder, whose files would be taken and removed");
  }
  const wanted = nameFilter(settings.pattern);
  const settleMs = settings.settle * 1000;
  const stop = new AbortController();
  const intake = new Intake(folder, host, stop.signal);
  let entries = new Map<string, Entry>();
  let reported: string | undefined;

  async function refresh(): Promise<boolean> {
    let problem: string | undefined;
    let listed = false;
    try {
      entries = await list(folder, wanted, entries, (error) => {
        problem ??= `Files in ${folder} cannot be examined (${codeOf(error)}).`;
      });
      listed = true;
    } catch (error) {
      const why = codeOf(error) === "ENOENT" ? "does not exist" : `cannot be read (${codeOf(error)})`;
      problem = `The folder ${folder} ${why}.`;
    }
    if (problem !== reported && !stop.signal.aborted) host.problem(problem);
    reported = problem;
    return listed;
  }

  /** Gives the milliseconds to wait before the next scan. */
  async function scan(): Promise<number> {
    const began = performance.now();
    if (!(await refresh())) return IDLE_PAUSE_MS;
    const shortest = Math.min((performance.now() - began) * PAUSE_PER_LISTING, LONGEST_PAUSE_MS);
    const settled: Entry[] = [];
    let pause = IDLE_PAUSE_MS;
    for (const entry of entries.values()) {
      const left = entry.unchangedSince + settleMs - began;
      if (left <= 0 || settleMs === 0) settled.push(entry);
      else pause = Math.min(pause, left);
    }
    const removed = await intake.take(settled.sort(oldestFirst));
    return removed > 0 ? BUSY_PAUSE_MS : Math.max(pause, shortest, BUSY_PAUSE_MS);
  }

  async function run(): Promise<void> {
    while (!stop.signal.aborted) await sleep(await scan(), undefined, { signal: stop.signal }).catch(() => undefined);
  }

  const running = run();
  return {
    close() {
      stop.abort();
      return running;
    },
  };
}
