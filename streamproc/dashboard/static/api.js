// Requests to the dashboard's own JSON API.

import { html, query } from "./dom.js";

const DEADLINE_MS = 8000;

/** An answer from the server that is not a success. */
export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

function authorization() {
  const token = sessionStorage.getItem("token");
  return token ? { Authorization: `Bearer ${token}` } : {};
}

export async function get(endpoint, parameters = {}) {
  const response = await fetch(`api/${endpoint}?${query(parameters)}`, {
    headers: { Prefer: "missing-ok", ...authorization() },
    signal: AbortSignal.timeout(DEADLINE_MS),
  });
  const answer = await response.json();
  if (answer.error) throw new Refusal(response.status, answer.error);
  return answer;
}

/** Save one of the API's files. A plain link would not send the token. */
export async function download(file, queryString) {
  const response = await fetch(`api/${file}?${queryString}`, { headers: authorization() });
  if (!response.ok) throw new Refusal(response.status, (await response.json()).error);
  const href = URL.createObjectURL(await response.blob());
  html("a", { href, download: file }).click();
  URL.revokeObjectURL(href);
}
