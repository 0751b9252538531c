import { types } from "node:util";
import type { Reason } from "./failure.js";
import { Footprint } from "./heap.js";

/** The text is built in parts, and then once more as a whole. */
const PER_CHARACTER = 2;
/** JSON.stringify makes a list of numbers of a Buffer, before that is replaced by text. */
const PER_BYTE = 12;
/** Each of these is written as six characters. */
// oxlint-disable-next-line no-control-regex
const CONTROL = /[\0-\x07\x0E-\x1F]/;

function count(value: unknown, footprint: Footprint): void {
  if (typeof value === "string") {
    footprint.add(PER_CHARACTER * (value.length + 3));
    if (value.length > 64 && CONTROL.test(value)) footprint.add(PER_CHARACTER * 5 * value.length);
  } else if (typeof value !== "object" || value === null) footprint.add(PER_CHARACTER * 5);
  else if (ArrayBuffer.isView(value) || types.isAnyArrayBuffer(value)) footprint.add(PER_BYTE * value.byteLength + 8);
  else if (Array.isArray(value) || types.isMap(value) || types.isSet(value)) {
    footprint.add(PER_CHARACTER * 3);
    for (const item of value) count(item, footprint);
  } else {
    footprint.add(PER_CHARACTER * 3);
    if ("toJSON" in value && typeof value.toJSON === "function") return;
    for (const key of Object.keys(value)) {
      footprint.add(PER_CHARACTER * (key.length + 3));
      count((value as Record<string, unknown>)[key], footprint);
    }
  }
}

/**
 * JSON spells out every repeated name and shared value, and JSON.stringify cannot be stopped once it has begun.
 * @throws FaultError if the heap has no room for the value's text
 */
export function checkRoomForJson(value: unknown, reason: Reason, subject: string): void {
  const footprint = new Footprint(reason, `${subject}, written as JSON,`);
  try {
    count(value, footprint);
  } catch (error) {
    // A value that holds itself overflows the stack here, and JSON.stringify has better words for that.
    if (!(error instanceof RangeError)) throw error;
  }
  footprint.checkRoom();
}
