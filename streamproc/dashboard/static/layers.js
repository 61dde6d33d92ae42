// How a layer looks. It has a shape and a dash pattern as well as the colour that the report gives it.

import { legend } from "./columns.js";
import { html, svg } from "./dom.js";
import { percent } from "./format.js";

const MARKS = [
  { dash: "solid", shape: "M-1 0a1 1 0 1 0 2 0a1 1 0 1 0-2 0" },
  { dash: "dash", shape: "M-.85-.85h1.7v1.7h-1.7z" },
  { dash: "dot", shape: "M0-1L1 .9H-1z" },
  { dash: "dashdot", shape: "M0-1L1 0L0 1L-1 0z" },
  { dash: "longdash", shape: "M0 1L1-.9H-1z" },
  { dash: "longdashdot", shape: "M-1-.35h.65V-1h.7v.65H1v.7H.35V1h-.7V.35H-1z" },
  { dash: "2px,6px", shape: "M-1-1H1L-1 1H1z" },
  { dash: "12px,3px", shape: "M-.9-1L1 0L-.9 1z" },
];
const UNKNOWN = { ...MARKS[0], colour: "#8793a1" };

export let layerNames = [];
export const setLayerNames = (current) => (layerNames = current);

/** A layer's {colour, dash, shape}, by its place in the basis. */
export function style(name) {
  const at = layerNames.indexOf(name);
  return MARKS[at] ? { ...MARKS[at], colour: legend.layer_colours[at] } : UNKNOWN;
}

/** A tie's [name, share] pairs in the basis's order, and the name of its largest. */
export const ordered = (shares) =>
  Object.entries(shares).sort(([x], [y]) => layerNames.indexOf(x) - layerNames.indexOf(y));
export const mainLayer = (shares) => ordered(shares).sort(([, x], [, y]) => y - x)[0]?.[0];

const symbol = (name) =>
  svg("svg", { viewBox: "-1 -1 2 2", "aria-hidden": true },
    svg("path", { d: style(name).shape, fill: style(name).colour }));

export const label = (name, ...more) =>
  html("span", { class: "layer" }, symbol(name), html("bdi", {}, name), more);

export const layerKey = () => html("div", { class: "legend" }, layerNames.map((name) => label(name)));

/** A bar of [fraction, colour] parts. */
export const bar = (parts) =>
  html("div", { class: "bar", "aria-hidden": true },
    parts.map(([part, colour]) => html("span", { style: `width:${100 * part}%;background:${colour}` })));

/** A tie's shares, small enough for a table. */
export const mix = (shares) =>
  html("div", { class: "mix" },
    bar(ordered(shares).map(([name, share]) => [share, style(name).colour])),
    html("span", { class: "legend" }, ordered(shares).map(([name, share]) =>
      html("span", { class: "layer", title: name },
        symbol(name), html("span", { class: "unseen" }, name), percent(share)))));
