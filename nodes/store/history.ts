// A message that keeps failing in the same way has one line of history for that, with a count.
import { createHash } from "node:crypto";
import type { HistoryEntry } from "./operations.js";

/** A row of the `history` table. */
export interface HistoryRow {
  entry: string;
  count: number;
  first_at: number | null;
}

/** A long detail is cut off, at a place that moves with the length of the ids in it. */
const COMPARED_LENGTH = 1000;

/** An error page often differs each time by a request's id, a time or an address, all of which have digits. */
const withoutNumbers = (text: string): string => text.replace(/[\w+/=-]+/g, (word) => (/\d/.test(word) ? "0" : word));

/**
 * A digest that is the same for equal failures. A new line replaces the one with its likeness, unless a line that has none,
 * such as an operator's, has come between them.
 */
export function likenessOf({ event, failure }: HistoryEntry): string | null {
  if (!failure) return null;
  const { reason, code, port, description, detail = "" } = failure;
  const parts = [event, reason, code, port, description, withoutNumbers(detail).slice(0, COMPARED_LENGTH)];
  return createHash("sha256").update(JSON.stringify(parts)).digest("base64").slice(0, 16);
}

export function historyEntryOf({ entry, count, first_at }: HistoryRow): HistoryEntry {
  const latest = JSON.parse(entry) as HistoryEntry;
  return count > 1 ? { ...latest, count, firstAt: first_at ?? latest.at } : latest;
}
