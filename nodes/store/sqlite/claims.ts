import type { Claimed, Demand, Supply } from "../driver.js";
import { CODE } from "../state-codes.js";
import { statement, type Connection } from "./open.js";
import { BODY_OF_M, type Row, type Rows } from "./rows.js";

type Candidate = [
  position: number,
  state: number,
  reason: string | null,
  size: number,
  lane: string | null,
  lock: string | null,
  claim: number,
  bodyAt: number | null,
  id: string,
  trace: string | null,
  attempts: number,
  crashes: number,
  createdAt: number,
  changedAt: number,
  metaLength: number,
  bodyLength: number,
];

/** A value costs more to hand from SQLite to JavaScript than to read, so all rows come as one JSON text. */
const candidates = (from: string): string => `SELECT '[' || coalesce(group_concat(candidate), '') || ']' FROM (
  SELECT json_array(position, state, reason, size, lane, lock, claim, body_at, id, trace, attempts, crashes, created_at,
    changed_at, length(meta), (SELECT length(body) ${BODY_OF_M})) AS candidate
  FROM messages m ${from} LIMIT @limit)`;

const UNLOCKED = `(lock IS NULL OR NOT EXISTS (SELECT 1 FROM messages other INDEXED BY by_lock
  WHERE other.lock = m.lock AND other.state BETWEEN 2 AND 4 AND other.state = ${CODE.active}))`;

/** Without its bytes. */
function claimedOf(candidate: Candidate): Claimed {
  const [, , , , lane, , claim, , id, trace, attempts, crashes, createdAt, changedAt] = candidate;
  const claimed = {
    id,
    trace: trace ?? id,
    lane: lane ?? undefined,
    claim: claim + 1,
    attempts,
    crashes,
    createdAt,
    changedAt,
  };
  return claimed as Claimed;
}

/** What is left of a demand while a batch fills it. */
export class Order {
  readonly messages: Claimed[] = [];
  nextSize?: number;
  private bytes = 0;

  constructor(readonly demand: Demand) {}

  get wanted(): number {
    return this.nextSize !== undefined || this.bytes >= this.demand.bytes
      ? 0
      : this.demand.limit - this.messages.length;
  }

  get full(): boolean {
    return this.wanted <= 0;
  }

  /** Whether it takes a body of this size next. Once one has not fitted, no later one may overtake it. */
  takes(bytes: number): boolean {
    if (!this.full && this.bytes + bytes > (this.demand.room ?? Infinity)) this.nextSize = bytes;
    return !this.full;
  }

  add(message: Claimed, bytes: number): void {
    this.messages.push(message);
    this.bytes += bytes;
  }
}

export class Claims {
  private readonly sql;

  constructor(
    db: Connection,
    private readonly rows: Rows,
  ) {
    const json = (from: string) => statement<string>(db, candidates(from)).pluck();
    this.sql = {
      queued: json(
        `INDEXED BY by_state WHERE queue = @queue AND state = ${CODE.queued} AND ${UNLOCKED} ORDER BY position`,
      ),
      newest: json(
        `INDEXED BY by_state WHERE queue = @queue AND state = ${CODE.queued} AND ${UNLOCKED} ORDER BY position DESC`,
      ),
      due: json(`INDEXED BY by_due WHERE queue = @queue AND state = ${CODE.retrying} AND due <= @now AND ${UNLOCKED}
        ORDER BY due, position`),
      followers: json(`INDEXED BY lane_order WHERE queue = @queue AND lane = @lane AND lane IS NOT NULL
        AND state BETWEEN 1 AND 5 AND state <> ${CODE.active} ORDER BY priority DESC, position`),
      // Were a lost body to make its row null, those after it would get each other's bytes.
      bytes: statement<Buffer>(
        db,
        `SELECT CAST(group_concat(meta || coalesce((SELECT body ${BODY_OF_M}), ''), '') AS BLOB)
         FROM json_each(?) CROSS JOIN messages m ON m.position = value`,
      ).pluck(),
      firstDue: statement<number | null>(
        db,
        `SELECT min(due) FROM messages INDEXED BY by_due WHERE queue = ? AND state = ${CODE.retrying} AND due > ?`,
      ).pluck(),
      anyQueued: statement(db, `SELECT 1 FROM messages INDEXED BY by_state WHERE queue = ? AND state = ${CODE.queued}`),
      waitingFor: statement<number>(
        db,
        "SELECT DISTINCT queue FROM messages INDEXED BY by_lock WHERE lock = ? AND state BETWEEN 2 AND 4",
      ).pluck(),
      claim: statement(
        db,
        `UPDATE OR IGNORE messages SET state = ${CODE.active}, claim = claim + 1
         WHERE position IN (SELECT value FROM json_each(?))`,
      ),
    };
  }

  /** Whether a new message would be the next to be claimed. */
  isClear(queue: number, now: number): boolean {
    return this.sql.anyQueued.get(queue) === undefined && (this.sql.firstDue.get(queue, -1) ?? Infinity) > now;
  }

  queuesWaitingFor(lock: string): number[] {
    return this.sql.waitingFor.all(lock);
  }

  fill(order: Order, now: number): Supply {
    const { queue, freshFirst, newestFirst, bytes } = order.demand;
    // There is no space for it, and it is asked for again when there may be.
    if (bytes <= 0) return { queue, messages: [], drained: true };
    const fresh = newestFirst ? this.sql.newest : this.sql.queued;
    for (const source of freshFirst ? [fresh, this.sql.due] : [this.sql.due, fresh]) {
      // A second look passes over the locks that the first has taken.
      for (let mayBeMore = true; mayBeMore && !order.full;) {
        const limit = order.wanted;
        const found = JSON.parse(source.get({ queue, now, limit }) as string) as Candidate[];
        this.claim(order, found);
        mayBeMore = found.length === limit;
      }
    }
    const nextDue = this.sql.firstDue.get(queue, now) ?? undefined;
    return { queue, messages: order.messages, drained: !order.full, nextDue, nextSize: order.nextSize };
  }

  followers(demand: Demand, lane: string, skip = 0): Claimed[] {
    const found = JSON.parse(
      this.sql.followers.get({ queue: demand.queue, lane, limit: skip + demand.limit }) as string,
    ) as Candidate[];
    const firstNotWaiting = found.findIndex(([, state]) => state !== CODE.held);
    const order = new Order(demand);
    this.load(order, found.slice(skip, firstNotWaiting < 0 ? undefined : firstNotWaiting));
    return order.messages;
  }

  private claim(order: Order, found: Candidate[]): void {
    const locks = new Set<string>();
    const firstOfEachLock = found.filter(([, , , , , lock]) => lock === null || (!locks.has(lock) && locks.add(lock)));
    const taken = this.load(order, firstOfEachLock);
    if (taken.length === 0) return;
    this.sql.claim.run(positionsOf(taken));
    for (const [position, state, reason, size, lane, lock, claim, bodyAt, id] of taken) {
      const row: Row = {
        position,
        queue: order.demand.queue,
        state,
        reason,
        size,
        lane,
        lock,
        claim: claim + 1,
        bodyAt,
      };
      this.rows.active.set(id, row);
      this.rows.tally.move(row, CODE.active);
    }
  }

  /** Adds to the order, with their bytes, as many as it has room for, and gives those. */
  private load(order: Order, found: Candidate[]): Candidate[] {
    const before = order.messages.length;
    for (const candidate of found) if (order.takes(candidate[15])) order.add(claimedOf(candidate), candidate[15]);
    const taken = found.slice(0, order.messages.length - before);
    if (taken.length === 0) return taken;
    const bytes = this.sql.bytes.get(positionsOf(taken)) ?? Buffer.alloc(0);
    let at = 0;
    taken.forEach((candidate, index) => {
      const message = order.messages[before + index] as Claimed;
      message.meta = bytes.subarray(at, (at += candidate[14]));
      message.body = bytes.subarray(at, (at += candidate[15]));
    });
    return taken;
  }
}

const positionsOf = (taken: Candidate[]): string => JSON.stringify(taken.map(([position]) => position));
