// What the two pictures share. Plotly reads markup in any text, so it is given numbers and never a name.

import { address } from "./api.js";
import { button, element, enable, setText } from "./dom.js";
import { iso } from "./format.js";

// Viridis, which reads in order with any kind of colour blindness, and has no grey.
const COLOURS = ["#440154", "#414487", "#2a788e", "#22a884", "#7ad151", "#fde725"];
const MARGIN = { l: 62, r: 6, t: 6, b: 42 };
const MOST_COLUMNS = 2048;
const isTouched = matchMedia("(pointer: coarse)").matches;
let plotly = null;

// It is large, so only the views with a picture wait for it.
export function loadPlotly() {
  plotly ??= new Promise((resolve, reject) => {
    const error = () => {
      plotly = null;
      reject(new Error("the charting library did not load"));
    };
    document.head.append(element("script", { src: address("static/plotly.min.js"), load: resolve, error }));
  });
  return plotly;
}

export const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
// Plotly would move a number of milliseconds into the browser's time zone, but leaves a text as it is.
export const plotTime = (timeS) => iso(timeS).slice(0, -1);
export const timeOf = (text) => Date.parse(`${text.replace(" ", "T")}${"0000-01-01T00:00".slice(text.length)}Z`) / 1000;
export const key = (kind, text) => element("span", { class: `key ${kind}` }, text);

export function axis(more) {
  const title = more.title && { text: more.title, standoff: 6 };
  return { gridcolor: colour("line"), linecolor: colour("line"), tickcolor: colour("line"), ticks: "outside", zeroline: false, ...more, title };
}

export function timeAxis(grid, more) {
  const range = [grid.start_s, grid.start_s + grid.rows * grid.row_s].map(plotTime);
  const tickformatstops = [
    { dtickrange: [null, 59999], value: "%H:%M:%S" },
    { dtickrange: [60000, 86399999], value: grid.rows * grid.row_s > 86400 ? "%H:%M<br>%b %-d" : "%H:%M" },
    { dtickrange: [86400000, null], value: grid.rows * grid.row_s > 300 * 86400 ? "%b<br>%Y" : "%b %-d" },
  ];
  return axis({ type: "date", range, tickformatstops, showgrid: false, ...more });
}

// A grid has one byte for each cell, and 0 where nothing was observed. Such cells show what is behind them.
export function heatmap(grid, more) {
  const bytes = atob(grid.cells);
  const values = new Float32Array(bytes.length);
  for (let cell = 0; cell < bytes.length; cell++) values[cell] = grid.least + grid.step * ((bytes.charCodeAt(cell) || NaN) - 1);
  return {
    type: "heatmap",
    z: Array.from({ length: grid.rows }, (_, row) => values.subarray(row * grid.columns, (row + 1) * grid.columns)),
    y0: plotTime(grid.start_s + grid.row_s / 2),
    dy: 1000 * grid.row_s,
    zmin: grid.least,
    zmax: grid.most,
    colorscale: COLOURS.map((each, index) => [index / (COLOURS.length - 1), each]),
    showscale: false,
    hoverinfo: "none",
    ...more,
  };
}

export function unobserved(yAxis) {
  const area = { xref: "x domain", yref: `${yAxis} domain`, x0: 0, x1: 1, y0: 0, y1: 1 };
  return { type: "rect", layer: "below", fillcolor: colour("unobserved"), line: { width: 0 }, ...area };
}

export class Scale {
  constructor() {
    const colours = element("div", { class: "colours" });
    colours.style.background = `linear-gradient(to right, ${COLOURS})`;
    this.steps = element("div", { class: "steps" });
    this.root = element("div", { class: "scale" }, colours, this.steps);
  }

  show(texts) {
    this.steps.replaceChildren(...texts.map((text) => element("span", {}, text)));
  }
}

export class Chart {
  // `describe` gives the text for the point under the pointer. `zoom` takes a range of x and one of y, either
  // of which may be missing, and `reset` goes back to all.
  constructor({ label, kind = "", describe, zoom, reset }) {
    Object.assign(this, { describe, zoom, reset, isHeld: false });
    this.hint = isTouched ? "Tap the picture to read a value." : "Point to read a value, and drag to zoom.";
    this.plot = element("div", { class: `chart ${kind}`, role: "img", "aria-label": label });
    this.readout = element("p", { class: "readout" }, this.hint);
    this.resetButton = button("All", reset, { "aria-label": "Show all frequencies" });
    const move = (text, name, shift, scale) => button(text, () => this.move(shift, scale), { "aria-label": name, title: name });
    this.outward = [move("←", "Lower frequencies", -0.5, 1), move("→", "Higher frequencies", 0.5, 1), move("−", "Zoom out", 0, 2)];
    this.buttons = [...this.outward, move("+", "Zoom in", 0, 0.5), this.resetButton];
    // Drawing anew would break off a drag.
    this.plot.addEventListener("mousedown", () => (this.isHeld = true), true);
    for (const end of ["mouseup", "blur"]) addEventListener(end, () => (this.isHeld = false), true);
  }

  // With no more columns than pixels, the browser drops no narrow signal when it scales the picture.
  get columns() {
    const pixels = this.plot.closest(".card").clientWidth - 34 - MARGIN.l - MARGIN.r;
    return Math.min(Math.max(pixels, 200), MOST_COLUMNS);
  }

  move(shift, scale) {
    if (!this.plot.layout) return;
    const [low, high] = this.plot.layout.xaxis.range;
    const middle = (low + high) / 2 + shift * (high - low);
    this.zoom([middle - (scale * (high - low)) / 2, middle + (scale * (high - low)) / 2]);
  }

  showZoom(isZoomed) {
    for (const each of [...this.outward, this.resetButton]) enable(each, isZoomed);
  }

  async draw(traces, layout) {
    if (this.isHeld) return;
    const isNew = !this.plot.layout;
    const common = {
      width: this.plot.clientWidth,
      height: this.plot.clientHeight,
      margin: MARGIN,
      font: { family: "system-ui, sans-serif", size: 12, color: colour("quiet") },
      paper_bgcolor: "rgba(0,0,0,0)",
      plot_bgcolor: "rgba(0,0,0,0)",
      showlegend: false,
      dragmode: isTouched ? false : "zoom", // A finger must be able to scroll the page
    };
    const settings = { displayModeBar: false, showTips: false, doubleClick: false, showAxisDragHandles: false };
    await Plotly.react(this.plot, traces, { ...common, ...layout }, settings);
    if (isNew) this.listen();
  }

  listen() {
    for (const name of ["plotly_hover", "plotly_click"]) {
      this.plot.on(name, ({ points }) => setText(this.readout, this.describe(points[0])));
    }
    this.plot.addEventListener("mouseleave", () => setText(this.readout, this.hint));
    this.plot.on("plotly_doubleclick", this.reset);
    this.plot.on("plotly_relayout", (changes) => {
      const ranges = ["xaxis", "yaxis"].map((name) => `${name}.range[0]` in changes && [0, 1].map((end) => changes[`${name}.range[${end}]`]));
      if (ranges.some(Boolean)) this.zoom(...ranges);
    });
  }
}
