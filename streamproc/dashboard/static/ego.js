// An ego network: alters on a ring, grouped by their tie's main layer. Every alter is a link.

import { address, svg } from "./dom.js";
import { plural } from "./format.js";
import { mainLayer, layerNames, style } from "./layers.js";
import { alterOf, tieAddress } from "./parts.js";

const RADIUS = 170;
const LONGEST_LABEL = 14;

const shortened = (text) =>
  [...text].length > LONGEST_LABEL ? `${[...text].slice(0, LONGEST_LABEL - 1).join("")}…` : text;

function placeAlters(ego, ties) {
  const strongest = Math.max(...ties.map((tie) => tie.contacts));
  const alters = ties.map((tie) => ({ tie, id: alterOf(tie, ego), layer: mainLayer(tie.shares) }));
  alters.sort((x, y) => layerNames.indexOf(x.layer) - layerNames.indexOf(y.layer) || (x.id < y.id ? -1 : 1));
  return alters.map((alter, at) => {
    const angle = 2 * Math.PI * ((at + 0.5) / alters.length - 0.25);
    const strength = Math.sqrt(alter.tie.contacts / strongest);
    return { ...alter, angle, strength, x: RADIUS * Math.cos(angle), y: RADIUS * Math.sin(angle) };
  });
}

const describe = (tie) =>
  svg("title", {}, `${tie.a} and ${tie.b}: ${plural(tie.contacts, "contact")}, mostly ${mainLayer(tie.shares) ?? "unknown"}`);

const edge = (tie, d, width, opacity) =>
  svg("a", { href: tieAddress(tie), tabindex: -1 }, describe(tie),
    svg("path", { d, fill: "none", stroke: style(mainLayer(tie.shares)).colour, "stroke-width": width, opacity }));

function node({ id, tie, layer, angle, strength, x, y }) {
  const left = Math.cos(angle) < 0;
  const degrees = (180 * angle) / Math.PI + (left ? 180 : 0);
  return svg("a", { href: address("person", { id }) }, describe(tie),
    svg("path", { d: style(layer).shape, fill: style(layer).colour, transform: `translate(${x} ${y}) scale(${5 + 6 * strength})` }),
    svg("text", {
      transform: `rotate(${degrees}) translate(${(left ? -1 : 1) * (RADIUS + 16)})`,
      "text-anchor": left ? "end" : "start",
      "dominant-baseline": "middle",
    }, shortened(id)));
}

export function egoNetwork(ego, { ties, links }) {
  const alters = placeAlters(ego, ties);
  const places = new Map(alters.map((alter) => [alter.id, alter]));
  const chord = (link) => {
    const [from, to] = [places.get(link.a), places.get(link.b)];
    return edge(link, `M${from.x} ${from.y}Q${(from.x + to.x) / 4} ${(from.y + to.y) / 4} ${to.x} ${to.y}`, 1.5, 0.8);
  };
  const reach = RADIUS + 24 + 8 * Math.max(...alters.map((alter) => shortened(alter.id).length));
  return svg("svg", { class: "ego", viewBox: [-reach, -reach, 2 * reach, 2 * reach].join(" "), role: "group", "aria-label": "Ego network" },
    svg("g", { "stroke-dasharray": "4 3" }, links.map(chord)),
    svg("g", {}, alters.map(({ tie, x, y, strength }) => edge(tie, `M0 0L${x} ${y}`, 1 + 5 * strength, 0.75))),
    svg("g", {}, alters.map(node)),
    svg("circle", { r: 13, fill: "var(--ink)", stroke: "var(--card)", "stroke-width": 3 }));
}
