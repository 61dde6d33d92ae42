// What the views are made of.

import { address, html } from "./dom.js";
import { bar } from "./layers.js";

export const hint = (...text) => html("p", { class: "hint" }, text);

/** A titled box that is `span` of twelve columns wide. */
export const card = (span, title, about, ...body) =>
  html("section", { class: "card", style: `--span:${span}` }, html("h2", {}, title), hint(about), body);

/** Headline numbers, from [name, value, remark] rows. With an `age`, they are marked as that old. */
export const figures = (rows, age) =>
  rows.map(([name, value, remark]) =>
    html("div", { class: age ? "card stale" : "card" },
      html("dt", {}, name),
      html("dd", {}, value, html("small", {}, remark), age && html("small", {}, `as of ${age}`))));

/** Words and what they mean, from [word, meaning] rows. */
export const terms = (rows) =>
  html("dl", { class: "terms" }, rows.map(([word, meaning]) => html("div", {}, html("dt", {}, word), html("dd", {}, meaning))));

/** Labelled bars, from [name, value, parts, remark] rows. See `bar` for the parts. */
export const bars = (rows, layout = "") =>
  html("ul", { class: `bars ${layout}` }, rows.map(([name, value, parts, remark]) =>
    html("li", {}, html("div", {}, html("span", {}, name), html("span", {}, value)), bar(parts), remark && html("small", {}, remark))));

export const id = (text) => html("span", { class: "id" }, text);
export const personLink = (person) => html("a", { href: address("person", { id: person }) }, id(person));
export const tieAddress = ({ a, b }) => address("tie", { a, b });
export const otherPerson = (tie, person) => (tie.a === person ? tie.b : tie.a);
