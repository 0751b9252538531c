// Receiving a value from another thread blocks for as long as it takes to rebuild, so a large one is sent in
// fragments, between which the event loop can turn.
import { setOwn } from "../set-own.js";

/** Sets `key` of the container last placed at `depth` to `value`, or adds `value` to the text that is there. */
export type Step = [depth: number, key: string | number, value: unknown, continues?: boolean];

/** The weight of a value is roughly the number of values in it. This many are rebuilt in some ten milliseconds. */
const FRAGMENT_WEIGHT = 20_000;
/** Longer text is cut up, since sending it whole would make one more copy just when the worker's memory is at its peak. */
const LONGEST_TEXT = 2 ** 20;
const FEW_FRAGMENTS = 4;
/** Text with one of these takes two bytes a character. */
const WIDE = /[\u0100-\uFFFF]/;

const isContainer = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !ArrayBuffer.isView(value);

/** Counting stops at `limit`, since the caller only asks whether the value fits into one fragment. */
function weigh(value: unknown, limit: number): number {
  if (typeof value === "string") return 1 + (value.length >> 8);
  if (!isContainer(value)) return 1;
  let weight = 1;
  for (const child of Array.isArray(value) ? value : []) {
    weight += weigh(child, limit - weight);
    if (weight > limit) break;
  }
  // Long names add weight, since each object that is sent carries its own copy of them.
  for (const name of Array.isArray(value) ? [] : Object.keys(value)) {
    weight += (name.length >> 8) + weigh(value[name], limit - weight);
    if (weight > limit) break;
  }
  return weight;
}

function* stepsOf(depth: number, key: string | number, value: unknown): Generator<[Step, number]> {
  if (typeof value === "string" && value.length > LONGEST_TEXT) {
    for (let at = 0; at < value.length; at += LONGEST_TEXT) {
      yield [[depth, key, value.slice(at, at + LONGEST_TEXT), at > 0], FRAGMENT_WEIGHT];
    }
    return;
  }
  const weight = weigh(value, FRAGMENT_WEIGHT);
  if (weight <= FRAGMENT_WEIGHT || !isContainer(value)) return yield [[depth, key, value], weight];
  yield [[depth, key, Array.isArray(value) ? [] : {}], 1];
  for (const name of Array.isArray(value) ? value.keys() : Object.keys(value)) {
    yield* stepsOf(depth + 1, name, value[name]);
  }
}

export interface Fragment {
  steps: Step[];
  last: boolean;
}

export function* fragmentsOf(value: unknown): Generator<Fragment> {
  let steps: Step[] = [];
  let total = 0;
  for (const [step, weight] of stepsOf(0, "value", value)) {
    if (total > FRAGMENT_WEIGHT) {
      yield { steps, last: false };
      steps = [];
      total = 0;
    }
    steps.push(step);
    total += weight + 3;
  }
  yield { steps, last: true };
}

/** Rebuilds a value from its fragments. */
export class Reassembler {
  value: unknown;
  /** V8 copies a text that was joined from parts when it is first read. This is the heap that those copies will take. */
  textBytes = 0;
  private fragments = 0;
  private readonly open: unknown[] = [this];

  /** A small value is never refused for a full heap, since something else has filled it. */
  get isLarge(): boolean {
    return this.fragments > FEW_FRAGMENTS;
  }

  add(steps: Step[]): void {
    this.fragments++;
    for (const [depth, key, given, continues] of steps) {
      if (continues) this.textBytes += LONGEST_TEXT * (WIDE.test(given as string) ? 2 : 1);
      const value = continues ? `${this.open[depth + 1]}${given}` : given;
      setOwn(this.open[depth] as object, key, value);
      this.open[depth + 1] = value;
    }
  }
}
