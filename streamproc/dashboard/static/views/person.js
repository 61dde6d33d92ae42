import { address, fill, html } from "../dom.js";
import { egoNetwork } from "../ego.js";
import { count, plural } from "../format.js";
import { label, legend, style } from "../layers.js";
import { PAGING, oneOf, text } from "../parameters.js";
import { TIE_COLUMNS, alterOf, bars, card, hint, id, pager, personLink, table, tieAddress } from "../parts.js";

function tieTable({ id: ego, ties }, parameters) {
  const { sort: key = "contacts", order = "desc" } = parameters;
  const next = (sort) => ((sort === key ? order === "desc" : sort === "id") ? "asc" : "desc");
  const link = (sort) => address("person", { id: ego, sort, order: next(sort) });
  const open = (tie) =>
    html("a", { href: tieAddress(tie), "aria-label": `Open the tie with ${alterOf(tie, ego)}` }, "Open");
  return table([
    { key: "id", title: "With", cell: (tie) => personLink(alterOf(tie, ego)) },
    { title: "Tie", cell: open },
    ...TIE_COLUMNS,
  ], ties, { key, order, link });
}

const layerBars = (layers, key, total) =>
  bars(layers.map((layer) => [label(layer.name), count(layer[key]), [[layer[key] / total, style(layer.name).colour]]]));

export function person() {
  const [heading, network, layers, weights, ties] = Array.from({ length: 5 }, () => html("div"));
  return {
    title: "Person",
    nodes: [
      heading,
      card(8, "Ego network", "Colour and shape give a tie's main layer, and width its contacts. Dashed lines join alters who have a tie.", network),
      html("div", { class: "stack", style: "--span:4" },
        card(4, "Ties per layer", "A multiplex tie counts in each of its layers.", layers),
        card(4, "Contacts per layer", "The sum of the ties' weights.", weights)),
      card(12, "Ties", "Choose a heading to sort.", ties),
    ],
    parameters: { id: text, sort: text, order: oneOf(() => ["asc", "desc"]), ...PAGING },
    load: (get, parameters) => get("person", parameters),
    show(answer, parameters) {
      const drawn = answer.network.ties.length;
      fill(heading, html("h1", {}, id(answer.id)), hint(`${plural(answer.total, "tie")}, ${plural(answer.contacts, "contact")}`));
      fill(network, egoNetwork(answer.id, answer.network), legend(),
        drawn < answer.total && hint(`The ${drawn} strongest of ${count(answer.total)} ties are drawn.`));
      fill(layers, layerBars(answer.layers, "ties", answer.total));
      fill(weights, layerBars(answer.layers, "weight", answer.contacts));
      fill(ties, tieTable(answer, parameters), pager("person", parameters, answer.ties.length, answer.total));
    },
  };
}
