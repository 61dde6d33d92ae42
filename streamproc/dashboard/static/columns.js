// The columns of ties and people. Their labels and meanings come from the server's declarations.

import { count, day, decimal, duration, percent, period, rounded } from "./format.js";

/** The answer of api/legend, once it has come. */
export let legend;
export const setLegend = (answer) => (legend = answer);

const asItIs = (value) => String(value ?? "–");
const BY_TYPE = { integer: count, number: decimal, time: day };
const BY_NAME = {
  regularity: rounded,
  period_minutes: period,
  duration_seconds: duration,
  rhythm_days: (days) => period(days && 1440 * days),
  rhythm_kept: percent,
  outlook: percent,
  multiplex_share: percent,
  expected_ties: rounded,
};

/** The columns of "ties" or "people" that hold one value, each ready for `table` in parts.js. */
export const columnsOf = (subject) =>
  legend[subject].filter(({ type, by_layer }) => type !== "list" && !by_layer).map((column) => {
    const format = BY_NAME[column.name] ?? BY_TYPE[column.type] ?? asItIs;
    return { ...column, number: true, format, cell: (row) => format(row[column.name]) };
  });

/** Some of them, in this order and each once. */
export function chosenColumns(subject, names) {
  const all = columnsOf(subject);
  return [...new Set(names)].flatMap((name) => all.filter((column) => column.name === name));
}

export const sortNames = (subject) => legend[subject].filter(({ sorts }) => sorts).map(({ name }) => name);
