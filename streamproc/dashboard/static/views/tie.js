// One tie: its rhythm, outlook, direction and layers, and all its measures.

import { chart, layersThroughTime, outlookCurve, week } from "../charts.js";
import { columnsOf, legend } from "../columns.js";
import { fill, html } from "../dom.js";
import { clockTime, count, day, decimal, duration, moment, percent, period, plural, rounded, weekZone, zone } from "../format.js";
import { label, layerNames, ordered, style } from "../layers.js";
import { text } from "../parameters.js";
import { bars, card, figures, hint, id, personLink, terms } from "../parts.js";
import { rhythmKept, rhythmTime } from "../rhythm.js";

const OWN = "var(--strong)";
const OTHER = "var(--weak)";
const waiting = () => hint("Not received yet.");

const shareBars = ({ shares, contacts }) =>
  bars(ordered(shares).map(([name, share]) =>
    [label(name), `${percent(share)} · weight ${rounded(share * contacts)}`, [[share, style(name).colour]]]));

function peakBars({ peaks, regularity }) {
  if (regularity == null) return waiting();
  if (!peaks.length) return hint("The spectrum has no peak: the contacts are too few or too close together.");
  return bars(peaks.map(({ period_minutes, energy }) =>
    [period(period_minutes), `energy ${rounded(energy)}`, [[energy / peaks[0].energy, OWN]]]));
}

function entropyBars({ entropy, chance_entropy: chance, focal_entropy: focal, contacts }) {
  if (entropy == null) return waiting();
  const most = Math.log(Math.max(2, layerNames.length));
  const verdict = Math.abs(focal) < 0.05 ? "About as spread as" : focal < 0 ? "More focused than" : "More spread than";
  return [
    bars([
      ["This tie", decimal(entropy), [[entropy / most, OWN]]],
      [`${plural(contacts, "contact")} at random`, decimal(chance), [[chance / most, OTHER]]],
    ]),
    html("p", {}, `${verdict} chance would give: its focal entropy is ${decimal(focal)}.`),
  ];
}

function directionBars({ a, b, a_to_b, b_to_a, reciprocity, contacts }) {
  if (a_to_b == null) return hint("No contact of this tie has a known direction.");
  const row = (from, to, number) => [[id(from), " to ", id(to)], count(number), [[number / contacts, OWN]]];
  return [bars([row(a, b, a_to_b), row(b, a, b_to_a)]), html("p", {}, `Its reciprocity is ${decimal(reciprocity)}: 0 is one way, and 1 is even.`)];
}

function rhythmFigure(tie) {
  if (tie.rhythm_days) return ["Rhythm", rhythmTime(tie), rhythmKept(tie)];
  return tie.outdated || tie.periodicity == null ? ["Rhythm", "–", "unknown"] : ["Rhythm", "None", "no more periodic than chance"];
}

const headlineFigures = (tie) => figures([
  ["Contacts", count(tie.contacts), tie.local_days && `on ${plural(tie.local_days, "day")}, from ${day(tie.first)}`],
  ["Last contact", day(tie.last), `at ${clockTime(tie.last)} in ${zone}`],
  rhythmFigure(tie),
  ["Outlook", percent(tie.outlook), tie.outlook == null ? "unknown" : "chance of a contact in the next 28 days"],
  ["Duration", duration(tie.duration_seconds), tie.duration_seconds == null ? "unknown" : "of all its contacts"],
]);

function outlookHint({ fades_on, outlook }, silentDays, date) {
  if (outlook == null) return "Unknown.";
  const silence = `The dot is now, after ${plural(Math.floor(silentDays), "day")} of silence.`;
  if (!fades_on) return silence;
  return `${silence} ${fades_on <= date ? "It faded" : "With no contact it fades"} on ${fades_on} (UTC).`;
}

const allMeasures = (tie) =>
  terms(columnsOf("ties").map(({ label, meaning, type, name, cell }) =>
    type === "time" ? [`${label}: ${moment(tie[name])}`, `In ${zone}.`] : [`${label}: ${cell(tie)}`, meaning]));

export function tie() {
  const heading = html("h1");
  const headline = html("dl", { class: "figures" });
  const hoursHint = html("span");
  const hours = chart("tall");
  const history = chart();
  const historyCard = card(12, "Layers through time", "Its contacts in the window that ended on each day.", history);
  const shares = html("div");
  const silence = html("span");
  const outlook = chart();
  const direction = html("div");
  const peaks = html("div");
  const entropy = html("div");
  const measures = html("div");
  let past; // A history never changes, so it is asked for until there is one.
  return {
    title: "Tie",
    nodes: [
      heading,
      headline,
      card(12, "The week", hoursHint, hours),
      historyCard,
      card(4, "Shares", "How the contacts divide among the layers.", shares),
      card(4, "Outlook", silence, outlook),
      card(4, "Direction", "Who contacted whom.", direction),
      card(6, "Strongest spectral peaks", "Their periods. A peak need not be a rhythm: office hours alone give a daily one.", peaks),
      card(6, "Entropy against chance", "0 is one layer, and a full bar is an even spread over all.", entropy),
      card(12, "All measures", "", measures),
    ],
    parameters: { a: text, b: text },
    async load(get, parameters) {
      const answer = await get("tie", parameters);
      past ??= (await get("history", parameters)).history;
      return answer;
    },
    show(answer, parameters, { date }) {
      const silentDays = Math.max(0, Date.parse(date) - Date.parse(answer.last)) / 86_400_000;
      fill(heading, personLink(answer.a), " and ", personLink(answer.b));
      fill(headline, headlineFigures(answer));
      fill(hoursHint, `Contacts in each local hour, against the curve fitted from the tie's layers. Hours are in ${weekZone}, unless a contact has its own zone.`);
      if (answer.histogram) week(hours, answer.histogram, ordered(answer.fitted));
      historyCard.hidden = !past;
      if (past) layersThroughTime(history, past);
      fill(shares, answer.histogram ? shareBars(answer) : waiting());
      fill(silence, outlookHint(answer, silentDays, date));
      outlook.hidden = answer.outlook == null;
      if (!outlook.hidden) outlookCurve(outlook, legend.outlook_silences, answer.outlook_curve, silentDays, answer.outlook);
      fill(direction, directionBars(answer));
      fill(peaks, peakBars(answer));
      fill(entropy, entropyBars(answer));
      fill(measures, allMeasures(answer));
    },
  };
}
