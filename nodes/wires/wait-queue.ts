import { LinkedList } from "../model/linked-list.js";

/** Something that waits to go into a node. */
export interface Waiter {
  isReady(): boolean;
  /** Called in its turn, once it is ready or has waited long enough. */
  go(): void;
}

/** A first-in, first-out queue whose head leaves once it is ready. */
export class WaitQueue {
  private readonly waiting = new LinkedList<Waiter>();
  private timer?: NodeJS.Timeout;

  /** When none has been ready for `timeoutMs`, all go anyway. */
  constructor(private readonly timeoutMs?: number) {}

  get isEmpty(): boolean {
    return this.waiting.size === 0;
  }

  add(waiter: Waiter): void {
    this.waiting.add(waiter);
    if (this.timeoutMs !== undefined) this.timer ??= setTimeout(() => this.advance(true), this.timeoutMs);
    this.advance();
  }

  advance(regardless = false): void {
    for (let first = this.waiting.first; first && (regardless || first.member.isReady()); first = this.waiting.first) {
      this.waiting.remove(first);
      this.timer?.refresh();
      first.member.go();
    }
    if (!this.isEmpty) return;
    clearTimeout(this.timer);
    this.timer = undefined;
  }
}
