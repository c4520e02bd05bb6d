// The spectrum and the waterfall of one range of one sensor.

import { get } from "../api.js";
import { Chart } from "../chart.js";
import { choose } from "../choices.js";
import { button, card, element, labelled, note, row, setMessage, setOptions, setText } from "../dom.js";
import {
  counted,
  decibels,
  duration,
  frequency,
  frequencyRange,
  hzUnit,
  iso,
  time,
  width,
} from "../format.js";
import { Plot, timeRange } from "../plot.js";

const WINDOWS = [
  ["30", "30 seconds"],
  ["", "2 minutes"],
  ["600", "10 minutes"],
  ["3600", "1 hour"],
  ["86400", "24 hours"],
];
const LONGEST_LIVELY_WINDOW_S = 600; // Longer ones come from the store, by the minute
const NARROWEST_HZ = 100;
const NO_ZOOM = { low: "", high: "" };

// In steps of 10 dB, so that the axis stands still while the levels flicker.
function levelRange({ spectrum, waterfall }) {
  const levels = [...spectrum.mean_db, ...spectrum.peak_db].filter(Number.isFinite);
  const least = Math.max(Math.min(waterfall.least, ...levels), waterfall.least - 25);
  return [10 * Math.floor(least / 10), 10 * Math.ceil((Math.max(waterfall.most, ...levels) + 2) / 10)];
}

export class Live {
  hasChart = true;
  intervalMs = 1000;

  constructor() {
    this.sensor = element("select", {
      change: () => choose({ sensor: this.sensor.value, range: "", ...NO_ZOOM }),
    });
    this.range = element("select", { change: () => choose({ range: this.range.value, ...NO_ZOOM }) });
    this.window = element("select", { change: () => choose({ window: this.window.value }) });
    this.marks = element("input", {
      type: "checkbox",
      change: () => choose({ marks: this.marks.checked ? "" : "off" }),
    });
    this.pause = button("Pause", () => this.setPaused(!this.isPaused), { "aria-pressed": "false" });
    this.chart = new Chart({
      label: "The spectrum and the waterfall. The view Emitters lists the same signals.",
      plots: [new Plot({ kind: "upper", hasXAxis: false }), new Plot({ kind: "lower", isOfTime: true })],
      keys: { mean: "Mean", peak: "Peak", signal: "Signal", unobserved: "Not observed" },
      describe: (point) => this.describe(point),
      zoom: (range) => this.zoom(range),
      reset: () => choose(NO_ZOOM),
    });
    this.caption = note();
    this.notice = element("p", { class: "note notice warn", hidden: "" });
    this.empty = element("p", { class: "empty", hidden: "" });
    const choices = [
      labelled("Sensor", this.sensor),
      labelled("Range", this.range),
      labelled("History", this.window),
    ];
    this.sensor.parentNode.hidden = true;
    this.root = card(
      row(
        element("div", { class: "controls" }, choices, element("label", {}, this.marks, "Mark signals")),
        element("div", { class: "buttons" }, this.chart.buttons, this.pause),
      ),
      this.notice,
      this.empty,
      this.chart.root,
      this.caption,
    );
  }

  setPaused(isPaused) {
    this.isPaused = isPaused;
    this.pause.setAttribute("aria-pressed", isPaused);
    if (this.answer?.spectrum) this.showCaption();
  }

  zoom(range) {
    const whole = this.answer.ranges[this.answer.range];
    const widthHz = Math.max((range[1] - range[0]) * this.hzScale, NARROWEST_HZ);
    if (widthHz >= 0.999 * (whole.high_hz - whole.low_hz)) return choose(NO_ZOOM);
    const lowHz = Math.min(Math.max(range[0] * this.hzScale, whole.low_hz), whole.high_hz - widthHz);
    choose({ low: lowHz.toFixed(0), high: (lowHz + widthHz).toFixed(0) });
  }

  async load({ sensor, range, window, low, high }) {
    const parameters = { sensor, range, window, low, high, columns: this.chart.columns };
    const request = JSON.stringify(parameters);
    this.intervalMs = Number(window) > LONGEST_LIVELY_WINDOW_S ? 10000 : 1000;
    if (this.isPaused && request === this.request) return this.answer;
    const answer = await get("live", parameters);
    this.request = request;
    return answer;
  }

  async show(answer, choices, status) {
    this.answer = answer;
    const ranges = answer.ranges.map(({ name, low_hz, high_hz }, number) => [
      String(number),
      [name, frequencyRange(low_hz, high_hz)].filter(Boolean).join(", "),
    ]);
    setOptions(
      this.sensor,
      status.sensors.map((name) => [name, name]),
      answer.sensor,
    );
    setOptions(this.range, ranges, String(answer.range));
    setOptions(this.window, WINDOWS, choices.window ?? "");
    this.sensor.parentNode.hidden = status.sensors.length < 2;
    this.range.parentNode.hidden = !ranges.length;
    this.marks.checked = choices.marks !== "off";
    this.chart.root.hidden = this.caption.hidden = this.notice.hidden = !answer.spectrum;
    setMessage(
      this.empty,
      answer.spectrum ? "" : "There is no reading to show yet. It appears here as soon as one comes.",
    );
    this.chart.showZoom(Boolean(choices.low));
    if (!answer.spectrum) return;
    this.showCaption();
    const { least, most } = answer.waterfall;
    const steps = [least, (least + most) / 2, most].map((each) =>
      decibels(each, answer.unit).replace(".0", ""),
    );
    await this.chart.draw(steps, () => this.fill(answer, this.marks.checked));
  }

  showCaption() {
    const { is_current: isCurrent, spectrum, waterfall, present } = this.answer;
    const sentences = [
      `Reading of ${time(iso(spectrum.end_s))} UTC, with ${counted(present.length, "signal")}.`,
      `Each row is the peak of what was observed in ${duration(waterfall.row_s)}.`,
      this.answer.is_of_channels && "This sensor sends no spectrum, so each level is a whole channel's.",
      !this.answer.has_all_signals && "Only the latest signals are marked.",
    ];
    setText(this.caption, sentences.filter(Boolean).join(" "));
    setMessage(
      this.notice,
      this.isPaused
        ? "The picture is paused."
        : isCurrent
          ? ""
          : "Stale: this range is not being watched now.",
    );
  }

  fill(answer, hasMarks) {
    const { spectrum, waterfall, low_hz: lowHz, high_hz: highHz } = answer;
    const [upper, lower] = this.chart.plots;
    const [scale, unit] = hzUnit(highHz);
    const range = [lowHz / scale, highHz / scale];
    const levels = levelRange(answer);
    // A mark stands on each side of its signal, so that it hides none of it.
    const marginHz = (2 * (highHz - lowHz)) / waterfall.columns;
    const sides = (each) =>
      [-1, 1].map((side) => (each.center_hz + side * (each.bandwidth_hz / 2 + marginHz)) / scale);
    const marginS = (waterfall.rows * waterfall.row_s) / 300; // About a pixel, so that the shortest burst has a mark
    const untilS = (each) => (each.is_open ? Math.max(each.end_s, spectrum.end_s) : each.end_s);
    const times = (each) => [Math.max(each.start_s, waterfall.start_s) - marginS, untilS(each) + marginS];
    this.hzScale = scale;
    upper.frame({ range }, { range: levels, label: `Level, ${answer.unit}` });
    upper.shade(hasMarks ? this.answer.present.map(sides) : []);
    upper.line("peak", spectrum.peak_db);
    upper.line("mean", spectrum.mean_db);
    lower.frame({ range, label: `Frequency, ${unit}` }, { range: timeRange(waterfall) });
    lower.cells(waterfall);
    lower.rules(
      "mark",
      hasMarks ? answer.signals.flatMap((each) => sides(each).map((x) => [x, ...times(each)])) : [],
      1.5,
    );
  }

  describe({ x, share, startS, value }) {
    const { spectrum, waterfall, unit, signals } = this.answer;
    const [hz, bin] = [x * this.hzScale, Math.floor(share * spectrum.mean_db.length)];
    const heard = startS
      ? signals.filter(
          (each) => each.start_s < startS + waterfall.row_s && (each.is_open || each.end_s > startS),
        )
      : this.answer.present;
    const signal = heard.find((each) => Math.abs(each.center_hz - hz) <= each.bandwidth_hz / 2);
    const levels = startS
      ? `${time(iso(startS))}, ${Number.isFinite(value) ? `peak ${decibels(value, unit)}` : "not observed"}`
      : `mean ${decibels(spectrum.mean_db[bin], unit)}, peak ${decibels(spectrum.peak_db[bin], unit)}`;
    return `${frequency(hz)}: ${levels}${signal ? `. Signal at ${frequency(signal.center_hz)}, ${width(signal.bandwidth_hz)} wide` : ""}.`;
  }
}
