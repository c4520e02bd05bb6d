// Shows the chosen view, and keeps it and the station's status up to date.

import { Refusal, get } from "./api.js";
import { showAbsence, showStatus } from "./banner.js";
import { chosen, linkTo } from "./choices.js";
import { Controls, spanOf } from "./controls.js";
import { badge, element, setChildren, setMessage, setText } from "./dom.js";
import { count } from "./format.js";
import { loadBokeh } from "./plot.js";
import { Alerts } from "./views/alerts.js";
import { Downloads } from "./views/downloads.js";
import { Emitters } from "./views/emitters.js";
import { Live } from "./views/live.js";
import { Occupancy } from "./views/occupancy.js";
import { Sensors } from "./views/sensors.js";

// A view has a `root`, a `load(choices, status)` that fetches, and a `show` that takes what that gave.
const VIEWS = new Map(
  Object.entries({ Live, Emitters, Occupancy, Alerts, Sensors, Downloads }).map(([heading, View]) => [
    heading.toLowerCase(),
    { heading, view: new View() },
  ]),
);
const STATUS_INTERVAL_MS = 2000;
const STATUS_PATIENCE_MS = 6000;
// An open page keeps the station busy for a tenth of the time at most, however slow that machine is.
const REST_PER_WORK = 9;

const byId = (id) => document.getElementById(id);
const controls = new Controls(byId("controls"));
let status = null;
let turn = 0;
let timer = null;

function current() {
  const choices = chosen();
  const name = VIEWS.has(choices.view) ? choices.view : "live";
  return { choices, name, ...VIEWS.get(name) };
}

function showFrame() {
  const { choices, name, heading, view } = current();
  const alerts = status?.alerts_in_last_day;
  const links = [...VIEWS].map(([key, each]) => {
    const news = key === "alerts" && alerts ? badge(count(alerts), "bad") : null;
    const title = news && `${count(alerts)} in the last 24 hours`;
    return element(
      "a",
      { href: linkTo(key), title, "data-key": key, "aria-current": key === name && "page" },
      each.heading,
      news,
    );
  });
  setChildren(byId("views"), links);
  if (!status) return;
  document.title = `${heading} · ${status.title}`;
  setText(byId("title"), status.title);
  setText(byId("version"), `specsense ${status.version}`);
  controls.show(view, choices, status);
}

async function refresh() {
  const ownTurn = ++turn;
  const { choices, name, view } = current();
  clearTimeout(timer);
  if (!status || document.hidden) return;
  let workMs = 0;
  try {
    const beganMs = performance.now();
    const answer = await view.load({ ...choices, query: spanOf(choices, status) }, status);
    workMs = performance.now() - beganMs;
    if (view.hasChart) await loadBokeh();
    if (ownTurn !== turn) return;
    view.root.hidden = false;
    await view.show(answer, choices, status);
    setMessage(byId("failure"), "");
    byId("view").dataset.shown = name;
  } catch (error) {
    if (ownTurn !== turn) return;
    // What is on the page may be of another sensor or span than the one that was refused.
    view.root.hidden ||= error instanceof Refusal;
    const isGone = document.body.classList.contains("is-gone");
    const failure = isGone ? "" : `This view is stale, since it could not be renewed (${error.message}).`;
    setMessage(byId("failure"), error instanceof Refusal ? error.message : failure);
  }
  if (ownTurn !== turn) return;
  document.body.classList.remove("is-loading");
  timer = setTimeout(refresh, Math.max(view.intervalMs - workMs, REST_PER_WORK * workMs));
}

function open() {
  const { view } = current();
  if (view.hasChart) loadBokeh().catch(() => {}); // It loads beside the data, and `refresh` tells of a failure
  if (byId("view").firstChild !== view.root) {
    byId("view").replaceChildren(view.root);
    setMessage(byId("failure"), "");
  }
  delete byId("view").dataset.shown;
  document.body.classList.add("is-loading");
  showFrame();
  refresh();
}

async function checkStatus() {
  const wasAway = !status || document.body.classList.contains("is-gone");
  try {
    status = await get("status", {}, STATUS_PATIENCE_MS);
    showStatus(status);
    showFrame();
    if (wasAway) refresh();
  } catch (error) {
    showAbsence(status, error instanceof Refusal ? error.message : undefined);
  }
  setTimeout(checkStatus, STATUS_INTERVAL_MS);
}

addEventListener("hashchange", open);
addEventListener("resize", () => {
  clearTimeout(timer);
  timer = setTimeout(refresh, 200);
});
document.addEventListener("visibilitychange", open);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", refresh);
checkStatus();
open();
