import { LinkedList } from "../model/linked-list.js";

/** Something that waits to go into a node. */
export interface Waiter {
  isReady(): boolean;
  /** Called in its turn, once it is ready or has waited long enough. */
  go(): void;
}

/** Lets those that wait go in order. */
export class Gate {
  private readonly waiting = new LinkedList<Waiter>();
  private timer?: NodeJS.Timeout;

  /** When none has been ready for `patience` milliseconds, all go anyway. */
  constructor(private readonly patience?: number) {}

  get isEmpty(): boolean {
    return this.waiting.size === 0;
  }

  add(waiter: Waiter): void {
    this.waiting.add(waiter);
    if (this.patience !== undefined) this.timer ??= setTimeout(() => this.advance(true), this.patience);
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
