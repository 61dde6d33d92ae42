// Plotly charts in one style.

import { html } from "./dom.js";
import { DAYS, count, day, hourOfWeek, localTime, zone } from "./format.js";
import { ordered, style } from "./layers.js";

const HISTORY_SECONDS = 600;
const drawn = new WeakMap(); // What each chart shows now, as JSON.

/** A colour of style.css, in the light or the dark theme. */
const themed = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

// Plotly reads a few HTML tags in any text that it is given.
const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const titled = (text) => ({ title: { text, standoff: 6 } });

/** An axis for counts up to `most`, with no tick between two whole numbers. */
const countAxis = (title, most) => ({ ...titled(title), tickformat: ",d", ...(most < 8 && { dtick: 1 }) });

export const chart = (size = "") => html("div", { class: `chart ${size}`, role: "img" });

/** Draw, unless nothing has changed. The description stands in for the picture. */
function draw(element, description, traces, { xaxis, yaxis, ...layout }) {
  const content = JSON.stringify([traces, xaxis, yaxis, themed("ink")]);
  if (drawn.get(element) === content) return;
  drawn.set(element, content);
  element.setAttribute("aria-label", description);
  const axis = { fixedrange: true, automargin: true, zeroline: false, gridcolor: themed("faint") };
  Plotly.react(element, traces, {
    margin: { l: 8, r: 8, t: 6, b: 8 },
    font: { family: "system-ui, sans-serif", size: 11, color: themed("muted") },
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    showlegend: false,
    bargap: 0.08,
    xaxis: { ...axis, showgrid: false, ...xaxis },
    yaxis: { ...axis, rangemode: "tozero", ...yaxis },
    ...layout,
  }, { displayModeBar: false, responsive: true });
}

export function heatMap(element, { name, profile }) {
  const strongest = hourOfWeek(profile.indexOf(Math.max(...profile)));
  draw(element, `The layer ${name} over the week. It is strongest on ${strongest}.`, [{
    type: "heatmap",
    y: DAYS,
    z: DAYS.map((_, at) => profile.slice(24 * at, 24 * at + 24)),
    zmin: 0,
    colorscale: [[0, themed("faint")], [1, style(name).colour]],
    showscale: false,
    xgap: 1,
    ygap: 1,
    hovertemplate: "%{y} %{x}:00 · %{z:.1%}<extra></extra>",
  }], {
    xaxis: { tickvals: [0, 6, 12, 18], ticktext: ["0:00", "6:00", "12:00", "18:00"] },
    yaxis: { autorange: "reversed", showgrid: false, dtick: 1 },
  });
}

export function distribution(element, title, { edges, ties }, scale = "linear") {
  const place = scale === "log" ? Math.log10 : (edge) => edge;
  const ranges = ties.map((_, at) => `${at && +edges[at].toPrecision(2)} to ${+edges[at + 1].toPrecision(2)}`);
  const decades = edges.filter((_, at) => at % 5 === 0);
  const compact = new Intl.NumberFormat("en", { notation: "compact" }).format;
  const commonest = ranges[ties.indexOf(Math.max(...ties))];
  draw(element, `Ties by ${title}. Most common: ${commonest}.`, [{
    type: "bar",
    x: ties.map((_, at) => (place(edges[at]) + place(edges[at + 1])) / 2),
    y: ties,
    hovertext: ranges.map((range, at) => `${range}: ${count(ties[at])} ties`),
    hoverinfo: "text",
    marker: { color: themed("strong") },
  }], {
    xaxis: { ...titled(title), ...(scale === "log" && { tickvals: decades.map(place), ticktext: decades.map(compact) }) },
    yaxis: countAxis("ties", Math.max(...ties)),
  });
}

/** The feed's last ten minutes. A second that no pulse covers is left blank. */
function timeline(element, title, { history, last_pulse, age_seconds }, values, look) {
  const known = new Map(history.second.map((second, at) => [second, values[at]]));
  const end = Math.round(Date.parse(last_pulse) / 1000 + Math.min(age_seconds, HISTORY_SECONDS));
  const start = history.second[0] ?? end;
  const seconds = Array.from({ length: Math.max(0, end - start) + 1 }, (_, at) => start + at);
  const x = seconds.map((second) => localTime(1000 * second));
  draw(element, `${title} over the last ten minutes.`, [{
    type: "scatter",
    x,
    y: seconds.map((second) => known.get(second) ?? null),
    hovertemplate: `%{x|%H:%M:%S} ${zone} · %{y:,.2f}<extra></extra>`,
    ...look,
  }], {
    xaxis: { type: "date", range: [x[0], x.at(-1)], tickformat: "%H:%M:%S", nticks: 5, showticklabels: x.length > 5 },
    yaxis: titled(title),
  });
}

export const feedRate = (element, feed) =>
  timeline(element, "contacts/s", feed, feed.history.contacts_per_second,
    { mode: "lines", line: { color: themed("strong"), width: 1.5 } });

/** One dot for each refit, since nothing is measured between two. */
export const feedFreshness = (element, feed) =>
  timeline(element, "seconds", feed, feed.history.freshness_seconds,
    { mode: "markers", cliponaxis: false, marker: { color: themed("strong"), size: 4 } });

/** A tie's contacts in each hour of the week, under the curve that its layers add up to. */
export function week(element, histogram, fitted) {
  const x = histogram.map((_, hour) => hour + 0.5);
  const busiest = hourOfWeek(histogram.indexOf(Math.max(...histogram)));
  const observed = {
    type: "bar",
    name: "contacts",
    x,
    y: histogram,
    marker: { color: themed("weak") },
    hovertext: histogram.map((contacts, hour) => `${hourOfWeek(hour)} · ${count(contacts)}`),
    hoverinfo: "text",
  };
  const line = (name, y, look) =>
    ({ type: "scatter", mode: "lines", name: plain(name), x, y, line: look, hoverinfo: "skip" });
  const layers = fitted.map(([name, y]) => line(name, y, { color: style(name).colour, dash: style(name).dash, width: 2.5 }));
  const sum = x.map((_, hour) => fitted.reduce((total, [, y]) => total + y[hour], 0));
  const total = fitted.length > 1 ? [line("fitted, all layers", sum, { color: themed("ink"), width: 1 })] : [];
  draw(element, `Contacts by hour of the week, with the fitted curve. Busiest: ${busiest}.`, [observed, ...layers, ...total], {
    showlegend: true,
    legend: { orientation: "h", y: 1, yanchor: "bottom" },
    xaxis: {
      range: [0, 168],
      tickvals: DAYS.map((_, at) => 24 * at + 12),
      ticktext: DAYS,
      minor: { tickvals: DAYS.map((_, at) => 24 * at), showgrid: true, gridcolor: themed("line") },
    },
    yaxis: countAxis("contacts", Math.max(...histogram)),
  });
}

/** The chance of a contact against the days of silence, with a dot where the tie is now. */
export function outlookCurve(element, silences, curve, silentDays, outlook) {
  const hovertemplate = "%{x:.0f} days · %{y:.0%}<extra></extra>";
  draw(element, "The chance of a contact in the next 28 days, by days of silence.", [
    { type: "scatter", mode: "lines", x: silences, y: curve, line: { color: themed("weak"), width: 2.5 }, hovertemplate },
    { type: "scatter", mode: "markers", x: [silentDays], y: [outlook], cliponaxis: false, marker: { color: themed("strong"), size: 11 }, hovertemplate },
  ], { xaxis: titled("days of silence"), yaxis: { range: [0, 1.02], tickformat: ".0%" } });
}

/** A tie's contacts at each date of a history, divided among its layers. */
export function layersThroughTime(element, history) {
  // A date is the instant at which its window ends, so the last day in it is the one before.
  const x = history.map(({ as_of }) => day(Date.parse(as_of) - 1));
  const layers = ordered(Object.assign({}, ...history.map(({ shares }) => shares))).map(([name]) => name);
  draw(element, "The tie's contacts in each layer, at each date of the history.", layers.map((name) => ({
    type: "bar",
    name: plain(name),
    x,
    y: history.map(({ contacts, shares }) => contacts * (shares[name] ?? 0)),
    marker: { color: style(name).colour },
    hovertemplate: "%{x} · %{y:,.1f}",
  })), {
    barmode: "stack",
    bargap: 0.3,
    showlegend: true,
    legend: { orientation: "h", y: 1, yanchor: "bottom", traceorder: "normal" },
    xaxis: { type: "category" },
    yaxis: countAxis("contacts", Math.max(...history.map(({ contacts }) => contacts))),
  });
}
