import { SWEEP_CHUNK, type Hasten, type Unstage } from "../operations.js";
import { CODE, codeFor } from "../state-codes.js";
import type { Lanes } from "./lanes.js";
import { statement, type Connection } from "./open.js";
import { ROW_COLUMNS, type Row, type Rows } from "./rows.js";
import type { Sizes } from "./sizes.js";

/** A row of the `sweeps` table. */
interface Sweep {
  queue: number;
  serial?: number;
  op: (Unstage | Hasten)["op"] | "measure";
  parent: string | null;
  since: number | null;
  /** The sweep is done up to the position `past`, and ends at `up_to`. */
  past: number;
  up_to: number;
}

const NEXT_CHUNK = `position > @past AND position <= @up_to ORDER BY position LIMIT ${SWEEP_CHUNK}`;

/** Operations on many messages, done a chunk to a transaction so that other queues never wait long. */
export class Sweeps {
  private readonly sql;

  constructor(
    db: Connection,
    private readonly rows: Rows,
    private readonly lanes: Lanes,
    private readonly sizes: Sizes,
  ) {
    const inState = (state: number) => `FROM messages INDEXED BY by_state WHERE queue = @queue AND state = ${state}`;
    this.sql = {
      ofQueue: statement<Sweep>(db, "SELECT * FROM sweeps WHERE queue = ? ORDER BY serial"),
      all: statement<Sweep>(db, "SELECT * FROM sweeps ORDER BY queue DESC, serial"),
      add: statement(db, "INSERT INTO sweeps VALUES (@queue, @serial, @op, @parent, @since, @past, @up_to)"),
      note: statement(db, "UPDATE sweeps SET past = @past WHERE queue = @queue AND serial = @serial"),
      remove: statement(db, "DELETE FROM sweeps WHERE queue = @queue AND serial = @serial"),
      staged: statement<Row>(
        db,
        `SELECT ${ROW_COLUMNS} ${inState(CODE.staged)} AND parent = @parent AND ${NEXT_CHUNK}`,
      ),
      retrying: statement<number>(db, `SELECT position ${inState(CODE.retrying)} AND ${NEXT_CHUNK}`).pluck(),
      any: statement<number>(db, `SELECT position FROM messages WHERE ${NEXT_CHUNK}`).pluck(),
      hasten: statement(
        db,
        `UPDATE messages SET due = coalesce(not_before, 1)
         WHERE position IN (SELECT value FROM json_each(?)) AND changed_at >= ? AND due > coalesce(not_before, 1)`,
      ),
    };
  }

  /** Applies an operation to the messages up to a position. What does not fit one chunk is noted for later. */
  begin(operation: Unstage | Hasten, upTo: number): void {
    const { op, queue } = operation;
    const [parent, since] = operation.op === "hasten" ? [null, operation.since] : [operation.parent, null];
    const sweep: Sweep = { op, queue, parent, since, past: 0, up_to: upTo };
    const earlier = this.sql.ofQueue.all(queue);
    // Sweeps of the same messages take turns.
    const ahead = earlier.findLast((each) => each.parent === parent);
    if (!ahead && this.runChunk(sweep)) return;
    // A destination that comes and goes would add them faster than they end.
    if (ahead?.op === "hasten" && ahead.past === 0) {
      sweep.since = Math.min(since ?? 0, ahead.since ?? 0);
      this.sql.remove.run(ahead);
    }
    this.sql.add.run({ ...sweep, serial: (earlier.at(-1)?.serial ?? 0) + 1 });
  }

  /** The sweeps that are unfinished, in the order in which each queue has them done. */
  pending(): Sweep[] {
    return this.sql.all.all();
  }

  /** Does the next chunk of a sweep that is the first of its queue. */
  advance(sweep: Sweep): void {
    (this.runChunk(sweep) ? this.sql.remove : this.sql.note).run(sweep);
  }

  /** Gives whether that was the sweep's last chunk. */
  private runChunk(sweep: Sweep): boolean {
    const reached = this.change(sweep);
    sweep.past = reached ?? sweep.past;
    return reached === undefined;
  }

  /** Gives the position that it reached, unless nothing is left. */
  private change(sweep: Sweep): number | undefined {
    if (sweep.op === "measure") {
      const positions = this.sql.any.all(sweep);
      for (const position of positions) this.sizes.touch(position);
      return positions[SWEEP_CHUNK - 1];
    }
    if (sweep.op === "hasten") {
      const positions = this.sql.retrying.all(sweep);
      this.sql.hasten.run(JSON.stringify(positions), sweep.since);
      return positions[SWEEP_CHUNK - 1];
    }
    const staged = this.sql.staged.all(sweep);
    if (sweep.op === "discard") {
      let bytes = 0;
      const last = staged.findIndex(({ size }) => (bytes += size) >= this.rows.removableBytes);
      this.rows.remove(last < 0 ? staged : staged.slice(0, last + 1));
      return staged[last < 0 ? SWEEP_CHUNK - 1 : last]?.position;
    }
    for (const row of staged) {
      this.rows.setState(row, codeFor("queued", row.lane !== null));
      this.lanes.touch(row.queue, row.lane);
    }
    return staged[SWEEP_CHUNK - 1]?.position;
  }
}
