import type { Cancel, Clock, SharedClock } from "../model/clock.js";
import type { Reads } from "./driver.js";
import type { Put } from "./operations.js";
import { dateOf, lastOf, resume, step, timeOf, TOLERANCE_MS, type Downtime, type Timeline } from "./timeline.js";

const RECORD = { space: "clock", key: "timeline" };
/** A store that is being written to notes the time this often, so that a start can tell if the clock is behind. */
const SAVE_GAP_MS = 1000;
const REFRESH_TIMEOUT_MS = 2000;

interface SavedClock {
  timeline: Timeline;
  at: number;
}

type ClockSource = Reads & { sharedClock?(): Promise<SharedClock> };

async function savedIn(store: Reads): Promise<SavedClock> {
  const text = await store.record(RECORD.space, RECORD.key, 0);
  if (text !== undefined) return JSON.parse(text) as SavedClock;
  // A store without the record has only times that are dates.
  const queues = [...new Set((await store.counts()).map(({ queue }) => queue))];
  const [newest] = queues.length > 0 ? await store.list({ queues, limit: 1 }) : [];
  return { timeline: [{ from: 0, offset: 0 }], at: Math.max(newest?.createdAt ?? 0, newest?.changedAt ?? 0) };
}

/**
 * The time of one store and its engine. It runs by the process's steady clock, and goes on through a restart by the
 * reference clock: the database's if instances share it, and otherwise this machine's wall clock.
 * Until `set` has read the store, `now` is good for waits in memory only.
 */
export class StoreClock implements Clock {
  isSet = false;

  private timeline: Timeline = [{ from: 0, offset: 0 }];
  private shared?: SharedClock;
  /** How far the store time is ahead of the process's steady clock. */
  private shift = 0;
  /** The time from which a step moves the dates: see `step` in timeline.ts. */
  private since = 0;
  /** How far this machine's wall clock is ahead of the reference clock. */
  private localOffset = 0;
  private savedAt = -Infinity;
  private savedTimeline?: Timeline;

  /** `stepped` is told by how much the dates have moved, and of any downtime that this has brought to light. */
  constructor(
    private readonly base: Clock,
    private readonly stepped: (milliseconds: number, downtime?: Downtime) => void,
  ) {}

  now(): number {
    return this.base.now() + this.shift + (this.shared?.missed ?? 0);
  }

  wall(): number {
    return this.base.wall();
  }

  after(milliseconds: number, action: () => void): Cancel {
    return this.base.after(milliseconds, action);
  }

  watch(action: () => void): Cancel {
    return this.base.watch(action);
  }

  /** The date of a store time, in epoch milliseconds. */
  dateOf(time: number): number {
    this.check();
    return dateOf(this.timeline, time) + this.localOffset;
  }

  /** The first store time whose date is `date` or later. */
  timeOf(date: number): number {
    this.check();
    return timeOf(this.timeline, date - this.localOffset);
  }

  /** The dates count too, since a start with the clock ahead passes for a long stop until the clock is corrected. */
  ageOf(time: number): number {
    const now = this.now();
    return Math.max(0, Math.min(now - time, this.dateOf(now) - this.dateOf(time)));
  }

  /** @throws if the store is unavailable */
  async set(store: ClockSource): Promise<void> {
    const shared = "sharedClock" in store ? await store.sharedClock?.() : undefined;
    const saved = await savedIn(store);
    this.shared = shared;
    const { now, timeline } = resume(saved.timeline, this.reference(), saved.at, SAVE_GAP_MS);
    this.shift += now - this.now();
    this.since = now;
    this.timeline = timeline;
    this.savedTimeline = saved.timeline;
    this.savedAt = saved.at;
    this.followWallClock();
    this.isSet = true;
  }

  /** Reads a shared clock afresh. Gives false if its database does not answer soon. */
  async refresh(store: ClockSource): Promise<boolean> {
    if (!this.shared) return true;
    let cancel: Cancel | undefined;
    return new Promise<boolean>((resolve) => {
      cancel = this.after(REFRESH_TIMEOUT_MS, () => resolve(false));
      store.sharedClock?.().then(
        () => resolve(true),
        () => resolve(false),
      );
    }).finally(() => cancel?.());
  }

  /** Notices if the reference clock has stepped, as when it is set by hand or by NTP, and adjusts the dates. */
  check(): void {
    if (!this.isSet) return;
    const now = this.now();
    const offset = this.reference() - now;
    const before = lastOf(this.timeline).offset;
    const movedLocally = this.followWallClock();
    if (Math.abs(offset - before) > TOLERANCE_MS) {
      const { timeline, since, downtime } = step(this.timeline, now, offset, this.since);
      this.timeline = timeline;
      this.since = since;
      this.stepped(offset - before + movedLocally, downtime);
    } else if (movedLocally !== 0) this.stepped(movedLocally);
  }

  /** Gives the write that saves the clock, if one is due: after a step, or once a second while the store `isWriting`. */
  save(isWriting: boolean): Put | undefined {
    if (!this.isSet) return undefined;
    const at = this.now();
    if (this.timeline === this.savedTimeline && !(isWriting && at - this.savedAt >= SAVE_GAP_MS)) return undefined;
    this.savedTimeline = this.timeline;
    this.savedAt = at;
    return { op: "put", ...RECORD, value: JSON.stringify({ timeline: this.timeline, at } satisfies SavedClock) };
  }

  saveFailed(): void {
    this.savedTimeline = undefined;
  }

  private reference(): number {
    return this.shared ? this.base.now() + this.shared.lead : this.base.wall();
  }

  /** Gives by how much the wall clock has moved against the reference clock. */
  private followWallClock(): number {
    const moved = this.shared ? this.base.wall() - this.reference() - this.localOffset : 0;
    if (Math.abs(moved) <= TOLERANCE_MS) return 0;
    this.localOffset += moved;
    return moved;
  }
}
