// One panel of a picture, drawn by BokehJS. That reads TeX in labels, so it is never given a name.

import { address } from "./api.js";
import { element } from "./dom.js";

export const BORDER_PX = { left: 66, right: 8 };
export const isTouched = matchMedia("(pointer: coarse)").matches;
const FONT = "system-ui, sans-serif";
const TIME_FORMATS = {
  milliseconds: "%H:%M:%S",
  seconds: "%H:%M:%S",
  minsec: "%H:%M:%S",
  minutes: "%H:%M",
  hourmin: "%H:%M",
  hours: "%H:%M",
  days: "%b %d",
  months: "%b %Y",
};
let loading = null;

function script(name) {
  return new Promise((load, reject) => {
    const made = element("script", {
      src: address(`static/${name}`),
      load,
      error: () => reject(new Error(`${name} did not load`)),
    });
    made.async = false; // They are fetched together, and run in order
    document.head.append(made);
  });
}

// It is large, so only the views with a picture wait for it.
export function loadBokeh() {
  loading ??= Promise.all(["bokeh.min.js", "bokeh-api.min.js"].map(script)).catch((error) => {
    loading = null;
    throw error;
  });
  return loading;
}

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
// It reads in order with any kind of colour blindness, and has no grey.
export const palette = () => Bokeh.Palettes.viridis(256);

export class Plot {
  // With `isOfTime`, y is UTC in seconds. `drags` is what a drag zooms: "width" or "both".
  constructor({ kind = "", isOfTime = false, hasXAxis = true, drags = "width" }) {
    Object.assign(this, { isOfTime, hasXAxis, drags, yScale: isOfTime ? 1000 : 1, renderers: new Map() });
    this.root = element("div", { class: `plot ${kind}` });
  }

  makeFigure() {
    Bokeh.logger.set_level("warn");
    this.figure = Bokeh.Plotting.figure({
      tools: isTouched ? [] : [new Bokeh.BoxZoomTool({ dimensions: this.drags })],
      toolbar_location: null,
      sizing_mode: "stretch_both",
      x_range: [0, 1],
      y_range: [0, 1],
      y_axis_type: this.isOfTime ? "datetime" : "linear",
      min_border_left: BORDER_PX.left,
      min_border_right: BORDER_PX.right,
    });
    if (!this.isOfTime) this.figure.left[0].ticker.desired_num_ticks = 4;
    this.figure.xaxis.visible = this.hasXAxis;
    this.figure.xaxis.formatter = new Bokeh.BasicTickFormatter({ use_scientific: false });
    if (this.isOfTime) this.figure.yaxis.formatter = new Bokeh.DatetimeTickFormatter(TIME_FORMATS);
  }

  // `x` and `y` each have a `range`, and may have a `label`. `x.ticks` maps places to their texts.
  frame(x, y) {
    if (!this.figure) this.makeFigure();
    const { figure } = this;
    const [line, text] = [colour("line"), colour("quiet")];
    this.ranges = [x.range, y.range];
    figure.x_range.setv({ start: x.range[0], end: x.range[1] });
    figure.y_range.setv({ start: y.range[0] * this.yScale, end: y.range[1] * this.yScale });
    figure.setv({
      outline_line_color: line,
      background_fill_color: colour("card"),
      border_fill_color: colour("card"),
    });
    for (const grid of figure.center.filter((each) => each instanceof Bokeh.Grid))
      grid.grid_line_color = this.isOfTime ? null : line;
    for (const [axis, { label = "" }] of [
      [figure.below[0], x],
      [figure.left[0], y],
    ]) {
      axis.setv({
        axis_label: label,
        axis_line_color: null,
        major_tick_line_color: text,
        major_tick_in: 0,
        major_tick_out: 4,
        minor_tick_line_color: null,
      });
      for (const part of ["axis_label", "major_label"]) {
        axis.setv({
          [`${part}_text_color`]: text,
          [`${part}_text_font`]: FONT,
          [`${part}_text_font_size`]: "12px",
          [`${part}_text_font_style`]: "normal",
        });
      }
    }
    const ticker = x.ticks ? new Bokeh.FixedTicker({ ticks: [...x.ticks.keys()] }) : figure.below[0].ticker;
    if (x.ticks) figure.below[0].setv({ ticker, major_label_overrides: x.ticks });
    else ticker.desired_num_ticks = Math.round(this.root.clientWidth / 110);
  }

  // The first call with a name adds that glyph, with a field for each column. Later calls renew it.
  glyph(name, method, data, style) {
    if (!this.renderers.has(name)) {
      const fields = Object.fromEntries(Object.keys(data).map((field) => [field, { field }]));
      this.renderers.set(
        name,
        this.figure[method]({ ...fields, ...style, source: new Bokeh.ColumnDataSource({ data }) }),
      );
    } else {
      this.renderers.get(name).data_source.data = data;
      this.renderers.get(name).glyph.setv(style);
    }
  }

  // The values are of equal parts of x. Its name is also that of its colour.
  line(name, values) {
    const [low, high] = this.ranges[0];
    const x = values.map((_, index) => low + ((index + 0.5) * (high - low)) / values.length);
    this.glyph(
      name,
      "line",
      { x, y: values.map((each) => each ?? NaN) },
      { line_color: colour(name), line_width: 1.25 },
    );
  }

  // Each of `sides` has a left and a right.
  shade(sides) {
    const [bottom, top] = this.ranges[1];
    const data = {
      left: sides.map((each) => each[0]),
      right: sides.map((each) => each[1]),
      bottom: sides.map(() => bottom),
      top: sides.map(() => top),
    };
    this.glyph("shade", "quad", data, { fill_color: colour("mark"), fill_alpha: 0.15, line_color: null });
  }

  // Upright lines, each with an x, a bottom and a top. Its name is also that of its colour.
  rules(name, lines, width) {
    const part = (index, scale) => lines.map((line) => line[index] * scale);
    const data = { x0: part(0, 1), x1: part(0, 1), y0: part(1, this.yScale), y1: part(2, this.yScale) };
    this.glyph(name, "segment", data, { line_color: colour(name), line_width: width });
  }

  // A grid fills the panel's width. It has one byte for each cell, which is 0 where nothing was observed.
  cells(grid) {
    const text = atob(grid.cells);
    this.grid = { ...grid, bytes: new Uint8Array(text.length).map((_, cell) => text.charCodeAt(cell)) };
    const image = Bokeh.require("core/util/ndarray").ndarray(this.grid.bytes, {
      dtype: "uint8",
      shape: [grid.rows, grid.columns],
    });
    const [[left, right], [bottom, top]] = [this.ranges[0], timeRange(grid)];
    this.colours ??= new Bokeh.LinearColorMapper({ palette: palette(), low: 1, high: 255 });
    this.colours.low_color = colour("unobserved");
    const data = {
      image: [image],
      x: [left],
      y: [bottom * this.yScale],
      dw: [right - left],
      dh: [(top - bottom) * this.yScale],
    };
    this.glyph("cells", "image", data, { color_mapper: this.colours });
  }

  async paint() {
    this.shown ??= Bokeh.Plotting.show(this.figure, this.root);
    this.view = await this.shown;
    await this.view.ready;
  }

  // The place of a pointer's event, and the grid's cell there. It is null outside the axes.
  pointOf({ clientX, clientY }) {
    if (!this.view) return null;
    const { left, top } = this.view.el.getBoundingClientRect();
    const { bbox } = this.view.frame;
    const shares = [(clientX - left - bbox.left) / bbox.width, (bbox.bottom - clientY + top) / bbox.height];
    if (!shares.every((share) => share >= 0 && share < 1)) return null;
    const [x, y] = this.ranges.map(([low, high], axis) => low + shares[axis] * (high - low));
    const point = { share: shares[0], x };
    if (!this.grid) return point;
    const { bytes, columns, least, step, start_s: startS, row_s: rowS } = this.grid;
    const [column, row] = [Math.floor(shares[0] * columns), Math.floor((y - startS) / rowS)];
    return {
      ...point,
      column,
      startS: startS + row * rowS,
      value: least + step * ((bytes[row * columns + column] || NaN) - 1),
    };
  }

  // The ranges of x and y, if a drag has changed them since they were drawn.
  get draggedRanges() {
    if (!this.figure) return null;
    const { x_range: x, y_range: y } = this.figure;
    const ranges = [
      [x.start, x.end],
      [y.start / this.yScale, y.end / this.yScale],
    ];
    return x.start === this.ranges[0][0] && x.end === this.ranges[0][1] ? null : ranges;
  }
}

export const timeRange = (grid) => [grid.start_s, grid.start_s + grid.rows * grid.row_s];
