// The alerts, with their recordings.

import { address, get } from "../api.js";
import { badge, card, element, note, setMessage } from "../dom.js";
import { count, frequency, time } from "../format.js";
import { Table } from "../table.js";

const MOST_ALERTS = 2000;
const KINDS = new Map([
  ["new_emitter", ["New emitter", "accent"]],
  ["unlisted", ["Not on the list", "warn"]],
  ["over_mask", ["Over the mask", "bad"]],
  ["raised_floor", ["Raised floor", "warn"]],
  ["silent", ["Silent sensor", "bad"]],
]);
const kindOf = (alert) => KINDS.get(alert.kind) ?? ["Other"];

function recording(alert, isHub) {
  if (!alert.recording) return null;
  if (!alert.recording_files.length)
    return note(isHub ? `On its station, as ${alert.recording}` : "No longer kept");
  const link = (path) =>
    element(
      "a",
      { href: address(path), download: "", "data-key": path },
      path.endsWith("-data") ? "Samples" : "Metadata",
    );
  return element("div", { class: "buttons" }, alert.recording_files.map(link).reverse());
}

export class Alerts {
  takesSpan = true;
  intervalMs = 3000;

  constructor() {
    this.table = new Table({
      heading: "Alerts",
      stacks: true,
      words: (each) => [kindOf(each)[0], each.sensor, each.watch, each.text].join(" "),
      columns: [
        { heading: "Time", kind: "time", key: (each) => each.time, cell: (each) => time(each.time) },
        { heading: "Kind", key: (each) => each.kind, cell: (each) => badge(...kindOf(each)) },
        {
          heading: "Sensor",
          kind: "name extra",
          key: (each) => each.sensor,
          cell: (each) => each.sensor,
          isUseful: () => this.isHub,
        },
        {
          heading: "Frequency",
          kind: "number",
          key: (each) => each.center_hz,
          cell: (each) => each.center_hz !== null && frequency(each.center_hz),
        },
        { heading: "What happened", kind: "prose", cell: (each) => each.text },
        {
          heading: "Recording",
          kind: "name extra",
          cell: (each) => recording(each, this.isHub),
          isUseful: (rows) => rows.some((each) => each.recording),
        },
      ],
    });
    this.caution = note();
    this.root = card(this.table.parts, this.caution);
  }

  load({ query }) {
    return get("alerts", { ...query, limit: MOST_ALERTS });
  }

  show(alerts, choices, status) {
    this.isHub = status.is_hub;
    this.table.show(alerts, "No alert was raised in this time.");
    const cautions = [
      alerts.length === MOST_ALERTS &&
        `These are the latest ${count(MOST_ALERTS)}. Choose an earlier time to see the others.`,
      alerts.some((each) => each.recording_files.length) &&
        "A recording is SigMF. Save its samples and its metadata in one folder.",
    ];
    setMessage(this.caution, cautions.filter(Boolean).join(" "));
  }
}
