import fs from "node:fs/promises";
import { nameFilter, widestNames } from "./pattern.js";

/** The port that makes a claim. */
export interface Claimant {
  label: string;
  /** Of two ports that want a file, the one with the lower rank gets it. */
  rank(): number;
  /** Resolves once the ranks are known, and no port is missing only because a deploy is under way. */
  ready(): Promise<void>;
  warn(text: string): void;
}

const claims = new Set<FolderClaim>();

/** A port's claim on the files that fit its pattern. A file that several ports want always goes to the same one. */
export class FolderClaim {
  readonly wants: (name: string) => boolean;
  private readonly yieldedTo = new WeakSet<FolderClaim>();
  /** The same by every path to the folder. */
  private identity?: string;

  /** @throws SettingError */
  constructor(
    private readonly folder: string,
    private readonly pattern: string,
    private readonly port: Claimant,
  ) {
    this.wants = nameFilter(pattern);
    claims.add(this);
    void this.identify();
  }

  release(): void {
    claims.delete(this);
  }

  private async identify(): Promise<void> {
    const stats = await fs.stat(this.folder, { bigint: true }).catch(() => undefined);
    // Some shares give every file the inode 0.
    this.identity = stats?.ino ? `${stats.dev} ${stats.ino}` : undefined;
  }

  /** Gives those of the files that are this port's, and the refusal if no file can ever be. */
  async share<File extends { name: string }>(files: File[]): Promise<{ own: File[]; refusal?: string }> {
    await Promise.all([this.port.ready(), this.identify()]);
    const seniors = [...claims].filter(
      ({ folder, identity, port }) =>
        (folder === this.folder || (identity !== undefined && identity === this.identity)) &&
        port.rank() < this.port.rank(),
    );
    const senior = seniors.find((other) => widestNames(this.pattern).every((name) => other.wants(name)));
    if (senior) {
      const refusal = `${senior.port.label} already takes these files from ${this.folder}, so ${this.port.label} is refused. Give it another folder or pattern.`;
      return { own: [], refusal };
    }
    return { own: files.filter(({ name }) => !seniors.some((other) => other.wants(name) && this.yieldTo(other))) };
  }

  private yieldTo(other: FolderClaim): true {
    if (!this.yieldedTo.has(other)) {
      const [own, senior] = [this.port.label, other.port.label];
      this.port.warn(`Files in ${this.folder} that fit the patterns of both ${senior} and ${own} go to ${senior}.`);
    }
    this.yieldedTo.add(other);
    return true;
  }
}
