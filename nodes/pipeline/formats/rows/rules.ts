import type { Rule } from "../../../settings/rules.js";

/** A list of rows can be split in only one way. */
export const splitsIntoRows: Rule<{ split: string }> = ({ split }) =>
  split !== "" && split !== "rows" && { key: "notRows", values: { value: split } };
