import fs from "node:fs/promises";
import path from "node:path";
import { codeOf } from "../attempt.js";
import { syncFolder } from "../file/disk.js";
import { isUnchanged, keyOf, readSettled, type Entry } from "./listing.js";

export interface FolderHost {
  userDir: string;
  maxBytes: number;
  /**
   * Stores the file durably, unless `key` is already stored. Gives the reason if the port will not take this file.
   * Rejects while the store is away.
   */
  store(file: { name: string; path: string; bytes: Buffer; key: string }): Promise<{ refusal: string } | void>;
  /**
   * The file is gone for good. Another instance may have read it just before, so a store that instances share has to
   * honour the key a while longer. No later file has the same key.
   */
  forget(key: string): Promise<void>;
  warn(text: string): void;
  /** What is wrong with the folder, on each change; undefined when it has recovered. */
  problem(text: string | undefined): void;
}

const FILES_AT_ONCE = 64;

/** Moves settled files into the store: read, store, remove, forget. */
export class Intake {
  private readonly goneKeys = new Set<string>();
  private storeIsAway = false;

  constructor(
    private readonly folder: string,
    private readonly host: FolderHost,
    private readonly signal: AbortSignal,
  ) {}

  /** Takes the files in the order given, and gives how many left the folder. Never rejects. */
  async take(entries: Entry[]): Promise<number> {
    let removed = 0;
    let refused = false;
    for (const batch of this.batches(entries)) {
      const contents = await Promise.all(batch.map((entry) => this.read(entry)));
      if (this.signal.aborted) break;
      const accepted = await Promise.all(batch.map((entry, index) => this.store(entry, contents[index])));
      removed += (await Promise.all(batch.map((entry) => this.remove(entry)))).filter(Boolean).length;
      await this.forgetGone();
      refused ||= accepted.includes(false);
      if (refused && !accepted.includes(true)) break;
    }
    this.storeIsAway = refused;
    await this.forgetGone();
    return removed;
  }

  /** The file that was stored under this name has been removed or replaced. */
  private release(entry: Entry): void {
    if (entry.stored) this.goneKeys.add(entry.stored.key);
    entry.stored = undefined;
  }

  /** A batch shares one sync of the store, and holds at most one largest message's worth of memory. */
  private *batches(entries: Entry[]): Generator<Entry[]> {
    let batch: Entry[] = [];
    let bytes = 0;
    for (const entry of entries) {
      if (entry.refused && isUnchanged(entry.refused, entry.stats)) continue;
      const size = Number(entry.stats.size);
      if (size > this.host.maxBytes) {
        this.warn(entry, `has ${size} bytes, over the limit of ${this.host.maxBytes} (the broker's maxMessageSize)`);
        continue;
      }
      if (batch.length === FILES_AT_ONCE || bytes + size > this.host.maxBytes) {
        yield batch;
        [batch, bytes] = [[], 0];
      }
      batch.push(entry);
      bytes += size;
    }
    if (batch.length > 0) yield batch;
  }

  private async read(entry: Entry): Promise<Buffer | undefined> {
    if (entry.stored && isUnchanged(entry.stored.stats, entry.stats)) return undefined;
    try {
      return await readSettled(entry);
    } catch (error) {
      if (codeOf(error) !== "ENOENT") this.warn(entry, `cannot be read (${codeOf(error)})`);
      return undefined;
    }
  }

  /** Whether the store accepted the file; undefined if it did not get as far. */
  private async store(entry: Entry, bytes: Buffer | undefined): Promise<boolean | undefined> {
    if (!bytes) return undefined;
    const { name, stats } = entry;
    const key = keyOf(entry, bytes);
    if (entry.stored?.key !== key) {
      this.release(entry);
      try {
        const refused = await this.host.store({ name, path: path.join(this.folder, name), bytes, key });
        if (refused) {
          entry.refused = stats;
          return void this.warn(entry, `is refused (${refused.refusal.replace(/\.$/, "")})`);
        }
      } catch {
        if (!this.storeIsAway) this.host.warn(`Files stay in ${this.folder} until the store can take them.`);
        this.storeIsAway = true;
        return false;
      }
    }
    entry.stored = { key, stats };
    return true;
  }

  private async remove(entry: Entry): Promise<boolean> {
    if (!entry.stored) return false;
    try {
      // What was written while the store worked is not stored yet.
      if (!isUnchanged(entry.stored.stats, await fs.lstat(entry.path, { bigint: true }))) return false;
      await fs.unlink(entry.path);
    } catch (error) {
      // A file that has vanished keeps its key: the share may only be unmounted.
      if (codeOf(error) !== "ENOENT") this.warn(entry, `is stored but cannot be removed (${codeOf(error)})`);
      return false;
    }
    this.release(entry);
    return true;
  }

  private async forgetGone(): Promise<void> {
    if (this.goneKeys.size === 0) return;
    const forget = async (key: string) => {
      await this.host.forget(key);
      this.goneKeys.delete(key);
    };
    // Until the removal is synced, a power cut could bring the file back. What fails is tried again after the next scan.
    await syncFolder(this.folder).then(
      () => Promise.allSettled([...this.goneKeys].map(forget)),
      () => undefined,
    );
  }

  private warn(entry: Entry, what: string): void {
    if (!entry.warned) this.host.warn(`The file ${JSON.stringify(entry.name)} ${what}. It stays in ${this.folder}.`);
    entry.warned = true;
  }
}
