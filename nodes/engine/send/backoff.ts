import type { RetryRule } from "../../settings/broker.js";

/** A destination counts as dead once this many messages have failed there with none getting through. */
const TOLERATED_FAILURES = 256;
/** A dead destination gets rounds of this many messages, or of one batch. */
const ROUND_SIZE = 8;
const GAP_PER_MESSAGE_MS = 250;
const SHORTEST_GAP_MS = 100;
const LONGEST_GAP_MS = 30_000;

/** Keeps a send port from trying its whole backlog, again and again, at a destination that takes nothing. */
export class Backoff {
  readonly roundSize: number;

  private readonly gap: number;
  private failuresInARow = 0;
  private failingSince = 0;
  private lastFailure = 0;
  /** How many more may fail before the port pauses. */
  private credit = TOLERATED_FAILURES;
  private pauses = 0;
  private pausedUntil = 0;

  constructor(batchSize: number, { interval }: RetryRule) {
    this.roundSize = Math.max(batchSize, ROUND_SIZE);
    const gap = Math.min(this.roundSize * GAP_PER_MESSAGE_MS, LONGEST_GAP_MS, interval * 1000);
    this.gap = Math.ceil(Math.max(gap, SHORTEST_GAP_MS));
  }

  /** Whether the destination counts as dead. */
  get isActive(): boolean {
    return this.failuresInARow >= TOLERATED_FAILURES;
  }

  /** The trouble may lie with the oldest messages, so every other round tries the newest. */
  get triesNewest(): boolean {
    return this.credit === 0 && this.pauses % 2 === 1;
  }

  /** When the next round may start. */
  get nextRound(): number {
    return this.credit === 0 ? this.pausedUntil : 0;
  }

  /** For how many seconds it has held back an attempt that was `due`, and that has begun at `began`. */
  heldFor(due: number, began: number): number {
    return this.isActive && !this.wasSilent(began) ? (began - Math.max(due, this.failingSince)) / 1000 : 0;
  }

  /**
   * An attempt with this many messages has failed. A last attempt is not repeated, and whoever takes over waits for
   * it, so it earns the port room to go on: for one more of its kind, and for one that takes its turn in between.
   */
  failed(messages: number, wasLast: boolean, began: number, now: number): void {
    if (this.failuresInARow === 0 || this.wasSilent(began)) this.failingSince = began;
    this.failuresInARow += messages;
    this.lastFailure = now;
    if (wasLast) this.credit = Math.max(this.credit, Math.min(this.credit + 2 * messages, 4 * this.roundSize));
    else this.credit = Math.max(0, this.credit - messages);
    if (this.credit > 0) return;
    if (now >= this.pausedUntil) this.pauses++;
    this.pausedUntil = now + this.gap;
  }

  /** The destination has taken a message, or is known to be back. */
  reset(): void {
    this.failuresInARow = 0;
    this.credit = TOLERATED_FAILURES;
  }

  /** After a silence, the backlog has been waiting for something else, such as a pause or a service window. */
  private wasSilent(until: number): boolean {
    return until - this.lastFailure > this.gap + LONGEST_GAP_MS;
  }
}
