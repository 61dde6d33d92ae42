// The whole network, the feed and the latest report.

import { chart, distribution, feedFreshness, feedRate, heatMap } from "../charts.js";
import { legend } from "../columns.js";
import { fill, html } from "../dom.js";
import { ago, count, day, moment, percent, plural, rounded, weekZone, zone } from "../format.js";
import { label, style } from "../layers.js";
import { bars, card, figures, hint, terms } from "../parts.js";

const TROUBLE = "#d55e00";
const ORIGINS = {
  recurrent: "Learnt from what recurs from week to week.",
  paper: "Learnt by orthogonal factorisation.",
  calendar: "Calendar layers are in use: no learnt basis did better.",
  "built-in": "The built-in calendar layers are in use: none has been learnt yet.",
  file: "From a basis file.",
};

const WORDS = [
  ["Tie", "Two people who had a contact within the window. Contacts are counted only within it, so the count falls each day, when the oldest day leaves."],
  ["Layer", "A part of the week in which people are in touch, such as weekday evenings. The set of layers is the basis."],
  ["Monoplex, multiplex", "A monoplex tie has all its contacts in one layer. A multiplex tie has them in several."],
  ["Entropy", "How evenly a tie's contacts spread over the layers. It is 0 for a monoplex tie."],
  ["Refit", "Computing a tie's measures again after it has had new contacts. Freshness is how long those contacts waited for it."],
  ["Shard", "One part of the ties, kept by one worker. Each shard reports on itself every few seconds, in a pulse."],
];

const entry = (title, tag, text) =>
  html("li", {}, html("h3", {}, title, html("span", { class: "tag" }, tag)), html("p", {}, text));

function lagFigure({ lag, events_lag }) {
  if (events_lag === null) return ["Lag", lag ? `${count(lag)}+` : "–", "unread events are unknown"];
  return ["Lag", count(lag), lag ? `unread, with ${plural(events_lag, "event")}` : "nothing is unread"];
}

function headlineFigures({ ties, people, contacts, feed }) {
  const network = figures([
    ["Ties", count(ties), feed && `${count(feed.dirty)} waiting for a refit`],
    ["People", count(people), people > 0 && `${rounded((2 * ties) / people)} ties each, on average`],
    ["Contacts", count(contacts), feed?.window_start && `sliding window from ${feed.window_start} UTC`],
  ]);
  if (!feed) return network;
  return [network, figures([
    ["Feed rate", rounded(feed.contacts_per_second), "new contacts a second"],
    ["Freshness", feed.freshness_seconds == null ? "–" : `${feed.freshness_seconds.toFixed(2)} s`, "wait for the last refit"],
    lagFigure(feed),
    ["Clock", feed.clock ?? "–", `the feed's UTC day, over ${plural(feed.shards, "shard")}`],
  ], feed.stale && ago(feed.age_seconds))];
}

/** What became of the events that the workers have read. */
function eventBars(events) {
  if (!events) return html("p", {}, "Unknown: no worker reports these counts.");
  const rejected = Object.entries(events.rejected).sort(([, x], [, y]) => y - x);
  const rows = [
    ["Used", events.used, "var(--strong)"],
    ["Filtered out", events.filtered, "var(--weak)"],
    ["Late: older than the window", events.late, TROUBLE],
    ...rejected.map(([reason, number]) => [`Rejected: ${reason}`, number, TROUBLE, legend.reject_reasons[reason]]),
    ...(rejected.length ? [] : [["Rejected", 0, TROUBLE]]),
  ];
  const total = Math.max(1, rows.reduce((sum, [, number]) => sum + number, 0));
  return bars(rows.map(([name, number, colour, remark]) => [name, count(number), [[number / total, colour]], remark]));
}

function showLayers(origin, maps, basis) {
  fill(origin, basis ? `When each layer is strong. Hours are in ${weekZone}. ${ORIGINS[basis.method] ?? ""}` : "No basis has arrived yet.");
  if (maps.dataset.version !== String(basis?.version)) {
    maps.dataset.version = basis?.version;
    maps.querySelectorAll(".chart").forEach((map) => Plotly.purge(map));
    maps.replaceChildren(...(basis?.layers ?? []).map(() => html("div", {}, html("h3"), chart("short"))));
  }
  basis?.layers.forEach((layer, at) => {
    const [heading, map] = maps.children[at].children;
    fill(heading, label(layer.name));
    heatMap(map, layer);
  });
}

function layerBars(layers) {
  const most = Math.max(1, ...layers.map((layer) => layer.ties));
  return bars(layers.map(({ name, ties, monoplex }) => {
    const { colour } = style(name);
    const parts = [[monoplex / most, colour], [(ties - monoplex) / most, `${colour}66`]];
    return [label(name), `${count(ties)} · ${percent(ties ? monoplex / ties : null)} monoplex`, parts];
  }));
}

const alertList = (alerts) =>
  alerts.length
    ? html("ul", { class: "entries alerts" }, alerts.map(({ kind, time, message }) => entry(kind, moment(time), message)))
    : html("p", {}, "No alerts.");

function reportList({ report, findings }) {
  if (!report) return html("p", {}, "No report yet.");
  const { network, basis } = report;
  return [
    network?.first && html("p", {}, `It covers ${plural(network.ties, "tie")} from ${day(network.first)} to ${day(network.last)}. `, basis?.evaluation?.verdict),
    findings.length
      ? html("ul", { class: "entries wide" }, findings.map(({ title, verdict, sentence }) => entry(title, verdict, sentence)))
      : hint("The network tests were not run."),
  ];
}

export function overview() {
  const headline = html("dl", { class: "figures" });
  const origin = html("span");
  const maps = html("div", { class: "heat-maps" });
  const layers = html("div");
  const entropyHint = html("span");
  const entropy = chart();
  const regularityHint = html("span");
  const regularity = chart();
  const rateHint = html("span");
  const rate = chart();
  const freshness = chart();
  const events = html("div");
  const alerts = html("div");
  const report = html("div");
  const feedCards = [
    card(4, "Feed rate", rateHint, rate),
    card(4, "Freshness", "How long contacts waited for their refit.", freshness),
    card(4, "Events", "What became of all events so far. A crash can count some twice.", events),
  ];
  const alertCard = card(12, "Alerts", "From the workers, about the feed and about drift in the weekly habits.", alerts);
  return {
    title: "Overview",
    nodes: [
      html("h1", { class: "unseen" }, "Overview"),
      headline,
      card(12, "Layers", origin, maps),
      card(4, "Ties per layer", "The solid part is monoplex: in that layer only.", layers),
      card(4, "Entropy", entropyHint, entropy),
      card(4, "Regularity", regularityHint, regularity),
      ...feedCards,
      alertCard,
      card(12, "Latest report", "What the network tests found.", report),
      card(12, "Words on this page", "", terms(WORDS)),
    ],
    load: (get) => Promise.all([get("overview"), get("report")]),
    show([answer, latest], parameters, status) {
      const { feed } = answer;
      const part = (ties) => percent(answer.ties ? ties / answer.ties : 0);
      fill(headline, headlineFigures(answer));
      showLayers(origin, maps, answer.basis);
      fill(layers, layerBars(answer.layers));
      fill(entropyHint, `How evenly multiplex ties spread over layers. Another ${part(answer.entropy.zero)} of all ties are at 0.`);
      distribution(entropy, "entropy", answer.entropy);
      fill(regularityHint, `The energy of a tie's top spectral peaks. ${part(answer.regularity.zero)} of all ties have no peak.`);
      distribution(regularity, "regularity", answer.regularity, "log");
      feedCards.forEach((section) => (section.hidden = !feed));
      if (feed) {
        fill(rateHint, `New contacts a second, over all shards. Times are in ${zone}.`);
        feedRate(rate, feed);
        feedFreshness(freshness, feed);
        fill(events, eventBars(feed.events));
      }
      alertCard.hidden = !feed && !answer.alerts.length;
      alertCard.classList.toggle("urgent", status.recent_alerts > 0);
      fill(alerts, alertList(answer.alerts));
      fill(report, reportList(latest));
    },
  };
}
