import { ROW_BYTES } from "../size.js";
import type { Counted } from "../counts.js";
import { statement, type Connection } from "./open.js";
import { BODY_OF_M, type Rows } from "./rows.js";

type Measured = Counted & { position: number; id: string; measured: number };

/** Keeps each message's size, and so the counts, true to what is stored for it. See `sizeOf`. */
export class Sizes {
  private touched: number[] = [];
  private readonly sql;

  constructor(
    db: Connection,
    private readonly rows: Rows,
  ) {
    this.sql = {
      measure: statement<Measured>(
        db,
        `SELECT position, m.id, queue, state, reason, size, ${ROW_BYTES} + 2 * length(meta)
           + coalesce((SELECT length(body) ${BODY_OF_M}), 0) + coalesce(octet_length(failure), 0)
           + (SELECT coalesce(sum(octet_length(entry)), 0) FROM history WHERE position = m.position)
           + coalesce((SELECT size FROM messages WHERE id = m.failure ->> 'reportId'), 0) AS measured
         FROM json_each(?) CROSS JOIN messages m ON m.position = value`,
      ),
      resize: statement(db, "UPDATE OR IGNORE messages SET size = ? WHERE position = ?"),
    };
  }

  /** Notes a message whose size may have changed, for `update`. */
  touch(position: number): void {
    this.touched.push(position);
  }

  /** Measures the messages that were touched. Call it once all that was put off has been written. */
  update(): void {
    if (this.touched.length === 0) return;
    const positions = JSON.stringify([...new Set(this.touched)]);
    this.touched = [];
    for (const row of this.sql.measure.all(positions)) {
      if (row.measured === row.size) continue;
      this.sql.resize.run(row.measured, row.position);
      this.rows.active.delete(row.id);
      this.rows.countChanges.add(row, -1);
      row.size = row.measured;
      this.rows.countChanges.add(row, 1);
    }
  }
}
