/** Hands out amounts of a capacity in the order in which they were asked for. One that exceeds the capacity is granted when nothing else is taken. */
export class Semaphore {
  private taken = 0;
  private readonly waiting: { amount: number; grant(): void }[] = [];

  constructor(readonly capacity: number) {}

  get isContended(): boolean {
    return this.waiting.length > 0;
  }

  /** Takes the amount if that needs no waiting. */
  tryTake(amount: number): boolean {
    if (this.isContended || !this.fits(amount)) return false;
    this.taken += amount;
    return true;
  }

  async take(amount: number): Promise<void> {
    if (!this.tryTake(amount)) await new Promise<void>((grant) => this.waiting.push({ amount, grant }));
  }

  /** Amounts are whole numbers, so that what is given back adds up to what was taken. */
  give(amount: number): void {
    this.taken -= amount;
    for (let next = this.waiting[0]; next && this.fits(next.amount); next = this.waiting[0]) {
      this.waiting.shift();
      this.taken += next.amount;
      next.grant();
    }
  }

  private fits(amount: number): boolean {
    return this.taken === 0 || this.taken + amount <= this.capacity;
  }
}
