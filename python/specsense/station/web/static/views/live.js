// The spectrum and the waterfall of one range of one sensor.

import { get } from "../api.js";
import { Chart, Scale, axis, colour, heatmap, key, plotTime, timeAxis, unobserved } from "../chart.js";
import { choose } from "../choices.js";
import { button, card, element, labelled, note, row, setMessage, setOptions, setText } from "../dom.js";
import { counted, decibels, frequency, frequencyRange, hzUnit, iso, time, width } from "../format.js";

const WINDOWS = [["30", "30 seconds"], ["", "2 minutes"], ["600", "10 minutes"], ["3600", "1 hour"], ["86400", "24 hours"]];
const LONGEST_LIVELY_WINDOW_S = 600; // Longer ones come from the store, by the minute
const COMMIT_S = 2; // Signals come from the store, which may be that far behind the spectrum
const NARROWEST_HZ = 100;
const NO_ZOOM = { low: "", high: "" };

// Outlines as one line with breaks, which draws far faster than a shape for each.
function outlines(boxes, more) {
  return {
    type: "scatter",
    mode: "lines",
    x: boxes.flatMap(([left, right]) => [left, right, right, left, left, null]),
    y: boxes.flatMap(([, , bottom, top]) => [bottom, bottom, top, top, bottom, null]),
    line: { color: colour("mark"), width: 1 },
    hoverinfo: "skip",
    ...more,
  };
}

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
    this.sensor = element("select", { change: () => choose({ sensor: this.sensor.value, range: "", ...NO_ZOOM }) });
    this.range = element("select", { change: () => choose({ range: this.range.value, ...NO_ZOOM }) });
    this.window = element("select", { change: () => choose({ window: this.window.value }) });
    this.marks = element("input", { type: "checkbox", change: () => choose({ marks: this.marks.checked ? "" : "off" }) });
    this.pause = button("Pause", () => this.setPaused(!this.isPaused), { "aria-pressed": "false" });
    this.chart = new Chart({
      label: "The spectrum and the waterfall. The view Emitters lists the same signals.",
      describe: (point) => this.describe(point),
      zoom: (range) => this.zoom(range),
      reset: () => choose(NO_ZOOM),
    });
    this.scale = new Scale();
    this.caption = note();
    this.empty = element("p", { class: "empty", hidden: "" });
    const keys = [key("mean", "Mean"), key("peak", "Peak"), key("signal", "Signal"), key("unobserved", "Not observed")];
    this.picture = element("div", {}, this.chart.plot, element("div", { class: "legend" }, keys, this.scale.root), this.chart.readout);
    const choices = [labelled("Sensor", this.sensor), labelled("Range", this.range), labelled("History", this.window)];
    this.sensor.parentNode.hidden = this.picture.hidden = true;
    this.root = card(
      row(element("div", { class: "controls" }, choices, element("label", {}, this.marks, "Mark signals")), element("div", { class: "buttons" }, this.chart.buttons, this.pause)),
      this.caption,
      this.empty,
      this.picture,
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
    const ranges = answer.ranges.map(({ name, low_hz, high_hz }, number) => [String(number), [name, frequencyRange(low_hz, high_hz)].filter(Boolean).join(", ")]);
    setOptions(this.sensor, status.sensors.map((name) => [name, name]), answer.sensor);
    setOptions(this.range, ranges, String(answer.range));
    setOptions(this.window, WINDOWS, choices.window ?? "");
    this.sensor.parentNode.hidden = status.sensors.length < 2;
    this.range.parentNode.hidden = !ranges.length;
    this.marks.checked = choices.marks !== "off";
    this.picture.hidden = this.caption.hidden = !answer.spectrum;
    setMessage(this.empty, answer.spectrum ? "" : "There is no reading to show yet. It appears here as soon as one comes.");
    this.chart.showZoom(Boolean(choices.low));
    if (!answer.spectrum) return;
    this.showCaption();
    const { least, most } = answer.waterfall;
    this.scale.show([least, (least + most) / 2, most].map((each) => decibels(each, answer.unit).replace(".0", "")));
    await this.draw(answer, this.marks.checked ? answer.signals : []);
  }

  get presentSignals() {
    return this.answer.signals.filter((each) => each.is_open || each.end_s >= this.answer.spectrum.start_s - COMMIT_S);
  }

  showCaption() {
    const { is_current: isCurrent, is_of_channels: isOfChannels, spectrum } = this.answer;
    const state = this.isPaused ? "Paused. " : isCurrent ? "" : "Stale: this range is not being watched now. ";
    const source = isOfChannels ? " This sensor sends no spectrum, so each level is a whole channel's." : "";
    setText(this.caption, `${state}Reading of ${time(iso(spectrum.end_s))} UTC, with ${counted(this.presentSignals.length, "signal")}.${source}`);
    this.caption.className = state ? "note failure warn" : "note";
  }

  draw(answer, signals) {
    const { spectrum, waterfall, low_hz: lowHz, high_hz: highHz } = answer;
    const [scale, unit] = hzUnit(highHz);
    this.hzScale = scale;
    const dx = (highHz - lowHz) / waterfall.columns / scale;
    const across = { x0: lowHz / scale + dx / 2, dx };
    const levels = levelRange(answer);
    const line = (y, name) => ({ type: "scatter", mode: "lines", y, line: { color: colour(name), width: 1.25 }, hoverinfo: "none", ...across });
    // A mark stands a little outside its signal, so that it hides none of it.
    const sides = (each) => [(each.center_hz - each.bandwidth_hz / 2) / scale - 2 * dx, (each.center_hz + each.bandwidth_hz / 2) / scale + 2 * dx];
    const untilS = (each) => (each.is_open ? Math.max(each.end_s, spectrum.end_s) : each.end_s);
    const times = (each) => [Math.max(each.start_s - waterfall.row_s / 2, waterfall.start_s - waterfall.row_s), untilS(each) + waterfall.row_s / 2].map(plotTime);
    const present = signals.length ? this.presentSignals : [];
    const traces = [
      outlines(present.map((each) => [...sides(each), ...levels]), { fill: "toself", fillcolor: `${colour("mark")}26`, line: { width: 0 } }),
      line(spectrum.peak_db, "peak"),
      line(spectrum.mean_db, "accent"),
      heatmap(waterfall, { ...across, yaxis: "y2" }),
      outlines(signals.map((each) => [...sides(each), ...times(each)]), { yaxis: "y2" }),
    ];
    const layout = {
      hovermode: "x",
      hoversubplots: "single",
      xaxis: axis({ title: `Frequency, ${unit}`, range: [lowHz / scale, highHz / scale], anchor: "y2", exponentformat: "none" }),
      yaxis: axis({ title: `Level, ${answer.unit}`, range: levels, domain: [0.62, 1], fixedrange: true }),
      yaxis2: timeAxis(waterfall, { domain: [0, 0.6], fixedrange: true }),
      shapes: [unobserved("y2")],
    };
    return this.chart.draw(traces, layout);
  }

  describe(point) {
    const { spectrum, waterfall, unit, signals } = this.answer;
    const hz = point.x * this.hzScale;
    const isOfWaterfall = point.data.type === "heatmap";
    const startS = isOfWaterfall && waterfall.start_s + point.pointIndex[0] * waterfall.row_s;
    const heard = isOfWaterfall ? signals.filter((each) => each.start_s < startS + waterfall.row_s && (each.is_open || each.end_s > startS)) : this.presentSignals;
    const signal = heard.find((each) => Math.abs(each.center_hz - hz) <= each.bandwidth_hz / 2);
    const levels = isOfWaterfall
      ? `${time(iso(startS))}, ${Number.isFinite(point.z) ? `peak ${decibels(point.z, unit)}` : "not observed"}`
      : `mean ${decibels(spectrum.mean_db[point.pointIndex], unit)}, peak ${decibels(spectrum.peak_db[point.pointIndex], unit)}`;
    return `${frequency(hz)}: ${levels}${signal ? `. Signal at ${frequency(signal.center_hz)}, ${width(signal.bandwidth_hz)} wide` : ""}.`;
  }
}
