// Escaping or unescaping a value takes many bytes for each character that it changes, so one long value could fill the heap.
import type { Reason } from "../../../model/failure.js";
import { COST, Footprint } from "../../../model/heap.js";

/** Up to this many edits are never worth a look at the heap. */
export const FEW_EDITS = 65_536;

/** @throws FaultError if the heap has no room for a text that is put together from this many edits */
export function checkRoomForEdits(edits: number, reason: Reason): void {
  if (edits >= FEW_EDITS) new Footprint(reason, "A field of the flat file").add(edits * 2 * COST.object);
}

/** The same for replacing each match of `pattern`, which is global, in `text`. */
export function checkRoomToReplace(text: string, pattern: RegExp, reason: Reason): void {
  if (text.length < FEW_EDITS) return;
  let edits = 0;
  while (pattern.test(text)) edits++;
  checkRoomForEdits(edits, reason);
}
