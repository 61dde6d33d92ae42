// Requests to the dashboard's own JSON API.

import { query } from "./dom.js";

const DEADLINE_MS = 8000;

/** An answer from the server that is not a success. */
export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

function request(endpoint, parameters, options) {
  const token = sessionStorage.getItem("token");
  const headers = { Prefer: "missing-ok", ...(token && { Authorization: `Bearer ${token}` }) };
  return fetch(`api/${endpoint}?${query(parameters)}`, { headers, ...options });
}

export async function get(endpoint, parameters = {}) {
  const response = await request(endpoint, parameters, { signal: AbortSignal.timeout(DEADLINE_MS) });
  const answer = await response.json();
  if (answer.error) throw new Refusal(response.status, answer.error);
  return answer;
}
