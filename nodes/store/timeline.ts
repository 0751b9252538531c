// A store's times are steady: they never go back, and no step of the wall clock moves them. They begin as epoch
// milliseconds, and part from those at the first step. A timeline says which date each of them stands for.

/** From the store time `from` until the next period, a date is the store time plus `offset`. */
export interface Period {
  from: number;
  offset: number;
  /** It began with a start at which the clock was behind, so the time for which the broker was down is unknown. */
  startedBehind?: boolean;
}

/** In order of time. The first period is from 0. */
export type Timeline = [Period, ...Period[]];

/** Two clocks that differ by no more than this agree. */
export const TOLERANCE_MS = 1000;
/** A smaller step corrects drift, and says nothing about the dates before it. */
const LARGE_STEP_MS = 60_000;
const HOUR = 3_600_000;
const DAY = 24 * HOUR;
/** A clock that was set back, and has been left so for this long, was set right. */
const LONGEST_MISTAKE_MS = 7 * DAY;
const MOST_PERIODS = 32;

export const lastOf = (timeline: Timeline): Period => timeline.at(-1) as Period;

/** No date is later than that of a later time, so that an age is never negative. */
export function dateOf(timeline: Timeline, time: number): number {
  let date = Infinity;
  for (const { from, offset } of timeline.toReversed()) {
    date = Math.min(date, Math.max(time, from) + offset);
    if (from <= time) break;
  }
  return date;
}

/** The first store time whose date is `date` or later. */
export function timeOf(timeline: Timeline, date: number): number {
  const candidates = timeline.map(({ from, offset }) => Math.max(from, date - offset));
  return Math.min(...candidates.filter((time) => dateOf(timeline, time) >= date));
}

/** Whether `offset` takes back the step with which the last period began. */
function undoesLastStep(timeline: Timeline, now: number, offset: number): boolean {
  const [last, before] = [lastOf(timeline), timeline.at(-2)];
  if (!before) return false;
  const step = last.offset - before.offset;
  if (Math.abs(step) < LARGE_STEP_MS && !last.startedBehind) return false;
  if (Math.abs(offset - before.offset) <= Math.abs(step) / 10) return true;
  // The correction of a clock that was behind also makes up for the time for which the machine was off.
  return step < 0 && offset > before.offset && now - last.from < LONGEST_MISTAKE_MS;
}

/** Replaces all from the start of `period` on. A timeline that grows too long forgets its smallest step. */
function withPeriod(timeline: Timeline, period: Period): Timeline {
  const kept = timeline.filter(({ from }, index) => index === 0 || from < period.from) as Timeline;
  if (Math.abs(period.offset - lastOf(kept).offset) <= TOLERANCE_MS) return kept;
  if (kept.length >= MOST_PERIODS) {
    const steps = kept.map(({ offset }, index) => Math.abs(offset - (kept[index - 1]?.offset ?? Infinity)));
    kept.splice(steps.indexOf(Math.min(...steps)), 1);
  }
  return [...kept, period];
}

const withoutLast = (timeline: Timeline): Timeline => timeline.slice(0, -1) as Timeline;

/**
 * The store time at which to go on after a stop. The wall clock says how long the stop was, unless it is behind
 * `latest`, a time that the store has already seen. The stop then counts as `leastStop`.
 */
export function resume(
  timeline: Timeline,
  wall: number,
  latest: number,
  leastStop: number,
): { now: number; timeline: Timeline } {
  const [last, before] = [lastOf(timeline), timeline.at(-2)];
  // A clock that was far behind at the stop, and is right now, must not pass for a stop of years.
  if (before && before.offset > last.offset + DAY && wall - before.offset >= latest) {
    return { now: wall - before.offset, timeline: withoutLast(timeline) };
  }
  if (wall - last.offset >= latest - TOLERANCE_MS) return { now: Math.max(wall - last.offset, latest), timeline };
  const now = latest + leastStop;
  const period = { from: now, offset: wall - now, startedBehind: true };
  const wasAhead = before !== undefined && last.offset > before.offset && undoesLastStep(timeline, now, period.offset);
  return { now, timeline: withPeriod(wasAhead ? withoutLast(timeline) : timeline, period) };
}

/** A stop that was longer than the store time has counted. */
export interface Downtime {
  /** The store time of the start that ended it. */
  before: number;
  uncounted: number;
}

export interface Step {
  timeline: Timeline;
  /** The `since` for the next step. */
  since: number;
  downtime?: Downtime;
}

/**
 * The wall clock has stepped to `offset` ahead of the store time. `since` is when the broker started, or when the period
 * of the last large step began. The dates from then on are taken to have been wrong, and move with the step. The
 * exception is a step forward after a long time, which is how a machine that has slept wakes up: its dates were right.
 */
export function step(timeline: Timeline, now: number, offset: number, since: number): Step {
  const last = lastOf(timeline);
  const size = offset - last.offset;
  if (undoesLastStep(timeline, now, offset)) {
    const earlier = withoutLast(timeline);
    const uncounted = offset - lastOf(earlier).offset;
    const from = size > 0 ? last.from : Math.max(since, last.from);
    const downtime = last.startedBehind && size > 0 && uncounted > 0 ? { before: last.from, uncounted } : undefined;
    return { timeline: withPeriod(earlier, { from, offset }), since: from, downtime };
  }
  if (Math.abs(size) < LARGE_STEP_MS) return { timeline: withPeriod(timeline, { from: now, offset }), since };
  const from = size < 0 || now - since < HOUR ? since : now;
  return { timeline: withPeriod(timeline, { from, offset }), since: from };
}
