import { createHash, randomBytes, randomUUID } from "node:crypto";
import { types } from "node:util";

const COUNTERS = Array.from({ length: 4096 }, (_, count) => `7${count.toString(16).padStart(3, "0")}`);
let time = 0;
let counter = 0;
let prefix = "";
let variant = "";
let pool = "";
let used = 0;

const TAIL = 12;
/** An id holds a date, so it follows a clock that is set back by more than this. */
const SET_BACK_MS = 10_000;

function randomTail(): string {
  if (used === pool.length) [pool, used] = [randomBytes(TAIL * 256).toString("hex"), 0];
  return pool.slice(used, (used += TAIL));
}

/**
 * A version 7 UUID. Ids grow with time, so the store's index on them is only ever appended to.
 * Its last twelve digits are random for each id, which dialogs rely on.
 */
export function newId(): string {
  const now = Date.now();
  if (now < time - SET_BACK_MS) time = 0;
  if (now > time || ++counter === COUNTERS.length) {
    time = Math.max(now, time + 1);
    counter = 0;
    const hex = time.toString(16).padStart(12, "0");
    prefix = `${hex.slice(0, 8)}-${hex.slice(8)}-`;
    variant = randomUUID().slice(18, 24);
  }
  return prefix + COUNTERS[counter] + variant + randomTail();
}

/** A version 8 UUID that is always the same for the same parts. */
export function derivedId(...parts: (string | number)[]): string {
  const hex = createHash("sha256").update(JSON.stringify(parts)).digest("hex");
  return hex.replace(/^(.{8})(.{4}).(.{3}).(.{3})(.{12}).*/, "$1-$2-8$3-8$4-$5");
}

/** JSON would show every Map and Set as {}, and has no BigInt. */
function spelledOut(_name: string, value: unknown): unknown {
  if (typeof value === "bigint") return String(value);
  return types.isMap(value) || types.isSet(value) ? [...value] : value;
}

/** Any value as a short text that a store can index. Values that look the same in JSON give the same key. */
export function keyOf(value: unknown): string {
  const scalar = typeof value === "number" || typeof value === "bigint" || typeof value === "boolean";
  const text = JSON.stringify(
    scalar ? String(value) : (value ?? null),
    Buffer.isBuffer(value) ? undefined : spelledOut,
  );
  return text.length <= 200 ? text : derivedId(text);
}
