import { address, fill, html } from "../dom.js";
import { count } from "../format.js";
import { legend, layerNames } from "../layers.js";
import { PAGING, number, oneOf, wholeNumber } from "../parameters.js";
import { TIE_COLUMNS, hint, id, pager, table, tieAddress } from "../parts.js";

const RANKINGS = {
  periodic: ["Most periodic", "periodicity", "Ties that keep a rhythm over four cycles or more."],
  regularity: ["Highest regularity", "regularity", "The energy of the top spectral peaks. It follows the number of contacts closely."],
  multiplex: ["Most multiplex", "entropy", "Ties spread most evenly over the layers."],
  monoplex: ["Strongest monoplex", "contacts", "Ties with the most contacts that keep to one layer. Choose a layer to see its own."],
};
// Ranges of minutes, as min_period and max_period.
const PERIODS = [
  ["Any", ","], ["Under a day", ",1380"], ["About a day", "1380,1500"],
  ["Days", "1500,9600"], ["About a week", "9600,10560"], ["Over a week", "10560,"],
];

const options = (pairs) => pairs.map(([text, value]) => html("option", { value }, text));

export function rankings() {
  const tabs = html("nav", { class: "tabs", "aria-label": "Rankings" });
  const [about, list] = [html("div"), html("div")];
  const [layer, periods] = [html("select"), html("select", {}, options(PERIODS))];
  const least = html("input", { type: "number", min: 1, step: 1, placeholder: 1 });
  const filters = html("div", { class: "filters" },
    html("label", {}, "Layer", layer), html("label", {}, "Period", periods), html("label", {}, "Fewest contacts", least));
  let shown = {};

  filters.addEventListener("change", () => {
    if (!least.reportValidity()) return;
    const [min_period, max_period] = periods.value.split(",");
    location.hash = address("rankings", { by: shown.by, layer: layer.value, min_contacts: least.value, min_period, max_period });
  });

  return {
    title: "Rankings",
    nodes: [html("h1", {}, "Rankings"), tabs, html("section", { class: "card" }, about, filters, list)],
    parameters: { by: oneOf(() => Object.keys(RANKINGS)), layer: oneOf(() => layerNames), min_contacts: wholeNumber(0), min_period: number, max_period: number, ...PAGING },
    load: (get, parameters) => get("rankings", parameters),
    show({ ties, total }, parameters) {
      const { by = "periodic", offset = 0 } = parameters;
      const [, key, meaning] = RANKINGS[by];
      fill(tabs, Object.entries(RANKINGS).map(([name, [title]]) =>
        html("a", { href: address("rankings", { ...parameters, by: name, offset: null }), "aria-current": name === by ? "page" : null }, title)));
      fill(about, hint(meaning));
      fill(layer, options([["Any", ""], ...layerNames.map((name) => [name, name])]));
      if (JSON.stringify(parameters) !== JSON.stringify(shown)) {
        layer.value = parameters.layer ?? "";
        periods.value = [parameters.min_period, parameters.max_period].join();
        least.value = parameters.min_contacts ?? "";
        shown = parameters;
      }
      const columns = [
        { title: "Rank", number: true, cell: (_, at) => count(Number(offset) + at + 1) },
        { title: "Tie", cell: (tie) => html("a", { href: tieAddress(tie) }, id(tie.a), " – ", id(tie.b)) },
        ...TIE_COLUMNS,
      ];
      fill(list, legend(), table(columns, ties, { key, order: "desc" }), pager("rankings", parameters, ties.length, total));
    },
  };
}
