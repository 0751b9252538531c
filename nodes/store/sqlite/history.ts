import { historyEntryOf, likenessOf, type HistoryRow } from "../history.js";
import { HISTORY_LIMIT, type HistoryEntry } from "../operations.js";
import { statement, type Connection } from "./open.js";

/** The lines of each message's history. Equal failures share a line: see ../history.ts. */
export class History {
  private readonly sql;

  constructor(db: Connection) {
    this.sql = {
      read: statement<HistoryRow>(
        db,
        `SELECT entry, count, first_at FROM history
         WHERE position = (SELECT position FROM messages WHERE id = ?) ORDER BY line`,
      ),
      lastLine: statement<number | null>(db, "SELECT max(line) FROM history WHERE position = ?").pluck(),
      takeEqual: statement<Omit<HistoryRow, "entry">>(
        db,
        `DELETE FROM history WHERE position = @position AND likeness = @likeness
           AND line > coalesce((SELECT max(line) FROM history WHERE position = @position AND likeness IS NULL), 0)
         RETURNING count, first_at`,
      ),
      add: statement(db, "INSERT INTO history VALUES (?, ?, ?, ?, ?, ?)"),
      trim: statement(
        db,
        `DELETE FROM history WHERE position = @position AND line <= (
           SELECT line FROM history WHERE position = @position ORDER BY line DESC LIMIT 1 OFFSET ${HISTORY_LIMIT})`,
      ),
    };
  }

  read(id: string): HistoryEntry[] {
    return this.sql.read.all(id).map(historyEntryOf);
  }

  add(position: number, entry: HistoryEntry): void {
    const line = (this.sql.lastLine.get(position) ?? 0) + 1;
    const likeness = likenessOf(entry);
    const equal = line > 1 && likeness !== null ? this.sql.takeEqual.get({ position, likeness }) : undefined;
    const count = (equal?.count ?? 0) + 1;
    this.sql.add.run(position, line, JSON.stringify(entry), likeness, count, equal?.first_at ?? entry.at);
    if (line > HISTORY_LIMIT) this.sql.trim.run({ position });
  }
}
