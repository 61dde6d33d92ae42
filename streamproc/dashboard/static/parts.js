// What the views are made of.

import { address, html } from "./dom.js";
import { count, day, decimal, period, plural, rounded } from "./format.js";
import { bar, mix } from "./layers.js";

export const PAGE = 25;

export const hint = (...text) => html("p", { class: "hint" }, text);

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

/** Labelled bars, from [name, value, parts] rows. */
export const bars = (rows) =>
  html("ul", { class: "bars" }, rows.map(([name, value, parts]) =>
    html("li", {}, html("div", {}, html("span", {}, name), html("span", {}, value)), bar(parts))));

export const id = (text) => html("span", { class: "id" }, text);
export const personLink = (person) => html("a", { href: address("person", { id: person }) }, id(person));
export const tieAddress = ({ a, b }) => address("tie", { a, b });
export const alterOf = (tie, ego) => (tie.a === ego ? tie.b : tie.a);

const measure = (key, title, format) => ({ key, title, number: true, cell: (tie) => format(tie[key]) });

export const TIE_COLUMNS = [
  { title: "Layers", cell: (tie) => mix(tie.shares) },
  measure("contacts", "Contacts", count),
  measure("entropy", "Entropy", decimal),
  measure("regularity", "Regularity", rounded),
  measure("periodicity", "Periodicity", decimal),
  measure("period_minutes", "Period", period),
  measure("last", "Last contact", day),
];

/** A table. `sorting` has the `key` and `order` in force and, if it can change, `link(key)`. */
export function table(columns, rows, sorting = {}) {
  const align = (column) => (column.number ? "number" : null);
  const heading = (column) => {
    const sorted = column.key && column.key === sorting.key ? `${sorting.order}ending` : null;
    const href = column.key && sorting.link?.(column.key);
    return html("th", { scope: "col", class: align(column), "aria-sort": sorted },
      href ? html("a", { href }, column.title) : column.title);
  };
  return html("div", { class: "scroll" }, html("table", {},
    html("thead", {}, html("tr", {}, columns.map(heading))),
    html("tbody", {}, rows.map((row, at) =>
      html("tr", {}, columns.map((column) => html("td", { class: align(column) }, column.cell(row, at))))))));
}

export function pager(view, parameters, shown, total) {
  const { offset = 0, limit = PAGE } = parameters;
  const link = (text, to) => html("a", { href: address(view, { ...parameters, offset: to || null }) }, text);
  const line = (...parts) => html("p", { class: "pager" }, parts.map((part) => html("span", {}, part)));
  if (!total) return line("Nothing matches.");
  if (!shown) {
    const lastPage = limit * Math.floor((total - 1) / limit);
    return line(`This page is past the end: the list has ${plural(total, "row")}.`, link("Last page", lastPage));
  }
  return line(
    `${count(offset + 1)} to ${count(offset + shown)} of ${count(total)}`,
    offset + shown < total && link("Next", offset + limit),
    offset > 0 && link("Previous", Math.max(0, offset - limit)));
}
