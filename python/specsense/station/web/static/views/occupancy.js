// Each channel's duty cycle over the chosen time, as a picture and as a table.

import { get } from "../api.js";
import { Chart } from "../chart.js";
import { choose } from "../choices.js";
import { minuteOf } from "../controls.js";
import { badge, card, element, note, row, setMessage } from "../dom.js";
import {
  count,
  decibels,
  duration,
  frequency,
  frequencyRange,
  hzUnit,
  iso,
  level,
  percent,
  time,
  width,
} from "../format.js";
import { Plot } from "../plot.js";
import { Table } from "../table.js";

const MOST_CHANNELS = 10000;
const PIXELS_A_TICK = 90;
const STEPS = ["Free", "4%", "16%", "36%", "64%", "100%"]; // The grid holds square roots
const STATES = { busy: ["Busy", "accent"], free: ["Free", "good"], unknown: ["Unknown"] };
const centre = (channel) => (channel.low_hz + channel.high_hz) / 2;

export class Occupancy {
  takesSpan = true;
  hasChart = true;
  intervalMs = 5000;

  constructor() {
    this.chart = new Chart({
      label: "The duty cycle of each channel over time. The table below has each channel's total.",
      plots: [new Plot({ isOfTime: true, drags: "both" })],
      keys: { unobserved: "Not observed, or not known" },
      describe: (point) => this.describe(point),
      zoom: (columns, times) => this.zoom(columns, times),
      reset: () => choose({ low: "", high: "" }),
    });
    this.caption = note();
    this.empty = element("p", { class: "empty", hidden: "" });
    this.table = new Table({
      heading: "Channels",
      sortedBy: "Frequency",
      words: (each) => `${frequency(centre(each), this.stepHz)} ${each.name} ${each.state}`,
      columns: [
        {
          heading: "Frequency",
          kind: "number",
          key: centre,
          cell: (each) => frequency(centre(each), this.stepHz),
        },
        { heading: "Width", kind: "number extra", cell: (each) => width(each.high_hz - each.low_hz) },
        {
          heading: "Name",
          key: (each) => each.name || null,
          cell: (each) => each.name,
          isUseful: (rows) => rows.some((each) => each.name),
        },
        { heading: "Now", key: (each) => each.state, cell: (each) => badge(...STATES[each.state]) },
        {
          heading: "Duty cycle",
          kind: "number",
          key: (each) => each.duty_cycle,
          cell: (each) => percent(each.duty_cycle),
        },
        {
          heading: "Observed",
          kind: "number minor",
          key: (each) => each.observed_s,
          cell: (each) => duration(each.observed_s),
        },
        {
          heading: "Mean level",
          kind: "number minor",
          key: (each) => each.power_dbm ?? each.power_db,
          cell: level,
        },
        {
          heading: "Peak SNR",
          kind: "number extra",
          key: (each) => each.peak_snr_db,
          cell: (each) => decibels(each.peak_snr_db),
        },
      ],
    });
    this.caution = note();
    const top = row(
      element("h2", {}, "Duty cycle over time"),
      element("div", { class: "buttons" }, this.chart.buttons),
    );
    this.root = element(
      "div",
      {},
      card(top, this.caption, this.empty, this.chart.root),
      card(this.table.parts, this.caution),
    );
  }

  // Columns are channels side by side. The buttons move half a picture beyond its edges at most.
  zoom([left, right], times) {
    const { low_hz: lows, high_hz: highs, outer_hz: outer } = this.answer;
    const span = times && { span: "custom", from: minuteOf(times[0]), to: minuteOf(times[1] + 60) };
    choose({
      low: String(lows[Math.floor(left)] ?? outer[0]),
      high: String(highs[Math.ceil(right) - 1] ?? outer[1]),
      ...span,
    });
  }

  load({ query, low, high }) {
    const part = { ...query, low, high };
    return Promise.all([
      get("occupancy", { ...part, columns: this.chart.columns }),
      get("channels", { ...part, limit: MOST_CHANNELS }),
    ]);
  }

  async show([answer, channels], choices) {
    const { grid } = answer;
    const nothing = "No channel was observed in this time.";
    this.stepHz = [1000, 100].find((hz) => channels.every((each) => centre(each) % hz === 0)) ?? 10;
    this.table.show(channels, nothing);
    setMessage(
      this.caution,
      channels.length === MOST_CHANNELS
        ? `These are the lowest ${count(MOST_CHANNELS)}. Zoom the picture to see the others.`
        : "",
    );
    setMessage(this.empty, grid ? "" : nothing);
    this.chart.root.hidden = this.caption.hidden = !grid;
    this.chart.showZoom(Boolean(choices.low));
    if (!grid) return;
    this.answer = answer;
    const columns =
      answer.group_size > 1 ? `the busiest of ${count(answer.group_size)} channels` : "one channel";
    const rolledUp =
      answer.longest_period_s > grid.row_s
        ? ` Older rows repeat the mean of ${duration(answer.longest_period_s)}, since their detail was dropped.`
        : "";
    setMessage(
      this.caption,
      `Each row is ${duration(grid.row_s)}, from ${time(iso(answer.span_s[0]))} UTC on. Each column is ${columns}.${rolledUp}`,
    );
    await this.chart.draw(STEPS, () => this.fill(answer));
  }

  fill({ grid, span_s: spanS, breaks, low_hz: lows, high_hz: highs }) {
    const [scale, unit] = hzUnit(highs.at(-1));
    const apart = Math.min(Math.ceil((grid.columns * PIXELS_A_TICK) / this.chart.columns), grid.columns);
    const named = [...lows.keys()].filter((column) => column % apart === Math.floor(apart / 2));
    const decimals = apart > 10 ? 2 + (highs.at(-1) - lows[0] < 2 * scale) : 5; // No tick then points at one channel
    const ticks = new Map(
      named.map((column) => [
        column + 0.5,
        String(Number(((lows[column] + highs[column]) / 2 / scale).toFixed(decimals))),
      ]),
    );
    this.chart.plots[0].frame(
      { range: [0, grid.columns], label: `Channel, ${unit}`, ticks },
      { range: spanS },
    );
    this.chart.plots[0].cells(grid);
    this.chart.plots[0].rules(
      "card",
      breaks.map((column) => [column, ...spanS]),
      3,
    );
  }

  describe({ column, startS, value }) {
    const { grid, names, low_hz: lows, high_hz: highs } = this.answer;
    const channel = [names[column], frequencyRange(lows[column], highs[column])].filter(Boolean).join(", ");
    const duty = Number.isFinite(value)
      ? `on the air for about ${percent(value * value)} of the time observed`
      : "not observed, or not known";
    return `${channel}, ${duration(grid.row_s)} from ${time(iso(startS))}: ${value === 0 ? "free" : duty}.`;
  }
}
