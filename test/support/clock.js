/** A clock that moves only when it is told to. */
class ManualClock {
  time = Date.UTC(2030, 0, 1);
  timers = new Set();

  /** How far the wall clock has been set from `time`. */
  offset = 0;
  watchers = new Set();

  now = () => this.time;
  wall = () => this.time + this.offset;

  watch(action) {
    this.watchers.add(action);
    return () => this.watchers.delete(action);
  }

  /** Sets the wall clock forward or back. No time passes. */
  step(milliseconds) {
    this.offset += milliseconds;
    for (const action of this.watchers) action();
  }

  after(milliseconds, action) {
    const timer = { at: this.time + Math.max(0, milliseconds), action };
    this.timers.add(timer);
    return () => this.timers.delete(timer);
  }

  /** Rings each timer on the way at its own time. `between` is awaited after each. */
  async advance(milliseconds, between = async () => {}) {
    const end = this.time + milliseconds;
    for (;;) {
      const [next] = [...this.timers].filter(({ at }) => at <= end).sort((a, b) => a.at - b.at);
      if (!next) break;
      this.timers.delete(next);
      this.time = Math.max(this.time, next.at);
      next.action();
      await between();
    }
    this.time = end;
  }
}

module.exports = { ManualClock };
