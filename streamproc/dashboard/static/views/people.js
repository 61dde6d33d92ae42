import { fill, html } from "../dom.js";
import { count } from "../format.js";
import { PAGING, text } from "../parameters.js";
import { hint, id, pager, personLink, table } from "../parts.js";

const COLUMNS = [
  { title: "Person", cell: (person) => personLink(person.id) },
  { title: "Ties", number: true, cell: (person) => count(person.ties) },
];

export function people() {
  const list = html("section", { class: "card", style: "--span:6" });
  return {
    title: "People",
    nodes: [html("h1", {}, "People"), list],
    parameters: { q: text, ...PAGING },
    load: (get, parameters) => get("people", parameters),
    show(answer, parameters) {
      fill(list,
        parameters.q ? hint("Ids that contain “", id(parameters.q), "”.") : hint("Those with the most ties come first."),
        table(COLUMNS, answer.people),
        pager("people", parameters, answer.people.length, answer.total));
    },
  };
}
