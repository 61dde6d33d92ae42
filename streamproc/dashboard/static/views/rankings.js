// Rankings of ties, with their filters.

import { address, fill, html } from "../dom.js";
import { count, period } from "../format.js";
import { layerKey, layerNames } from "../layers.js";
import { PAGING, number, oneOf, wholeNumber } from "../parameters.js";
import { hint, id, tieAddress } from "../parts.js";
import { LAYERS_COLUMN, USUAL_TIE_COLUMNS, pager, tabLinks, table, tieColumns } from "../tables.js";

// Each has a title, its meaning, the column that orders it, and any further columns to show.
const RANKINGS = {
  periodic: ["Most periodic", "Ties that keep a rhythm, by the strength of the evidence for it.", "periodicity", "rhythm_days", "rhythm_kept"],
  fading: ["Fading", "Ties that were strong and are now unlikely to go on. Those that faded last come first.", "fades_on"],
  regularity: ["Highest regularity", "The energy of the top spectral peaks. It follows the number of contacts closely.", "regularity", "period_minutes"],
  multiplex: ["Most multiplex", "Ties spread most evenly over the layers.", "entropy"],
  monoplex: ["Strongest monoplex", "Ties with the most contacts that keep to one layer. Choose a layer to see its own.", "contacts"],
};
// The period of a tie's rhythm, as "min_period,max_period" in minutes.
const PERIODS = [
  ["Any", ","], ["Daily", "1440,1440"], ["Every 2 or 3 days", "2880,4320"],
  ["Weekly", "10080,10080"], ["Every 2 or 4 weeks", "20160,40320"],
];

const options = (pairs) => pairs.map(([text, value]) => html("option", { value }, text));

/** The usual periods, and the one in the address if that is another. */
function periodChoices({ min_period: least, max_period: most }) {
  const value = [least, most].join();
  if (PERIODS.some(([, usual]) => usual === value)) return PERIODS;
  const ends = [least != null && `from ${period(least)}`, most != null && `up to ${period(most)}`];
  return [...PERIODS, [`Custom: ${ends.filter(Boolean).join(" ")}`, value]];
}

export function rankings() {
  const tabs = html("nav", { class: "tabs", "aria-label": "Rankings" });
  const about = html("div");
  const layer = html("select");
  const periods = html("select");
  const least = html("input", { type: "number", min: 1, step: 1, placeholder: 1 });
  const filters = html("div", { class: "filters" },
    html("label", {}, "Layer", layer), html("label", {}, "Rhythm", periods), html("label", {}, "Fewest contacts", least));
  const list = html("div");
  let shown;

  /** The address of a ranking with the filters as they stand, even one that is still being typed. */
  function filtered(by) {
    const [min_period, max_period] = periods.value.split(",");
    const min_contacts = least.validity.valid && least.value ? least.valueAsNumber : null;
    return address("rankings", { by, layer: layer.value, min_contacts, min_period, max_period, limit: shown.limit });
  }

  function showTabs() {
    const ofTies = Object.entries(RANKINGS).map(([by, [title]]) => [title, filtered(by), by === (shown.by ?? "periodic")]);
    fill(tabs, tabLinks([...ofTies, ["People", address("people"), false]]));
  }

  function showFilters(parameters) {
    fill(layer, options([["Any", ""], ...layerNames.map((name) => [name, name])]));
    layer.value = parameters.layer ?? "";
    fill(periods, options(periodChoices(parameters)));
    if (JSON.stringify(parameters) === JSON.stringify(shown)) return; // Leave what is being typed.
    periods.value = [parameters.min_period, parameters.max_period].join();
    least.value = parameters.min_contacts ?? "";
    shown = parameters;
  }

  filters.addEventListener("input", showTabs);
  filters.addEventListener("change", () => {
    if (least.reportValidity()) location.hash = filtered(shown.by);
  });

  return {
    title: "Rankings",
    nodes: [html("h1", {}, "Rankings"), tabs, html("section", { class: "card" }, about, filters, list)],
    parameters: {
      by: oneOf(() => Object.keys(RANKINGS)),
      layer: oneOf(() => layerNames),
      min_contacts: wholeNumber(1),
      min_period: number,
      max_period: number,
      ...PAGING,
    },
    load: (get, parameters) => get("rankings", parameters),
    show({ ties, total }, parameters) {
      const { by = "periodic", offset = 0 } = parameters;
      const [, meaning, ordering, ...more] = RANKINGS[by];
      showFilters(parameters);
      showTabs();
      fill(about, hint(meaning));
      const columns = [
        { label: "Rank", number: true, cell: (_, at) => count(offset + at + 1) },
        { label: "Tie", cell: (tie) => html("a", { href: tieAddress(tie) }, id(tie.a), " – ", id(tie.b)) },
        ...tieColumns(ordering, ...more, ...USUAL_TIE_COLUMNS),
        LAYERS_COLUMN,
      ];
      fill(list, layerKey(), table(columns, ties, { name: ordering, order: "desc" }), pager("rankings", parameters, ties.length, total));
    },
  };
}
