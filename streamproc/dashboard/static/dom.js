// Elements are built from nodes and text, never from markup, so an id is always shown as text.

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value != null) element.setAttribute(name, value);
  }
  element.append(...nodes(children));
  return element;
}

const nodes = (children) => children.flat(Infinity).filter((child) => child != null && child !== false);

export const html = (tag, attributes = {}, ...children) =>
  build(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Make `old` equal to `fresh`, keeping the nodes that can stay: with them stay focus and scroll. */
function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeName !== fresh.nodeName || old.nodeType !== Node.ELEMENT_NODE) {
    old.replaceWith(fresh);
    return;
  }
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) old.setAttribute(name, value);
  fill(old, [...fresh.childNodes]);
}

/** Give an element new contents. */
export function fill(element, ...children) {
  const old = [...element.childNodes];
  const fresh = nodes(children).map((child) => (child instanceof Node ? child : new Text(child)));
  fresh.forEach((child, at) => (old[at] ? patch(old[at], child) : element.append(child)));
  old.slice(fresh.length).forEach((child) => child.remove());
}

/** A query string, without the parameters that are blank. */
export const query = (parameters) =>
  String(new URLSearchParams(Object.entries(parameters).filter(([, v]) => v != null && v !== "")));

export const address = (view, parameters = {}) => `#/${view}?${query(parameters)}`.replace(/\?$/, "");

export const find = (selector) => document.querySelector(selector);

/** Put text in an element of the page's frame, which is hidden while it has none. */
export function say(selector, text) {
  const element = find(selector);
  fill(element, text);
  element.hidden = !text;
}
