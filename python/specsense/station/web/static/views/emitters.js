// The frequencies in use, and their latest events.

import { get } from "../api.js";
import { choose, chosen } from "../choices.js";
import { badge, button, card, element, note, setMessage, setText } from "../dom.js";
import { count, counted, decibels, duration, frequency, level, time, width } from "../format.js";
import { Table } from "../table.js";

const MOST_EMITTERS = 10000;
const MOST_EVENTS = 50;
const UNFOLDED_HEARINGS = 3;

const heardBy = (hearing, isHub) =>
  `${isHub ? `${hearing.sensor}: ` : ""}${level(hearing)}, SNR\u00a0${decibels(hearing.snr_db)}`;

function hearings(event, isHub) {
  const list = (some) =>
    element(
      "ul",
      {},
      some.map((each) => element("li", {}, heardBy(each, isHub))),
    );
  const others = event.hearings.slice(UNFOLDED_HEARINGS);
  const summary = element("summary", { "data-key": event.id }, counted(others.length, "more sensor"));
  return [
    list(event.hearings.slice(0, UNFOLDED_HEARINGS)),
    others.length ? element("details", {}, summary, list(others)) : null,
  ];
}

export class Emitters {
  takesSpan = true;
  intervalMs = 3000;

  constructor() {
    const pick = (each) =>
      button(frequency(each.center_hz), () => this.pick(each), {
        class: "link",
        "data-key": each.id,
        title: "Show its events",
      });
    this.emitters = new Table({
      heading: "Emitters",
      sortedBy: "Frequency",
      pageRows: 15,
      words: (each) => [frequency(each.center_hz), each.sensor, ...each.channels].join(" "),
      isChosen: (each) => String(each.id) === chosen().emitter,
      columns: [
        { heading: "Frequency", kind: "number", key: (each) => each.center_hz, cell: pick },
        {
          heading: "Width",
          kind: "number minor",
          key: (each) => each.bandwidth_hz,
          cell: (each) => width(each.bandwidth_hz),
        },
        {
          heading: "Channel",
          kind: "extra",
          cell: (each) => each.channels.join(", "),
          isUseful: (rows) => rows.some((each) => each.channels.length),
        },
        {
          heading: "First seen",
          kind: "time",
          key: (each) => each.first_seen,
          cell: (each) => time(each.first_seen),
        },
        {
          heading: "Last seen",
          kind: "time",
          key: (each) => each.last_seen,
          cell: (each) => time(each.last_seen),
        },
        { heading: "Events", kind: "number", key: (each) => each.count, cell: (each) => count(each.count) },
        {
          heading: "On the air",
          kind: "number extra",
          key: (each) => each.airtime_s,
          cell: (each) => duration(each.airtime_s),
        },
        {
          heading: "Last level",
          kind: "number minor",
          key: (each) => each.power_dbm ?? each.power_db,
          cell: level,
        },
        {
          heading: "Last SNR",
          kind: "number extra",
          key: (each) => each.snr_db,
          cell: (each) => decibels(each.snr_db),
        },
        {
          heading: "Heard best by",
          kind: "extra",
          key: (each) => each.sensor,
          cell: (each) => each.sensor,
          isUseful: () => this.isHub,
        },
      ],
    });
    this.events = new Table({
      heading: "Latest events",
      pageRows: 10,
      stacks: true,
      columns: [
        { heading: "Start", kind: "time", cell: (each) => time(each.start) },
        { heading: "Frequency", kind: "number", cell: (each) => frequency(each.center_hz) },
        { heading: "Width", kind: "number extra", cell: (each) => width(each.bandwidth_hz) },
        {
          heading: "Length",
          kind: "number extra",
          cell: (each) => [
            each.is_open ? badge("On the air", "accent") : null,
            " ",
            duration(each.duration_s),
          ],
        },
        { heading: "Level", kind: "prose", cell: (each) => hearings(each, this.isHub) },
      ],
    });
    this.all = button("Show all emitters' events", () => choose({ emitter: "" }), { hidden: "" });
    this.events.top.append(this.all);
    this.events.heading.tabIndex = -1;
    this.caution = note();
    this.root = element("div", {}, card(this.emitters.parts, this.caution), card(this.events.parts));
  }

  pick(emitter) {
    choose({ emitter: String(emitter.id) });
    this.events.page = 0;
    this.events.heading.focus({ preventScroll: true });
    this.events.top.parentNode.scrollIntoView({ block: "nearest" });
  }

  load({ query, emitter }) {
    return Promise.all([
      get("emitters", { ...query, limit: MOST_EMITTERS }),
      get("events", { ...query, emitter, limit: MOST_EVENTS }),
    ]);
  }

  show([emitters, events], choices, status) {
    this.isHub = status.is_hub;
    const picked = emitters.find((each) => String(each.id) === choices.emitter);
    this.emitters.show(emitters, "No emitter was seen in this time.");
    this.events.show(events, "No event is stored for this time.");
    this.all.hidden = !choices.emitter;
    setText(
      this.events.heading,
      picked ? `Latest events at ${frequency(picked.center_hz)}` : "Latest events",
    );
    const cautions = [
      emitters.length === MOST_EMITTERS &&
        `These are the ${count(MOST_EMITTERS)} busiest. Choose a shorter time to see the others.`,
      emitters.length &&
        (choices.span || choices.sensor) &&
        "An emitter's figures count all of its events, whichever time or sensor is chosen.",
    ];
    setMessage(this.caution, cautions.filter(Boolean).join(" "));
  }
}
