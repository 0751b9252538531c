const OFFSET = /GMT([+-])(\d\d):(\d\d)/;

/** Moves a time so that its date and time of day in UTC are those that a clock in `timeZone` shows. */
export function wallClockIn(timeZone: string): (time: number) => number {
  if (timeZone === "UTC") return (time) => time;
  const format = new Intl.DateTimeFormat("en-US", { timeZone, timeZoneName: "longOffset" });
  return (time) => {
    const [, sign = "+", hours = 0, minutes = 0] = OFFSET.exec(format.format(time)) ?? [];
    return time + (sign === "-" ? -1 : 1) * (Number(hours) * 60 + Number(minutes)) * 60_000;
  };
}
