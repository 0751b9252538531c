import { Rate } from "./rate.js";

/** In attempts a second. */
const FASTEST = 2000;
const SLOWEST = 1;
const INCREASE = 0.5;
const DECREASE = 0.9;
const LONGEST_PAUSE_SECONDS = 60;

/** Finds the rate of attempts that a throttling destination takes, by additive increase and multiplicative decrease. */
export class Throttle extends Rate {
  constructor() {
    super(FASTEST);
  }

  /** The destination has taken all that it got for long enough. */
  get isOver(): boolean {
    return this.perSecond >= FASTEST;
  }

  taken(): void {
    this.perSecond += INCREASE;
  }

  /** `Retry-After` may be about one address only, so it stops the whole port only when next to nothing gets through. */
  refused(now: number, retryAfter = 0): void {
    this.perSecond = Math.max(SLOWEST, this.perSecond * DECREASE);
    if (this.perSecond > SLOWEST) return;
    const pause = Math.min(retryAfter, LONGEST_PAUSE_SECONDS) * SLOWEST;
    this.spend(Math.max(0, this.allowance(now) - 1 + pause));
  }
}
