import { systemClock, type SharedClock } from "../../model/clock.js";
import type { Session } from "./session.js";

/** A smaller difference between two clocks is left alone. */
const TOLERANCE_MS = 250;
/** A smaller change is taken for the drift of this machine's clock. No lease could show it to be anything else. */
const LEAST_STEP_MS = 15_000;

/**
 * The leases that have been renewed without a gap since a time. A step of the database's clock makes a gap in every lease,
 * so if there is one of these, it is this machine that has paused.
 */
const STEADY_LEASES = `SELECT FROM leases
  WHERE extract(epoch FROM steady_since) * 1000 <= $1 AND renewed_at BETWEEN now() - interval '7 seconds' AND now()`;

/** Measures the database's clock, so that all instances agree on the time, whatever their own clocks say. */
export class Skew implements SharedClock {
  lead = 0;
  missed = 0;
  /** What the database's clock said when it was last read. */
  private last?: number;

  async measure(session: Session): Promise<void> {
    const sql = "SELECT extract(epoch FROM clock_timestamp())::float8 * 1000 AS theirs";
    const before = systemClock.now();
    const [{ theirs }] = (await session.query(sql)) as [{ theirs: number }];
    const after = systemClock.now();
    const expected = theirs - this.lead;
    if (expected < before - TOLERANCE_MS || expected > after + TOLERANCE_MS) {
      const lead = Math.round(theirs - (before + after) / 2);
      if (await this.isOursOff(session, lead - this.lead)) this.missed += lead - this.lead;
      this.lead = lead;
    }
    this.last = theirs;
  }

  private async isOursOff(session: Session, change: number): Promise<boolean> {
    if (this.last === undefined) return false;
    if (Math.abs(change) < LEAST_STEP_MS) return true;
    return change > 0 && (await session.query(STEADY_LEASES, [this.last])).length > 0;
  }
}
