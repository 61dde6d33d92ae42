// Search for people, and rank them by any of their indicators.

import { chosenColumns, columnsOf, sortNames } from "../columns.js";
import { address, fill, html } from "../dom.js";
import { PAGING, oneOf, order, text } from "../parameters.js";
import { hint, id, personLink } from "../parts.js";
import { pager, table } from "../tables.js";

const USUAL_COLUMNS = ["ties", "contacts", "core_ties", "entropy", "new_ties", "rhythmic_ties", "fading_ties", "expected_ties"];

const withDefaults = (parameters) => ({ by: "ties", ...parameters });

function explanation({ q }, total, pseudonyms) {
  if (!q) return "Choose a heading or an indicator to rank people by it.";
  return [
    "Ids that contain “", id(q), "”, whatever their case, accents and spacing of numbers.",
    pseudonyms && !total && " The ids here are pseudonyms, so a real id finds nobody.",
  ];
}

export function people() {
  const about = html("div");
  const indicator = html("select");
  const list = html("div");
  let shown = {};
  const link = (by, order) => address("people", { q: shown.q, by, order });
  indicator.addEventListener("change", () => (location.hash = link(indicator.value)));
  return {
    title: "People",
    nodes: [
      html("h1", {}, "People"),
      html("section", { class: "card" }, about, html("div", { class: "filters" }, html("label", {}, "Rank by", indicator)), list),
    ],
    parameters: { q: text, by: oneOf(() => sortNames("people")), order, ...PAGING },
    load: (get, parameters) => get("people", withDefaults(parameters)),
    show(answer, given, status) {
      const parameters = withDefaults(given);
      const { by, order = "desc" } = parameters;
      fill(about, hint(explanation(parameters, answer.total, status.pseudonyms)));
      fill(indicator, columnsOf("people").filter(({ sorts }) => sorts).map(({ name, label }) => html("option", { value: name }, label)));
      if (by !== shown.by) indicator.value = by;
      shown = parameters;
      const columns = [
        { label: "Person", cell: (person) => personLink(person.id) },
        ...chosenColumns("people", [by, ...USUAL_COLUMNS]),
      ];
      fill(list, table(columns, answer.people, { name: by, order, link }), pager("people", parameters, answer.people.length, answer.total));
    },
  };
}
