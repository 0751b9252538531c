// The budget of memory for message bodies, of all ports and brokers in the process. Half is split evenly into shares, so
// that each port can always work on small messages. The other half is a pool, from which ports borrow in turn.
import { BUDGET_BYTES } from "../../model/heap.js";
import { MIB } from "../../model/message.js";

const POOL = Math.floor(BUDGET_BYTES / 2);
/** A port exceeds this by one message at most, so one whose destination hangs leaves room for others. */
export const MOST_FOR_PORT = Math.min(32 * MIB, Math.floor(POOL / 2));

const accounts = new Set<Account>();
/** The accounts whose next message waits for the pool, in the order in which they asked. */
const waiting = new Set<Account>();
/** The bytes that each open account may use without borrowing. */
let share = MOST_FOR_PORT;
/** The bytes of the pool that accounts have borrowed. */
let lent = 0;

/** What may be borrowed without waiting. Many ports claim in one transaction, so each leaves half to the next. */
const spare = (): number => (waiting.size > 0 ? 0 : Math.max(0, Math.floor((POOL - lent) / 2)));

/** The port that has an account. */
export interface Holder {
  /** There is room for the message that did not fit. */
  wake(): void;
  /** Someone waits for memory, so work that is only being gathered should go now. */
  flushBatches(): void;
}

/** One port's part of the budget. */
export class Account {
  /** The bytes of the messages that the port has in memory. */
  private held = 0;
  /** The bytes set aside for a claim that is on its way, or about to be made. */
  private reserved = 0;
  /** The bytes set aside for reads that are on their way. */
  private reading = 0;
  /** The size of the next message, while there is no room for it. */
  private needed = 0;
  /** How much of what it holds and has reserved comes from the pool. */
  private borrowed = 0;

  constructor(private readonly holder: Holder) {}

  /** Has every port with work in hand send what it has gathered, if that keeps anyone waiting. */
  static flushAll(): void {
    for (const { held, holder } of accounts) if (held > 0) holder.flushBatches();
  }

  get isWaiting(): boolean {
    return this.needed > 0;
  }

  get keepsOthersWaiting(): boolean {
    return this.borrowed > 0 && waiting.size > 0;
  }

  /** What is left of its own share. */
  get ownRoom(): number {
    return Math.max(0, share - this.held);
  }

  open(): void {
    if (accounts.has(this)) return;
    accounts.add(this);
    Account.divideShares();
  }

  /** Gives up its share. What it still holds counts until it is released. */
  close(): void {
    this.endClaim();
    if (accounts.delete(this)) Account.divideShares();
  }

  /** Sets room aside for a claim until `endClaim`, and gives how much. */
  beginClaim(): number {
    const room = Math.min(
      Math.max(0, this.ownRoom - this.reserved) + spare(),
      MOST_FOR_PORT - this.held - this.reserved,
    );
    this.reserved += Math.max(0, room);
    this.balance();
    return this.reserved;
  }

  /** Sets room aside for one of `readers` reads at once, until `endRead`, and gives how much. */
  beginRead(readers: number): number {
    const room = Math.floor((this.ownRoom + spare()) / readers);
    this.reading += room;
    this.balance();
    return room;
  }

  endRead(room: number): void {
    this.reading -= room;
    this.release(0);
  }

  /** If the claim had no room for a message, `nextSize` is its size, and the port is woken when there is that much. */
  endClaim(nextSize = 0): void {
    this.reserved = 0;
    this.needed = nextSize;
    waiting.delete(this);
    this.release(0);
    if (this.isWaiting) Account.flushAll();
  }

  hold(bytes: number): void {
    this.held += bytes;
    this.balance();
  }

  release(bytes: number): void {
    this.hold(-bytes);
    if (this.needed > 0) this.ask();
    if (waiting.size > 0) Account.lend();
  }

  private balance(): void {
    const borrowed = Math.max(0, this.held + this.reserved + this.reading - share);
    lent += borrowed - this.borrowed;
    this.borrowed = borrowed;
  }

  /** Asks for the room that is needed. A port that is at its limit waits for its own work to end, and holds up no other. */
  private ask(): void {
    const total = this.held + this.needed;
    if (total <= share) this.grant();
    else if (total <= MOST_FOR_PORT || this.held <= share) waiting.add(this);
  }

  private grant(): void {
    waiting.delete(this);
    this.reserved = this.needed;
    this.needed = 0;
    this.balance();
    this.holder.wake();
  }

  /** No account is served before an earlier one, so in the end the whole pool is free for a message that is larger than it. */
  private static lend(): void {
    for (const next of waiting) {
      const more = next.held + next.reading + next.needed - share - next.borrowed;
      if (lent > 0 && lent + more > POOL) return;
      next.grant();
    }
  }

  private static divideShares(): void {
    share = Math.min(MOST_FOR_PORT, Math.floor(POOL / accounts.size));
    for (const account of accounts) account.release(0);
  }
}
