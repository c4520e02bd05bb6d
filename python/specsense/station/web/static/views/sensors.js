// Each sensor's health, the store's size, and a hub's counts of messages.

import { get } from "../api.js";
import { linkTo } from "../choices.js";
import { badge, card, element, note, setChildren, setText } from "../dom.js";
import { count, duration, frequencyRange, percent, size, time } from "../format.js";
import { Table } from "../table.js";

const KEPT = {
  minutes: "Minutes",
  ten_minutes: "Ten minutes",
  hours: "Hours",
  days: "Days",
  events: "Events",
  alerts: "Alerts",
};

function health(sensor) {
  if (sensor.connection === "offline") return ["Offline", "bad"];
  if (sensor.trouble) return ["No radio", "bad"];
  if (!sensor.is_flowing) return ["Silent", "bad"];
  if (!sensor.is_current) return ["Old data", "warn"];
  return sensor.clipped_share > 0 ? ["Overloaded", "warn"] : ["Live", "good"];
}

function watchText(watch) {
  const share = watch.share < 1 ? `, ${Math.round(100 * watch.share)}% of the time` : "";
  return `${watch.name}: ${frequencyRange(watch.low_hz, watch.high_hz)}${watch.is_swept ? ", swept" : ""}${share}`;
}

function details(sensor) {
  const position = Number.isFinite(sensor.latitude) && `${sensor.latitude}°, ${sensor.longitude}°`;
  const lines = [
    sensor.trouble,
    sensor.clipped_share > 0 &&
      `${percent(sensor.clipped_share)} of its latest frames were clipped. Lower its gain.`,
    sensor.is_flowing &&
      !sensor.is_current &&
      "Its readings are old when they arrive. If that lasts, check its clock.",
    sensor.learning_left_s > 0 &&
      `It learns what is usual for another ${duration(Math.round(sensor.learning_left_s))}.`,
    [sensor.place, position].filter(Boolean).join(", "),
    sensor.device && `Radio: ${sensor.device}`,
    ...(Array.isArray(sensor.watches) ? sensor.watches.filter(Boolean).map(watchText) : []),
  ];
  return element(
    "ul",
    {},
    lines.filter(Boolean).map((line) => element("li", {}, String(line))),
  );
}

const tiles = (pairs) =>
  pairs.map(([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, value)));

export class Sensors {
  intervalMs = 2000;

  constructor() {
    const counter = (heading, key) => ({
      heading,
      kind: "number extra",
      key: (each) => each[key],
      cell: (each) => count(each[key]),
      isUseful: (rows) => rows.some((each) => each[key] !== null),
    });
    const link = (each) =>
      element("a", { href: linkTo("live", { sensor: each.name }), "data-key": each.name }, each.name);
    this.table = new Table({
      heading: "Sensors",
      sortedBy: "Health",
      stacks: true,
      words: (each) => [each.name, each.place, health(each)[0]].join(" "),
      columns: [
        { heading: "Sensor", kind: "name", key: (each) => each.name, cell: link },
        {
          heading: "Health",
          key: (each) => ["bad", "warn", "good"].indexOf(health(each)[1]),
          cell: (each) => badge(...health(each)),
        },
        { heading: "About", kind: "prose", cell: details },
        {
          heading: "Last reading",
          kind: "time extra",
          key: (each) => each.last_seen,
          cell: (each) => time(each.last_seen),
        },
        counter("Dropped frames", "dropped_frames"),
        counter("Gaps", "gaps"),
        counter("Reopenings", "reopenings"),
        counter("Lost messages", "lost_messages"),
      ],
    });
    this.meter = element("meter", { "aria-label": "The store's use of its size limit" });
    this.usage = element("p");
    this.kept = element("dl", { class: "tiles" });
    this.counters = element("dl", { class: "tiles" });
    this.messages = card(element("h2", {}, "Messages since the hub started"), this.counters);
    this.messages.hidden = true;
    const rule = note(
      "When it is nine tenths full, the oldest detail is dropped. Statistics of each length of time, events and alerts reach back to:",
    );
    this.root = element(
      "div",
      {},
      card(this.table.parts),
      this.messages,
      card(element("h2", {}, "Store"), this.usage, this.meter, rule, this.kept),
    );
  }

  load() {
    return get("sensors");
  }

  show(sensors, choices, { store, counters }) {
    this.table.show(sensors, "No sensor has been heard from yet.");
    this.meter.value = store.used_bytes / store.limit_bytes;
    setText(
      this.usage,
      `It holds ${size(store.used_bytes)} of its limit of ${size(store.limit_bytes)} (${percent(this.meter.value)}).`,
    );
    setChildren(
      this.kept,
      tiles(
        Object.entries(KEPT).map(([kind, name]) => [
          name,
          store.oldest[kind] ? time(store.oldest[kind]).slice(0, 16) : "None yet",
        ]),
      ),
    );
    const heading = (name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");
    setChildren(
      this.counters,
      tiles(Object.entries(counters).map(([name, total]) => [heading(name), count(total)])),
    );
    this.messages.hidden = !this.counters.children.length;
  }
}
