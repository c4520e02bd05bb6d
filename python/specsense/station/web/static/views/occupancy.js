// Each channel's duty cycle over the chosen time, as a picture and as a table.

import { get } from "../api.js";
import { Chart, Scale, axis, heatmap, key, timeAxis, timeOf, unobserved } from "../chart.js";
import { choose } from "../choices.js";
import { minuteOf } from "../controls.js";
import { badge, card, element, note, row, setMessage } from "../dom.js";
import { count, decibels, duration, frequency, frequencyRange, hzUnit, iso, level, percent, time, width } from "../format.js";
import { Table } from "../table.js";

const MOST_CHANNELS = 10000;
const PIXELS_A_TICK = 90;
const STATES = { busy: ["Busy", "accent"], free: ["Free", "good"], unknown: ["Unknown"] };
const centre = (channel) => (channel.low_hz + channel.high_hz) / 2;

export class Occupancy {
  takesSpan = true;
  hasChart = true;
  intervalMs = 5000;

  constructor() {
    this.chart = new Chart({
      label: "The duty cycle of each channel over time. The table below has each channel's total.",
      kind: "short",
      describe: (point) => this.describe(point),
      zoom: (columns, times) => this.zoom(columns, times),
      reset: () => choose({ low: "", high: "" }),
    });
    const scale = new Scale();
    scale.show(["Free", "4%", "16%", "36%", "64%", "100%"]); // The grid holds square roots
    this.caption = note();
    this.empty = element("p", { class: "empty", hidden: "" });
    this.picture = element("div", { hidden: "" }, this.chart.plot, element("div", { class: "legend" }, key("unobserved", "Not observed, or not known"), scale.root), this.chart.readout);
    this.table = new Table({
      heading: "Channels",
      sortedBy: "Frequency",
      words: (each) => `${frequency(centre(each))} ${each.name} ${each.state}`,
      columns: [
        { heading: "Frequency", kind: "number", key: centre, cell: (each) => frequency(centre(each)) },
        { heading: "Width", kind: "number extra", cell: (each) => width(each.high_hz - each.low_hz) },
        { heading: "Name", key: (each) => each.name || null, cell: (each) => each.name, isUseful: (rows) => rows.some((each) => each.name) },
        { heading: "Now", key: (each) => each.state, cell: (each) => badge(...STATES[each.state]) },
        { heading: "Duty cycle", kind: "number", key: (each) => each.duty_cycle, cell: (each) => percent(each.duty_cycle) },
        { heading: "Observed", kind: "number minor", key: (each) => each.observed_s, cell: (each) => duration(each.observed_s) },
        { heading: "Mean level", kind: "number minor", key: (each) => each.power_dbm ?? each.power_db, cell: level },
        { heading: "Peak SNR", kind: "number extra", key: (each) => each.peak_snr_db, cell: (each) => decibels(each.peak_snr_db) },
      ],
    });
    this.caution = note();
    const top = row(element("h2", {}, "Duty cycle over time"), element("div", { class: "buttons" }, this.chart.buttons));
    this.root = element("div", {}, card(top, this.caption, this.empty, this.picture), card(this.table.parts, this.caution));
  }

  // Columns are channels side by side. Those beyond the picture are taken to be as wide as those in it.
  zoom(columns, times) {
    const { low_hz: lows, high_hz: highs } = this.answer;
    const columnHz = (highs.at(-1) - lows[0]) / lows.length;
    const changes = {};
    if (columns) {
      const [first, last] = [Math.round(columns[0]), Math.max(Math.ceil(columns[1] - 0.5), Math.round(columns[0]))];
      changes.low = String(lows[first] ?? (first < 0 ? lows[0] : highs.at(-1)) + (first < 0 ? first : first - lows.length) * columnHz);
      changes.high = String(highs[last] ?? (last < 0 ? lows[0] : highs.at(-1)) + (last < 0 ? last + 1 : last + 1 - lows.length) * columnHz);
    }
    if (times) Object.assign(changes, { span: "custom", from: minuteOf(timeOf(times[0])), to: minuteOf(timeOf(times[1]) + 60) });
    choose(changes);
  }

  load({ query, low, high }) {
    const part = { ...query, low, high };
    return Promise.all([get("occupancy", { ...part, columns: this.chart.columns }), get("channels", { ...part, limit: MOST_CHANNELS })]);
  }

  async show([answer, channels], choices) {
    const { grid } = answer;
    const nothing = "No channel was observed in this time.";
    this.table.show(channels, nothing);
    setMessage(this.caution, channels.length === MOST_CHANNELS ? `These are the lowest ${count(MOST_CHANNELS)}. Zoom the picture to see the others.` : "");
    setMessage(this.empty, grid ? "" : nothing);
    this.picture.hidden = this.caption.hidden = !grid;
    this.chart.showZoom(Boolean(choices.low));
    if (!grid) return;
    this.answer = answer;
    const columns = answer.group_size > 1 ? `the busiest of ${count(answer.group_size)} channels` : "one channel";
    setMessage(this.caption, `Each row is ${duration(grid.row_s)}, from ${time(iso(grid.start_s))} UTC on. Each column is ${columns}.`);
    const [scale, unit] = hzUnit(answer.high_hz.at(-1));
    const apart = Math.ceil((grid.columns * PIXELS_A_TICK) / this.chart.columns);
    const tickvals = [...answer.low_hz.keys()].filter((column) => column % apart === Math.floor(Math.min(apart, grid.columns) / 2));
    const ticktext = tickvals.map((column) => String(Number(((answer.low_hz[column] + answer.high_hz[column]) / 2 / scale).toFixed(4))));
    await this.chart.draw([heatmap(grid, { x0: 0, dx: 1 })], {
      xaxis: axis({ title: `Channel, ${unit}`, range: [-0.5, grid.columns - 0.5], tickvals, ticktext, showgrid: false }),
      yaxis: timeAxis(grid, {}),
      shapes: [unobserved("y")],
    });
  }

  describe({ pointIndex: [period, column], z }) {
    const { grid, names, low_hz: lows, high_hz: highs } = this.answer;
    const channel = [names[column], frequencyRange(lows[column], highs[column])].filter(Boolean).join(", ");
    const duty = Number.isFinite(z) ? `on the air for about ${percent(z * z)} of the time observed` : "not observed, or not known";
    return `${channel}, ${duration(grid.row_s)} from ${time(iso(grid.start_s + period * grid.row_s))}: ${z === 0 ? "free" : duty}.`;
  }
}
