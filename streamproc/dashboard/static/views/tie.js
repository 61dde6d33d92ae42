import { chart, week } from "../charts.js";
import { fill, html } from "../dom.js";
import { count, day, decimal, percent, period, plural, rounded } from "../format.js";
import { label, layerNames, ordered, style } from "../layers.js";
import { text } from "../parameters.js";
import { bars, card, figures, hint, personLink } from "../parts.js";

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
    [`Every ${period(period_minutes).replace(/^1 /, "")}`, `energy ${rounded(energy)}`, [[energy / peaks[0].energy, OWN]]]));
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

export function tie() {
  const [heading, headline] = [html("h1"), html("dl", { class: "figures" })];
  const [hours, shares, peaks, entropy] = [chart("tall"), html("div"), html("div"), html("div")];
  return {
    title: "Tie",
    nodes: [
      heading,
      headline,
      card(12, "The week", "Contacts in each local hour, against the curve fitted from the tie's layers.", hours),
      card(4, "Shares", "How the contacts divide among the layers.", shares),
      card(4, "Spectral peaks", "The strongest rhythms in the contact times.", peaks),
      card(4, "Entropy against chance", "0 is one layer; a full bar is an even spread over all.", entropy),
    ],
    parameters: { a: text, b: text },
    load: (get, parameters) => get("tie", parameters),
    show(answer) {
      const rhythm = answer.cycles >= 4 ? plural(answer.cycles, "cycle") : "too few cycles for a rhythm";
      fill(heading, personLink(answer.a), " and ", personLink(answer.b));
      fill(headline, figures([
        ["Contacts", count(answer.contacts), answer.active_days && `on ${plural(answer.active_days, "day")}`],
        ["Last contact", day(answer.last), `first on ${day(answer.first)}`],
        ["Layers", count(answer.layers), answer.layers && (answer.layers > 1 ? "multiplex" : "monoplex")],
        ["Regularity", rounded(answer.regularity), "energy of the top peaks"],
        ["Period", period(answer.period_minutes), rhythm],
        ["Periodicity", decimal(answer.periodicity), "how well it keeps time"],
      ]));
      if (answer.histogram) week(hours, answer.histogram, ordered(answer.fitted));
      fill(shares, answer.histogram ? shareBars(answer) : waiting());
      fill(peaks, peakBars(answer));
      fill(entropy, entropyBars(answer));
    },
  };
}
