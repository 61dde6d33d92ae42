// Numbers and times in plain words. A missing value is a dash.

const orDash = (format) => (value) => (value == null ? "–" : format(value));
const digits = (options) => orDash(new Intl.NumberFormat("en", options).format);

export const count = digits({ maximumFractionDigits: 0 });
export const decimal = digits({ minimumFractionDigits: 2, maximumFractionDigits: 2 });
export const percent = digits({ style: "percent" });
export const rounded = orDash((value) => (Math.abs(value) >= 100 ? count(value) : String(+value.toPrecision(3))));
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

const UNITS = [["week", 604800], ["day", 86400], ["hour", 3600], ["minute", 60], ["second", 1]];

/** A length of time, given in seconds, in the largest unit that fits. */
export const duration = orDash((seconds) => {
  const [unit, size] = UNITS.find(([, size]) => seconds >= 0.97 * size) ?? UNITS.at(-1);
  const amount = +(seconds / size).toFixed(size === 1 ? 0 : 1);
  return `${amount} ${unit}${amount === 1 ? "" : "s"}`;
});
export const period = orDash((minutes) => duration(60 * minutes));
export const ago = (seconds) => `${duration(seconds)} ago`;

/** The zone in which the page shows dates and times: the population's, or UTC if that is unknown. */
export let zone;
/** The zone of the hours of the week, in words. The server has already counted them in it. */
export let weekZone;
let localFormat;

export function setZone(name) {
  // Swedish writes a time as 2024-03-04 21:15:00.
  const format = (timeZone) => new Intl.DateTimeFormat("sv", { timeZone, dateStyle: "short", timeStyle: "medium" });
  weekZone = name ?? "the population's zone";
  zone = name ?? "UTC";
  try {
    localFormat = format(zone);
  } catch {
    zone = "UTC"; // This browser does not know the zone.
    localFormat = format(zone);
  }
}

/** These take ISO 8601 text or milliseconds. */
export const localTime = (time) => localFormat.format(new Date(time));
export const day = orDash((time) => localTime(time).slice(0, 10));
export const clockTime = orDash((time) => localTime(time).slice(11, 16));
export const moment = orDash((time) => localTime(time).slice(0, 16));

export const WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
export const DAYS = WEEKDAYS.map((name) => name.slice(0, 3));
export const hourOfWeek = (hour) => `${DAYS[Math.floor(hour / 24)]} ${hour % 24}:00`;
