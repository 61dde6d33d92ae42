// An ego network. The people with whom one has a tie stand on a ring, grouped by the tie's main layer.

import { address, svg } from "./dom.js";
import { plural } from "./format.js";
import { layerNames, mainLayer, style } from "./layers.js";
import { otherPerson, tieAddress } from "./parts.js";

const RADIUS = 170;
const LONGEST_LABEL = 14;

/** Both ends of a long id. The tooltip and the table of ties have all of it. */
function shortened(id) {
  const characters = [...id];
  if (characters.length <= LONGEST_LABEL) return id;
  return [...characters.slice(0, LONGEST_LABEL - 6), "…", ...characters.slice(-5)].join("");
}

function placePeople(ego, ties) {
  const strongest = Math.max(...ties.map((tie) => tie.contacts));
  const others = ties.map((tie) => ({ tie, id: otherPerson(tie, ego), layer: mainLayer(tie.shares) }));
  others.sort((x, y) => layerNames.indexOf(x.layer) - layerNames.indexOf(y.layer) || (x.id < y.id ? -1 : 1));
  return others.map((other, at) => {
    const angle = 2 * Math.PI * ((at + 0.5) / others.length - 0.25);
    const strength = Math.sqrt(other.tie.contacts / strongest);
    return { ...other, angle, strength, x: RADIUS * Math.cos(angle), y: RADIUS * Math.sin(angle) };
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
  const others = placePeople(ego, ties);
  const places = new Map(others.map((other) => [other.id, other]));
  const chord = (link) => {
    const from = places.get(link.a);
    const to = places.get(link.b);
    return edge(link, `M${from.x} ${from.y}Q${(from.x + to.x) / 4} ${(from.y + to.y) / 4} ${to.x} ${to.y}`, 1.5, 0.8);
  };
  const reach = RADIUS + 24 + 8 * Math.max(...others.map((other) => shortened(other.id).length));
  return svg("svg", { class: "ego", viewBox: [-reach, -reach, 2 * reach, 2 * reach].join(" "), role: "group", "aria-label": "Ego network" },
    svg("g", { "stroke-dasharray": "4 3" }, links.map(chord)),
    svg("g", {}, others.map(({ tie, x, y, strength }) => edge(tie, `M0 0L${x} ${y}`, 1 + 5 * strength, 0.75))),
    svg("g", {}, others.map(node)),
    svg("circle", { r: 13, fill: "var(--ink)", stroke: "var(--card)", "stroke-width": 3 }));
}
