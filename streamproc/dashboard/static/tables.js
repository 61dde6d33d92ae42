// Tables that sort, turn their pages and can be downloaded.

import { chosenColumns } from "./columns.js";
import { address, html, query } from "./dom.js";
import { count, plural } from "./format.js";
import { mix } from "./layers.js";
import { rhythmTime } from "./rhythm.js";

const PAGE_ROWS = 25;
export const USUAL_TIE_COLUMNS = ["contacts", "entropy", "periodicity", "rhythm_days", "outlook", "last"];
export const LAYERS_COLUMN = { label: "Layers", cell: (tie) => mix(tie.shares) };

const rhythmCell = (tie) => (tie.rhythm_days ? rhythmTime(tie) : "–");

/** The declared columns of these names. A rhythm is given in words. */
export const tieColumns = (...names) =>
  chosenColumns("ties", names)
    .map((column) => (column.name === "rhythm_days" ? { ...column, number: false, cell: rhythmCell } : column));

/** A table. `sorting` has the column `name` and the `order` in force, and `link(name, order)` if they can change. */
export function table(columns, rows, sorting) {
  const align = (column) => (column.number ? "number" : null);
  const heading = (column) => {
    const isSorted = column.name === sorting.name;
    const firstOrder = column.number ? "desc" : "asc";
    const reversed = sorting.order === "desc" ? "asc" : "desc";
    const href = column.sorts && sorting.link?.(column.name, isSorted ? reversed : firstOrder);
    return html("th", { scope: "col", class: align(column), title: column.meaning, "aria-sort": isSorted ? `${sorting.order}ending` : null },
      href ? html("a", { href }, column.label) : column.label);
  };
  return html("div", { class: "scroll" }, html("table", {},
    html("thead", {}, html("tr", {}, columns.map(heading))),
    html("tbody", {}, rows.map((row, at) =>
      html("tr", {}, columns.map((column) => html("td", { class: align(column) }, column.cell(row, at))))))));
}

/** The line under a table of a view, which has the same name as its path in the API. */
export function pager(view, parameters, shown, total) {
  const { offset = 0, limit = PAGE_ROWS, ...wholeList } = parameters;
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
    offset > 0 && link("Previous", Math.max(0, offset - limit)),
    html("button", { "data-file": `${view}.csv`, "data-query": query(wholeList) }, "Download CSV"));
}

/** Links that choose among lists, from [text, address, isCurrent] rows. */
export const tabLinks = (rows) =>
  rows.map(([text, href, isCurrent]) => html("a", { href, "aria-current": isCurrent ? "page" : null }, text));
