// The badge, the count of alerts and the note, which say how far to trust the page.

import { find, say } from "./dom.js";
import { ago, plural, zone } from "./format.js";

const BADGES = {
  live: "Live",
  catching_up: "Catching up",
  stalled: "Stalled",
  cut_off: "Cut off",
  finished: "Complete",
  locked: "Locked",
};

let lastAnswer; // When the server last answered, in milliseconds.

function show(state, ...sentences) {
  document.body.dataset.state = state;
  say("#state", BADGES[state]);
  say("#note", sentences.filter(Boolean).join(" "));
  find("#unlock").hidden = state !== "locked";
}

export function showStatus({ state, note, ties, unreadable, outdated, source, recent_alerts, last_pulse_age_seconds: age }) {
  lastAnswer = Date.now();
  const isOld = (state === "stalled" || state === "cut_off") && age != null;
  show(state,
    ties === 0 && state !== "catching_up" && "There are no ties to show.",
    note,
    isOld && `The last pulse came ${ago(age)}.`,
    outdated && `${plural(outdated, "tie")} came from an earlier release, with no rhythm or outlook and with periodicity on its old scale.`,
    unreadable && `Skipped ${plural(unreadable, "unreadable message")}.`);
  say("#source", source);
  say("#alerts", recent_alerts ? plural(recent_alerts, "alert") : "");
  say("#zone", `Dates and times are in ${zone}.`);
}

export function showUnreachable() {
  show("cut_off",
    "The dashboard's server does not answer, so this page may be out of date.",
    lastAnswer && `It last answered ${ago((Date.now() - lastAnswer) / 1000)}.`,
    "Trying again.");
}

export function showLocked() {
  show("locked", sessionStorage.getItem("token") && "That is not the token.");
  find("#unlock [name=token]").focus();
}
