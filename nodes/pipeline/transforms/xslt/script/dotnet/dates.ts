// Dates as .NET Framework reads them in the invariant culture, where the month comes before the day.
//
// A DateTime has no zone. It is held here as the Date whose UTC fields are those that the local clock shows.
import { trim } from "./text.js";

const MONTHS = "january february march april may june july august september october november december".split(" ");
const WEEKDAYS = "sunday monday tuesday wednesday thursday friday saturday".split(" ");
const MINUTE_MS = 60_000;
/** No date is written at such length, and the patterns below are slow on long text. */
const LONGEST_DATE = 200;
/** A year of two digits is at most this one. */
const LAST_SHORT_YEAR = 2029;

const CLOCK = /(?:(?<=\d)t|(?<![\d:]))(\d\d?)(?::(\d\d?)(?::(\d\d?)(?:\.\d+)?)?|(?=\s*[ap]m))(?![\d:])\s*([ap]m)?/;
const MIXED_WITH_ISO = /\dt\d.*(?:[ap]m|gmt)/;
const NAMED_ZONE = /(?<![a-z])(?:z|gmt)$/;
const OFFSET = /([+-])(\d\d?):?(\d\d)?$/;
const DATE_WITH_OFFSET = /^\d{4}-\d\d-\d\d\s*[+-]\d\d:\d\d$/;
const DATE_PARTS = /^[\s,]*(?:(?:\d+(?!\d)|[a-z]+(?![a-z]))[\s,]*(?:[-/.][\s,]*)?)*$/;

/**
 * The orders in which the parts may be read, by how they are written: N is a number of up to two digits, Y a longer
 * one, and M a month's name.
 */
const ORDERS: Record<string, string[]> = {
  NNN: ["mdy"],
  NNY: ["mdy"],
  NYN: ["myd"],
  YNN: ["ymd"],
  MNN: ["mdy", "myd"],
  NMN: ["dmy", "ymd"],
  NNM: ["dym", "ydm"],
  MNY: ["mdy"],
  NMY: ["dmy"],
  YMN: ["ymd"],
  MYN: ["myd"],
  NYM: ["dym"],
  YNM: ["ydm"],
  NN: ["md"],
  MN: ["md"],
  NM: ["dm", "ym"],
  YN: ["ym"],
  NY: ["my"],
  YM: ["ym"],
  MY: ["my"],
};

const asLocal = (instant: Date): Date => new Date(instant.getTime() - instant.getTimezoneOffset() * MINUTE_MS);

export const now = (): Date => asLocal(new Date());

export const isInRange = (date: Date): boolean => date.getUTCFullYear() >= 1 && date.getUTCFullYear() <= 9999;

const indexOfName = (names: string[], word: string): number =>
  names.findIndex((name) => name === word || name.slice(0, 3) === word);

function dayOf(parts: string[], order: string): Date | undefined {
  const [year, month = "", day = "1"] = ["y", "m", "d"].map((field) => parts[order.indexOf(field)]);
  let fullYear = Number(year ?? now().getUTCFullYear());
  if (year !== undefined && year.length <= 2) fullYear = LAST_SHORT_YEAR - ((LAST_SHORT_YEAR - fullYear) % 100);
  const monthIndex = /\d/.test(month) ? Number(month) - 1 : indexOfName(MONTHS, month);
  const date = new Date(0);
  date.setUTCFullYear(fullYear, monthIndex, Number(day));
  return date.getUTCMonth() === monthIndex && isInRange(date) ? date : undefined;
}

/** A day that comes with a time must have all three parts. */
function parseDay(text: string, hasTime: boolean): Date | undefined {
  if (!DATE_PARTS.test(text)) return undefined;
  const words: string[] = text.match(/\d+|[a-z]+/g) ?? [];
  const weekday = words.find((word) => indexOfName(WEEKDAYS, word) >= 0);
  const parts = words.filter((word) => word !== weekday);
  if (hasTime && parts.length < 3) return undefined;
  const shape = parts.map((part) => (/\D/.test(part) ? "M" : part.length > 2 ? "Y" : "N")).join("");
  const day = ORDERS[shape]?.map((order) => dayOf(parts, order)).find(Boolean);
  return weekday === undefined || day?.getUTCDay() === indexOfName(WEEKDAYS, weekday) ? day : undefined;
}

/** The minutes since midnight. Seconds are only checked, since no functoid gives those of a date that it has read. */
function minutesOf([, hour, minute = "0", second = "0", half]: RegExpExecArray): number | undefined {
  let hours = Number(hour);
  if (hours > (half === "am" ? 12 : 23) || Number(minute) > 59 || Number(second) > 59) return undefined;
  if (half) hours = (hours % 12) + (half === "pm" ? 12 : 0);
  return hours * 60 + Number(minute);
}

/** Takes the zone off the end. Its offset is in minutes, and NaN if there can be no such offset. */
function splitZone(text: string): { rest: string; offset?: number } {
  if (NAMED_ZONE.test(text)) return { rest: text.replace(NAMED_ZONE, ""), offset: 0 };
  const zone = OFFSET.exec(text);
  const rest = text.slice(0, zone?.index);
  if (!zone || !(CLOCK.test(rest) || DATE_WITH_OFFSET.test(text))) return { rest: text };
  const [, sign, hours, minutes = "0"] = zone;
  const offset = Number(minutes) > 59 ? NaN : Number(hours) * 60 + Number(minutes);
  return { rest, offset: sign === "-" ? -offset : offset };
}

/** As DateTime.Parse: a time alone is today's, and one with a zone becomes local time. Gives nothing for other text. */
export function parseDate(written: string): Date | undefined {
  const text = trim(written).toLowerCase();
  if (text.length > LONGEST_DATE || MIXED_WITH_ISO.test(text)) return undefined;
  const { rest, offset } = splitZone(text);
  const clock = CLOCK.exec(rest);
  const dayText = rest.replace(CLOCK, " ");
  const day =
    clock && dayText.trim() === "" ? new Date(now().setUTCHours(0, 0, 0, 0)) : parseDay(dayText, clock !== null);
  const minutes = clock ? minutesOf(clock) : 0;
  if (day === undefined || minutes === undefined || Number.isNaN(offset)) return undefined;
  const date = new Date(day.getTime() + (minutes - (offset ?? 0)) * MINUTE_MS);
  return offset === undefined ? date : asLocal(date);
}
