// Puts the texts of a record's children together, with its delimiters and its tag.
import type { Rule, Scope } from "../rules.js";
import type { FlatRecord } from "../layout.js";
import { afterBytes, type ByteWidth } from "../positions.js";
import { Misfit } from "./fields.js";

/** One child's place in its record. */
export interface Slot {
  rule: Rule;
  text: string;
  /** An `absent` one has no element, and only keeps the later ones in their places. */
  state: "filled" | "empty" | "absent";
}

const isTagged = (slot: Slot | undefined): boolean => slot !== undefined && !slot.rule.isUntagged;

export function delimitedRecord({ record, delimiter }: Scope, all: Slot[]): string {
  const { tag, order, preservesEmpty, suppressesTrailing } = record;
  const lastFilled = all.findLastIndex(({ state }) => state === "filled");
  const lastPresent = all.findLastIndex(({ state }) => state !== "absent");
  const slots = all.filter(({ state }, index) => {
    if (state === "filled") return true;
    if (index > lastFilled && suppressesTrailing) return false;
    if (state === "empty") return preservesEmpty || index > lastFilled;
    // A missing line is no blank one, unless the next would otherwise be taken for it.
    if (delimiter?.isLineEnd && index > lastPresent) return false;
    let next = index;
    while (all[next]?.state === "absent") next++;
    return !isTagged(all[next]);
  });
  const between = record.delimiter;
  const text = slots.map((slot) => slot.text).join(between);
  if (slots.length === 0) return tag;
  return `${tag}${order === "prefix" ? between : ""}${text}${order === "postfix" && !suppressesTrailing ? between : ""}`;
}

export function positionalRecord(record: FlatRecord, slots: Slot[], widthOf: ByteWidth): string {
  const { tag, tagOffset, options } = record;
  const count = options.endsBeforeOptionalFields
    ? slots.findLastIndex(({ state }) => state !== "absent") + 1
    : undefined;
  const text = slots
    .slice(0, count)
    .map((slot) => slot.text)
    .join("");
  if (!tag) return text;
  const start = options.countsBytes ? afterBytes(text, 0, tagOffset, widthOf)[0] : tagOffset;
  const covered = text.slice(start, start + tag.length);
  if (covered.split("").some((character, index) => character !== " " && character !== tag[index])) {
    throw new Misfit(`has a value in the place of its tag, which must be "${tag}"`);
  }
  return text.slice(0, start).padEnd(start) + tag + text.slice(start + tag.length);
}
