import type { Session } from "./link.js";

/** A smaller difference between two clocks is left alone. */
const TOLERANCE_MS = 250;

/** Times are stored by the database's clock, so that a wait is as long on every instance, whatever its own clock says. */
export class Skew {
  private offset = 0;

  constructor(private readonly wallClock: () => number) {}

  async measure(session: Session): Promise<void> {
    const sql = "SELECT extract(epoch FROM clock_timestamp())::float8 * 1000 AS theirs";
    const before = this.wallClock();
    const [{ theirs }] = (await session.query(sql)) as [{ theirs: number }];
    const after = this.wallClock();
    const expected = theirs - this.offset;
    const isOff = expected < before - TOLERANCE_MS || expected > after + TOLERANCE_MS;
    if (isOff) this.offset = Math.round(theirs - (before + after) / 2);
  }

  /** 0 and 1 stand for "long ago" on every clock. JSON has no infinity. */
  toStore(time: number): number {
    return time <= 1 ? Math.max(time, 0) : Math.min(time + this.offset, Number.MAX_SAFE_INTEGER);
  }

  fromStore(time: number): number {
    return time <= 1 ? time : time - this.offset;
  }
}
