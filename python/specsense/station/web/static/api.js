// Requests to the station.

// Relative, so that a reverse proxy may serve the page under any path.
const BASE = location.origin + location.pathname;
const PATIENCE_MS = 20000;

// The station answered, and its sentence says why it would not.
export class Refusal extends Error {}

export function address(path, parameters = {}) {
  const given = Object.entries(parameters).filter(([, value]) => value !== undefined && value !== "");
  return new URL(given.length ? `${path}?${new URLSearchParams(given)}` : path, BASE).href;
}

export async function request(path, parameters, signal) {
  const response = await fetch(address(path, parameters), { signal });
  if (response.ok) return response;
  const isOurs = response.headers.get("content-type")?.startsWith("text/plain");
  throw isOurs ? new Refusal((await response.text()).trim()) : new Error(`status ${response.status}`);
}

export async function get(name, parameters = {}, patienceMs = PATIENCE_MS) {
  return (await request(`api/${name}`, parameters, AbortSignal.timeout(patienceMs))).json();
}
