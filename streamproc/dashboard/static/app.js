// Chooses the view that the address names, and refreshes it every second.
//
// A view has:
//   title       for the browser's tab
//   nodes       its elements, which are made once
//   parameters  a reader for each parameter of its address (see parameters.js)
//   load(get, parameters)             asks the API
//   show(answer, parameters, status)  fills the elements

import { Refusal, download, get } from "./api.js";
import { legend, setLegend } from "./columns.js";
import { address, find, say } from "./dom.js";
import { setZone } from "./format.js";
import { setLayerNames } from "./layers.js";
import { readParameters } from "./parameters.js";
import { afterDrawing, beforeNavigation } from "./scrolling.js";
import { showLocked, showStatus, showUnreachable } from "./status.js";
import { overview } from "./views/overview.js";
import { people } from "./views/people.js";
import { person } from "./views/person.js";
import { rankings } from "./views/rankings.js";
import { tie } from "./views/tie.js";

const VIEWS = new Map(Object.entries({ overview, people, person, rankings, tie }));
const POLL_MS = 1000;

const main = find("main");
let current = {};
let timer;
let latestRefresh = 0;

/** Show a message in place of the view, or the view itself if there is none. */
function showInstead(message) {
  say("#problem", message);
  main.hidden = Boolean(message);
}

/** Ask for the status and the view's data. A failure is returned with what came before it. */
async function ask({ view, given }) {
  const outcome = {};
  try {
    if (!legend) setLegend(await get("legend"));
    const status = await get("status");
    outcome.status = status;
    setLayerNames(status.layers);
    setZone(status.timezone);
    outcome.unknown = status.ties === null || (status.ties === 0 && status.state === "catching_up");
    if (outcome.unknown) return outcome;
    Object.assign(outcome, readParameters(given, view.parameters));
    outcome.answer = await view.load(get, outcome.parameters);
  } catch (error) {
    outcome.failure = error;
  }
  return outcome;
}

/** The next refresh waits for this one, however slow it is. */
async function refresh() {
  clearTimeout(timer);
  const thisRefresh = ++latestRefresh;
  const { status, unknown, parameters, ignored, answer, failure } = await ask(current);
  if (thisRefresh !== latestRefresh) return;
  if (failure?.status === 401) {
    showInstead("");
    main.hidden = true;
    showLocked();
    return;
  }
  if (!document.hidden) timer = setTimeout(refresh, POLL_MS);
  if (failure && !(failure instanceof Refusal)) {
    showUnreachable();
    if (!current.drawn) showInstead("This view cannot be shown until the server answers.");
    return;
  }
  if (status) showStatus(status);
  say("#ignored", ignored?.length ? `Left out of the address, as this view has no such choice: ${ignored.join(", ")}.` : "");
  if (failure) return showInstead(failure.message);
  if (unknown) return showInstead("The network is unknown: no tie has been read yet.");
  showInstead("");
  current.view.show(answer, parameters, status);
  if (!current.drawn && current.takesFocus) main.focus({ preventScroll: true });
  current.drawn = true;
  afterDrawing();
}

function route() {
  const [, path, search] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/);
  const name = VIEWS.has(path) ? path : "overview";
  const given = Object.fromEntries(new URLSearchParams(search));
  const subject = JSON.stringify([name, given.id, given.a, given.b]);
  const isNewSubject = subject !== current.subject;
  beforeNavigation({ isNewSubject, isNewPage: given.offset !== current.given?.offset });
  if (isNewSubject) {
    main.querySelectorAll(".chart").forEach((chart) => Plotly.purge(chart));
    const view = VIEWS.get(name)();
    main.replaceChildren(...view.nodes);
    document.title = `${view.title} · streamproc`;
    const takesFocus = current.view && !find("#search").contains(document.activeElement);
    current = { subject, view, takesFocus, drawn: false };
    main.hidden = true;
  }
  current.given = given;
  say("#problem", "");
  say("#ignored", "");
  find("#search [name=q]").value = (name === "people" && given.q) || "";
  for (const link of document.querySelectorAll("header nav a")) {
    link.ariaCurrent = link.hash === address(name) ? "page" : null;
  }
  refresh();
}

function onSubmit(selector, handle) {
  find(selector).addEventListener("submit", (event) => {
    event.preventDefault();
    handle(event.target.elements);
  });
}

onSubmit("#search", ({ q }) => (location.hash = address("people", { q: q.value.trim() })));
onSubmit("#unlock", ({ token }) => {
  sessionStorage.setItem("token", token.value.trim());
  token.value = "";
  refresh();
});
main.addEventListener("click", async ({ target }) => {
  if (!target.dataset.file || "busy" in main.dataset) return;
  main.dataset.busy = "";
  await download(target.dataset.file, target.dataset.query).catch((error) => alert(`The download failed: ${error.message}`));
  delete main.dataset.busy;
});
find("#alerts").addEventListener("click", () => scrollTo(0, 0)); // Recent alerts lead the Overview.
addEventListener("hashchange", route);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
route();
