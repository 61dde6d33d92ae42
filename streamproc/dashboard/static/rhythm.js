// A tie's rhythm in words.

import { WEEKDAYS, count, localTime, percent } from "./format.js";

const MONDAY_TO_EPOCH = 72; // In hours: 1 January 1970 was a Thursday.

/** Hours on the local clock since a Monday midnight. */
const localHours = (time) =>
  Math.floor(Date.parse(`${localTime(time).replace(" ", "T")}Z`) / 3_600_000) + MONDAY_TO_EPOCH;

/** Such as "Sundays at 19:00". */
export function rhythmTime({ rhythm_days: days, rhythm_hour: hour }) {
  const weekday = WEEKDAYS[Math.floor(hour / 24)];
  const names = { 1: "Daily", 7: `${weekday}s`, 14: `Every second ${weekday}`, 28: `Every fourth ${weekday}` };
  return `${names[days] ?? `Every ${days} days`} at ${hour % 24}:00`;
}

/** Such as "kept in 21 of 26 weeks". */
export function rhythmKept({ rhythm_days: days, rhythm_hour: hour, rhythm_kept: kept, first, last }) {
  // A message gives only the share. For a daily or weekly rhythm the count follows from it: the
  // cycles are the two-hour slots that reach into the time from the first contact to the last.
  const slotsUntil = (end) => Math.floor((end - hour) / (24 * days));
  const cycles = slotsUntil(localHours(last)) - slotsUntil(localHours(first) - 2);
  const hits = kept * cycles;
  const unit = { 1: "days", 7: "weeks" }[days];
  if (!unit || Math.abs(hits - Math.round(hits)) > 1e-6) return `kept ${percent(kept)} of the time`;
  return `kept ${days === 1 ? "on" : "in"} ${count(hits)} of ${count(cycles)} ${unit}`;
}
