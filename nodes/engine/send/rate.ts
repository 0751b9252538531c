/** A token bucket. It holds a twentieth of a second's worth, so that the time a claim takes does not lower the rate. */
export class Rate {
  private tokens = 1;
  private filledAt?: number;

  constructor(protected perSecond: number) {}

  /** How many may go now. */
  allowance(now: number): number {
    const elapsed = Math.max(0, now - (this.filledAt ?? now));
    this.tokens = Math.min(1 + this.perSecond / 20, this.tokens + (elapsed * this.perSecond) / 1000);
    this.filledAt = now;
    return Math.floor(this.tokens + 1e-9);
  }

  /** When the next one may go. */
  nextAt(now: number): number {
    return now + Math.ceil(((1 - this.tokens) * 1000) / this.perSecond);
  }

  /** A batch may overdraw; later messages then wait for it. */
  spend(count: number): void {
    this.tokens -= count;
  }
}
