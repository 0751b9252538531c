// SQLite overwrites what is deleted (`secure_delete`), but keeps the pages in its file, and older copies in its log.
// When it moves rows between pages, it can also leave a stray copy of one in a gap, which only a rewrite removes.
import { MIB } from "../../model/message.js";
import type { Disk } from "./disk.js";
import { BUSY_TIMEOUT_MS, isDiskFault, statement, type Connection } from "./open.js";
import type { Rows } from "./rows.js";

/** A step delays the next batch, so it ends after this long, or this many bytes. */
const STEP_MS = 20;
const STEP_BYTES = 4 * MIB;
const PAGES_AT_ONCE = 64;
/** A store of this size is rewritten too fast for a port to notice. */
const SMALL = 16 * MIB;
/** One of this size is rewritten within about a second. */
const MODEST = 64 * MIB;
/** An emptied log has to grow again, which makes each sync slower, so a busy store empties it no more often than this. */
const LOG_GAP_MS = 60_000;

/** What is left to do: something now, something once the store is quiet or time has passed, or nothing. */
export type Remaining = "now" | "later" | undefined;

/** Gives free pages back to the disk and empties the log, in short steps that are each safe in a crash. */
export class Compaction {
  /** False for a file of release 0.1.0, until it has been rewritten. */
  private shrinks: boolean;
  private isFilled = false;
  private logEmptiedAt = -Infinity;
  private changes = 0;
  private faultAtStart?: unknown;
  private readonly sql;

  constructor(
    private readonly db: Connection,
    private readonly rows: Rows,
    private readonly disk: Disk,
  ) {
    this.shrinks = db.pragma("auto_vacuum", { simple: true }) !== 0;
    this.sql = {
      changes: statement<number>(db, "SELECT total_changes()").pluck(),
      unwiped: statement<number>(db, "SELECT count(*) FROM unwiped").pluck(),
      fill: statement(db, "INSERT INTO unwiped VALUES (zeroblob(?))"),
      unfill: statement(db, "DELETE FROM unwiped WHERE rowid = (SELECT max(rowid) FROM unwiped)"),
    };
  }

  /** Rewriting stops all else, so a larger file is rewritten only before work begins, if that is quick or halves it. */
  atStart(): void {
    try {
      const { all, unused } = this.disk.pages();
      if (!this.shrinks && (all - unused <= MODEST || unused >= all / 2)) this.rewrite("FILE");
    } catch (error) {
      // The store works as it is. The first step reports this.
      this.faultAtStart = error;
    }
  }

  atClose(): void {
    try {
      if (this.rows.removedBytes > 0 && this.usedBytes() <= SMALL) this.rewrite("MEMORY");
    } catch (error) {
      // A full disk has been reported, and must not keep the broker from stopping.
      if (!isDiskFault(error)) throw error;
    }
  }

  step(): Remaining {
    const { faultAtStart } = this;
    this.faultAtStart = undefined;
    if (faultAtStart) throw faultAtStart;
    const isQuiet = this.sql.changes.get() === this.changes;
    const used = this.usedBytes();
    // Rewriting then writes no more than the removed messages did.
    const isDue = !this.shrinks || (isQuiet && this.rows.removedBytes >= used);
    if (used <= SMALL && isDue) this.rewrite("MEMORY");
    const pages = this.shrinks ? this.shrink(isQuiet) : this.wipeFreePages();
    this.changes = this.sql.changes.get() ?? 0;
    return pages === "now" ? pages : (this.emptyLog(isQuiet) ?? pages);
  }

  private usedBytes(): number {
    const { all, unused } = this.disk.pages();
    return all - unused;
  }

  private shrink(isQuiet: boolean): Remaining {
    const { all, unused } = this.disk.pages();
    const isUnwiped = this.sql.unwiped.get() !== 0;
    // A busy store will soon use its free pages again.
    const [whenQuiet, whenBusy] = [Math.max(MIB, all / 10), Math.max(32 * MIB, all / 4)];
    const kept = isUnwiped ? 0 : isQuiet ? whenQuiet : whenBusy;
    if (unused <= kept) {
      if (isUnwiped) this.sql.unfill.run();
      return isUnwiped ? "now" : unused > whenQuiet ? "later" : undefined;
    }
    // Each page that is moved into a free place passes through the log.
    const most = Math.min(unused - kept, this.disk.survey().free / 4, 8 * STEP_BYTES);
    const ends = performance.now() + STEP_MS;
    this.rows.transaction(() => {
      do this.db.exec(`PRAGMA incremental_vacuum(${PAGES_AT_ONCE})`);
      while (performance.now() < ends && unused - this.disk.pages().unused < most);
    });
    this.rows.isLogStale = true;
    // Step after step would take half the thread from a store that is draining a backlog.
    return isQuiet || isUnwiped ? "now" : "later";
  }

  /** A file that cannot shrink has its free pages filled with zeros, and freed again. */
  private wipeFreePages(): Remaining {
    const { unused } = this.disk.pages();
    const rows = this.sql.unwiped.get() ?? 0;
    if (rows === 0) {
      this.isFilled = false;
      return undefined;
    }
    const hasRoom = this.disk.survey().room > unused + 4 * STEP_BYTES;
    this.isFilled ||= unused === 0;
    // The first row says that the work is unfinished.
    if (!this.isFilled && !hasRoom && rows === 1) return undefined;
    if (this.isFilled || !hasRoom) this.sql.unfill.run();
    else this.sql.fill.run(Math.min(unused, STEP_BYTES));
    this.rows.isLogStale = true;
    return "now";
  }

  /** Does nothing if the disk has no room for a temporary copy and for another in the log. */
  private rewrite(copyIn: "MEMORY" | "FILE"): void {
    if (this.disk.survey().free < 2.5 * this.usedBytes() + MIB) return;
    try {
      this.db.exec(`PRAGMA temp_store = ${copyIn}; PRAGMA auto_vacuum = INCREMENTAL; VACUUM`);
    } finally {
      this.db.pragma("temp_store = MEMORY");
    }
    this.shrinks = this.rows.isLogStale = true;
    this.rows.removedBytes = 0;
    this.emptyLog(true);
  }

  /** This is also when a file that has shrunk is cut to its new length. */
  private emptyLog(isQuiet: boolean): Remaining {
    if (!this.rows.isLogStale) return undefined;
    if (!isQuiet && performance.now() - this.logEmptiedAt < LOG_GAP_MS) return "later";
    // It must not wait for a reader, such as a backup.
    this.db.pragma("busy_timeout = 0");
    try {
      if (this.db.pragma("wal_checkpoint(TRUNCATE)", { simple: true }) !== 0) return "later";
    } finally {
      this.db.pragma(`busy_timeout = ${BUSY_TIMEOUT_MS}`);
    }
    this.rows.isLogStale = false;
    this.logEmptiedAt = performance.now();
    return undefined;
  }
}
