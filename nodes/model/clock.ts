export type Cancel = () => void;

/** Time in epoch milliseconds. Tests put in a clock that they move by hand. */
export interface Clock {
  now(): number;
  after(milliseconds: number, action: () => void): Cancel;
}

const LONGEST_TIMEOUT = 2 ** 31 - 1;

export const systemClock: Clock = {
  now: Date.now,
  after(milliseconds, action) {
    let timer: NodeJS.Timeout;
    const wait = (left: number): void => {
      // Node fires a longer timeout at once.
      if (left > LONGEST_TIMEOUT) timer = setTimeout(wait, LONGEST_TIMEOUT, left - LONGEST_TIMEOUT);
      else timer = setTimeout(action, Math.max(0, Math.ceil(left)));
    };
    wait(milliseconds);
    return () => clearTimeout(timer);
  },
};

/** A timer that rings once, at the earliest of the times that it was set for. */
export class Alarm {
  private time = Infinity;
  private cancel?: Cancel;

  constructor(
    private readonly clock: Clock,
    private readonly action: () => void,
  ) {}

  at(time: number): void {
    if (time >= this.time) return;
    this.cancel?.();
    this.time = time;
    this.cancel = this.clock.after(time - this.clock.now(), () => {
      this.time = Infinity;
      this.action();
    });
  }

  after(milliseconds: number): void {
    this.at(this.clock.now() + milliseconds);
  }

  clear(): void {
    this.cancel?.();
    this.time = Infinity;
  }

  /** Clears it for good. */
  close(): void {
    this.cancel?.();
    this.time = -Infinity;
  }
}
