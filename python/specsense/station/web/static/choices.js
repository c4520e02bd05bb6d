// What the user has chosen. It stands in the address, so Back, Reload and bookmarks keep it.

const SHARED = ["sensor", "span", "from", "to"];

export function chosen() {
  const [view, parameters] = location.hash.slice(1).split("?");
  return { ...Object.fromEntries(new URLSearchParams(parameters)), view: view || "live" };
}

function hashOf({ view, ...others }) {
  const parameters = new URLSearchParams(Object.entries(others).filter(([, value]) => value)).toString();
  return parameters ? `#${view}?${parameters}` : `#${view}`;
}

export function choose(changes) {
  location.hash = hashOf({ ...chosen(), ...changes });
}

// To another view, with the same sensor and span.
export function linkTo(view, more = {}) {
  const present = chosen();
  return hashOf({ view, ...Object.fromEntries(SHARED.map((key) => [key, present[key]])), ...more });
}
