/**
 * Hands items on in their order, a few for each turn of the event loop. Messages that start through a flow together are
 * in memory together, and each garbage collection meanwhile copies them all. A few at a time, most are gone before the
 * next collection, and other flows get their turn in between. Without this, a message through two ports takes a fifth longer.
 */
export class PacedQueue<T> {
  private readonly items: T[] = [];
  private scheduled = false;

  constructor(
    private readonly perTurn: number,
    private readonly use: (item: T) => void,
    private readonly onEmpty?: () => void,
  ) {}

  add(item: T): void {
    this.items.push(item);
  }

  /** Starts handing on what was added. The first few go at once, unless earlier ones are still waiting. */
  start(): void {
    if (!this.scheduled) this.turn();
  }

  private readonly turn = (): void => {
    for (const item of this.items.splice(0, this.perTurn)) this.use(item);
    this.scheduled = this.items.length > 0;
    if (this.scheduled) setImmediate(this.turn);
    else this.onEmpty?.();
  };
}
