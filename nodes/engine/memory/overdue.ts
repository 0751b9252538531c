import type { Job } from "../port/job.js";
import type { Account } from "./budget.js";

export interface OverdueAttempt {
  readonly job: Job;
  abandon(): void;
}

/** Attempts that have timed out and may still be answered. Each keeps its message in memory, so it still counts. */
export class OverdueAttempts extends Set<OverdueAttempt> {
  constructor(private readonly account: Account) {
    super();
  }

  override add(attempt: OverdueAttempt): this {
    if (!this.has(attempt)) this.account.hold(attempt.job.message.body.length);
    return super.add(attempt);
  }

  override delete(attempt: OverdueAttempt): boolean {
    if (!super.delete(attempt)) return false;
    this.account.release(attempt.job.message.body.length);
    return true;
  }
}
