// Receiving a value from another thread blocks for as long as it takes to rebuild, so large ones cross in pieces.

/** Sets `key` of the container last placed at `depth` to `value`, or adds `value` to the text that is there. */
export type Step = [depth: number, key: string | number, value: unknown, continues?: boolean];

/** In values, of which this many are rebuilt in some ten milliseconds. */
const PIECE_WEIGHT = 20_000;
/** A text that crossed whole would be held once more on the way, just when its thread's memory is at its peak. */
const LONGEST_TEXT = 2 ** 20;
const FEW_PIECES = 4;
/** Text with one of these takes two bytes a character. */
const WIDE = /[\u0100-\uFFFF]/;

const isContainer = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !ArrayBuffer.isView(value);

/** Stops counting at `limit`. */
function weigh(value: unknown, limit: number): number {
  if (typeof value === "string") return 1 + (value.length >> 8);
  if (!isContainer(value)) return 1;
  let weight = 1;
  for (const child of Array.isArray(value) ? value : []) {
    weight += weigh(child, limit - weight);
    if (weight > limit) break;
  }
  // A name is copied for each object that has it.
  for (const name of Array.isArray(value) ? [] : Object.keys(value)) {
    weight += (name.length >> 8) + weigh(value[name], limit - weight);
    if (weight > limit) break;
  }
  return weight;
}

function* stepsOf(depth: number, key: string | number, value: unknown): Generator<[Step, number]> {
  if (typeof value === "string" && value.length > LONGEST_TEXT) {
    for (let at = 0; at < value.length; at += LONGEST_TEXT) {
      yield [[depth, key, value.slice(at, at + LONGEST_TEXT), at > 0], PIECE_WEIGHT];
    }
    return;
  }
  const weight = weigh(value, PIECE_WEIGHT);
  if (weight <= PIECE_WEIGHT || !isContainer(value)) return yield [[depth, key, value], weight];
  yield [[depth, key, Array.isArray(value) ? [] : {}], 1];
  for (const name of Array.isArray(value) ? value.keys() : Object.keys(value)) {
    yield* stepsOf(depth + 1, name, value[name]);
  }
}

export interface Piece {
  steps: Step[];
  last: boolean;
}

export function* piecesOf(value: unknown): Generator<Piece> {
  let steps: Step[] = [];
  let total = 0;
  for (const [step, weight] of stepsOf(0, "value", value)) {
    if (total > PIECE_WEIGHT) {
      yield { steps, last: false };
      steps = [];
      total = 0;
    }
    steps.push(step);
    total += weight + 3;
  }
  yield { steps, last: true };
}

/** An assignment that treats `__proto__`, which a document may well hold, as any other name. */
export function put(target: object, key: string | number, value: unknown): void {
  if (key !== "__proto__") (target as Record<string, unknown>)[key] = value;
  else Object.defineProperty(target, key, { value, enumerable: true, writable: true, configurable: true });
}

export class Assembly {
  value: unknown;
  /** What the texts that came in slices will take once more, when they are first read and so made whole. */
  textBytes = 0;
  private pieces = 0;
  private readonly open: unknown[] = [this];

  /** Whether it can be to blame for a full heap. */
  get isLarge(): boolean {
    return this.pieces > FEW_PIECES;
  }

  add(steps: Step[]): void {
    this.pieces++;
    for (const [depth, key, given, continues] of steps) {
      if (continues) this.textBytes += LONGEST_TEXT * (WIDE.test(given as string) ? 2 : 1);
      const value = continues ? `${this.open[depth + 1]}${given}` : given;
      put(this.open[depth] as object, key, value);
      this.open[depth + 1] = value;
    }
  }
}
