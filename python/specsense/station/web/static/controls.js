// The choice of a sensor and of a span of time, which the views share.

import { choose } from "./choices.js";
import { element, labelled, setOptions } from "./dom.js";
import { iso, seconds } from "./format.js";

const SPANS = [
  ["", "All that is stored"],
  ["3600", "Last hour"],
  ["86400", "Last 24 hours"],
  ["604800", "Last 7 days"],
  ["2592000", "Last 30 days"],
  ["custom", "From and to…"],
];
const DAY_S = 86400;

// The parameters of a request. The station's clock counts, since a phone's may differ.
export function spanOf(choices, status) {
  const { sensor, span, from, to } = choices;
  if (span === "custom") return { sensor, from, to };
  const isKnown = span && SPANS.some(([key]) => key === span);
  return { sensor, from: isKnown ? iso(seconds(status.now) - Number(span)) : undefined };
}

export const minuteOf = (timeS) => iso(timeS).slice(0, 16);

export class Controls {
  constructor(target) {
    const moment = (key) =>
      element("input", { type: "datetime-local", change: (event) => choose({ [key]: event.target.value }) });
    this.sensor = element("select", {
      change: () => choose({ sensor: this.sensor.value, range: "", low: "", high: "" }),
    });
    this.span = element("select", { change: () => this.chooseSpan() });
    this.from = moment("from");
    this.to = moment("to");
    target.append(labelled("Sensor", this.sensor), labelled("Time", this.span));
    target.append(labelled("From (UTC)", this.from), labelled("To (UTC)", this.to));
    for (const label of target.children) label.hidden = true;
  }

  chooseSpan() {
    const from =
      this.span.value === "custom" ? minuteOf(seconds(this.status.last_seen ?? this.status.now) - DAY_S) : "";
    choose({ span: this.span.value, from, to: "" });
  }

  show(view, choices, status) {
    this.status = status;
    const sensors = [["", "All sensors"], ...status.sensors.map((name) => [name, name])];
    setOptions(this.sensor, sensors, choices.sensor ?? "");
    setOptions(this.span, SPANS, choices.span ?? "");
    this.sensor.parentNode.hidden = !view.takesSpan || (status.sensors.length < 2 && !choices.sensor);
    this.span.parentNode.hidden = !view.takesSpan;
    for (const key of ["from", "to"]) {
      this[key].parentNode.hidden = !view.takesSpan || choices.span !== "custom";
      if (document.activeElement !== this[key]) this[key].value = choices[key] ?? "";
    }
  }
}
