// One person: their network, their indicators against everybody's, and their ties.

import { columnsOf, sortNames } from "../columns.js";
import { address, fill, html } from "../dom.js";
import { egoNetwork } from "../ego.js";
import { count, day, plural } from "../format.js";
import { label, layerKey, style } from "../layers.js";
import { PAGING, oneOf, order, text } from "../parameters.js";
import { bars, card, hint, id, otherPerson, personLink, tieAddress } from "../parts.js";
import { LAYERS_COLUMN, USUAL_TIE_COLUMNS, pager, tabLinks, table, tieColumns } from "../tables.js";

function tieTable({ id: self, ties }, { sort = "contacts", order = "desc", only }) {
  const link = (name, order) => address("person", { id: self, only, sort: name, order });
  const open = (tie) =>
    html("a", { href: tieAddress(tie), "aria-label": `Open the tie with ${otherPerson(tie, self)}` }, "Open");
  return table([
    { name: "id", label: "With", sorts: true, cell: (tie) => personLink(otherPerson(tie, self)) },
    { label: "Tie", cell: open },
    LAYERS_COLUMN,
    ...tieColumns(...USUAL_TIE_COLUMNS, only === "new" && "first", only === "fading" && "fades_on", sort),
  ], ties, { name: sort, order, link });
}

const tieTabs = ({ id, ties, new_ties, fading_ties }, { only, sort, order }) =>
  tabLinks([["All", undefined, ties], ["New", "new", new_ties], ["Fading", "fading", fading_ties]].map(([name, choice, number]) =>
    [`${name} (${count(number)})`, address("person", { id, only: choice, sort, order }), choice === only]));

const layerBars = (layers, key, total) =>
  bars(layers.map((layer) => [label(layer.name), count(layer[key]), [[layer[key] / total, style(layer.name).colour]]]));

/** Each known indicator, with a bar for the part of the population whose value is lower. */
function indicatorBars(row, percentiles) {
  const known = columnsOf("people").filter(({ name, sorts }) => sorts && row[name] != null);
  return bars(known.map(({ name, label, meaning, format }) => {
    const value = html("strong", {}, format(row[name]));
    const everybody = percentiles?.[name]; // 101 values, from the least to the greatest.
    if (!everybody) return [label, value, [], meaning];
    // The server keeps everybody's values in single precision.
    const lower = Math.max(0, everybody.filter((other) => other < Math.fround(row[name])).length - 1);
    const place = lower ? `Above ${lower}% of people` : "Among the lowest";
    return [label, value, [[lower / 100, "var(--strong)"]], `${place}; the median is ${format(everybody[50])}. ${meaning}`];
  }), "wide");
}

function summary({ ties, contacts, first, last, set_aside }) {
  return hint(`${plural(ties, "tie")} and ${plural(contacts, "contact")}, from ${day(first)} to ${day(last)}.`,
    set_aside && " They were set aside when the layers were learnt.");
}

export function person() {
  const heading = html("div");
  const network = html("div");
  const layers = html("div");
  const weights = html("div");
  const indicators = html("div");
  const tabs = html("nav", { class: "tabs", "aria-label": "Ties" });
  const ties = html("div");
  return {
    title: "Person",
    nodes: [
      heading,
      card(8, "Ego network", "Colour and shape give a tie's main layer, and width its contacts. Dashed lines are ties among the others.", network),
      html("div", { class: "stack", style: "--span:4" },
        card(4, "Ties per layer", "A tie in several layers counts in each.", layers),
        card(4, "Contacts per layer", "Each tie's contacts, divided by its shares.", weights)),
      card(12, "Against the population", "A bar shows the part of all people who have a lower value.", indicators),
      card(12, "Ties", "A new tie began in the last 28 days. A fading one was strong, and is now unlikely to go on. Choose a heading to sort.", tabs, ties),
    ],
    parameters: {
      id: text,
      sort: oneOf(() => ["id", ...sortNames("ties")]),
      only: oneOf(() => ["new", "fading"]),
      order,
      ...PAGING,
    },
    load: (get, parameters) => Promise.all([get("person", parameters), get("population")]),
    show([answer, { percentiles }], parameters) {
      const row = answer.person;
      const drawn = answer.network.ties.length;
      fill(heading, html("h1", {}, id(answer.id)), summary(row));
      fill(network, egoNetwork(answer.id, answer.network), layerKey(),
        drawn < row.ties && hint(`The ${drawn} strongest of ${count(row.ties)} ties are drawn.`));
      fill(layers, layerBars(answer.layers, "ties", row.ties));
      fill(weights, layerBars(answer.layers, "weight", answer.contacts));
      fill(indicators, indicatorBars(row, percentiles));
      fill(tabs, tieTabs(row, parameters));
      fill(ties, tieTable(answer, parameters), pager("person", parameters, answer.ties.length, answer.total));
    },
  };
}
