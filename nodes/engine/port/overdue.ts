import type { Account } from "../memory/budget.js";
import type { Run } from "../run/run.js";

/** Attempts that have timed out and may still be answered. Each keeps its message in memory, so it still counts. */
export class OverdueRuns extends Set<Run> {
  constructor(private readonly account: Account) {
    super();
  }

  override add(run: Run): this {
    if (!this.has(run)) this.account.hold(run.job.message.body.length);
    return super.add(run);
  }

  override delete(run: Run): boolean {
    if (!super.delete(run)) return false;
    this.account.release(run.job.message.body.length);
    return true;
  }
}
