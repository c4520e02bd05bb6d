// A picture of one or two panels, with its legend, its buttons for zooming, and the value under the pointer.

import { button, element, enable, setChildren, setText } from "./dom.js";
import { BORDER_PX, isTouched, palette } from "./plot.js";

const [LEAST_COLUMNS, MOST_COLUMNS] = [200, 2048];
const CARD_PADDING_PX = 34;
const HINT = isTouched ? "Tap the picture to read a value." : "Point to read a value, and drag to zoom.";

export class Chart {
  // `keys` maps each kind in the legend to its text. `describe` gives the text for a point of a plot.
  // `zoom` takes a range of x and maybe one of y, and `reset` goes back to all frequencies.
  constructor({ label, plots, keys, describe, zoom, reset }) {
    Object.assign(this, { plots, zoom, isHeld: false });
    this.colours = element("div", { class: "colours" });
    this.steps = element("div", { class: "steps" });
    this.readout = element("p", { class: "readout" }, HINT);
    const legend = Object.entries(keys).map(([kind, text]) =>
      element("span", { class: `key ${kind}` }, text),
    );
    this.root = element(
      "div",
      { hidden: "" },
      element(
        "div",
        { class: "chart", role: "img", "aria-label": label, dblclick: reset },
        plots.map((plot) => plot.root),
      ),
      element(
        "div",
        { class: "legend" },
        legend,
        element("div", { class: "scale" }, this.colours, this.steps),
      ),
      this.readout,
    );
    const move = (text, name, shift, scale) =>
      button(text, () => this.move(shift, scale), { "aria-label": name, title: name });
    const all = button("All", reset, { "aria-label": "Show all frequencies" });
    this.outward = [
      move("←", "Lower frequencies", -0.5, 1),
      move("→", "Higher frequencies", 0.5, 1),
      move("−", "Zoom out", 0, 2),
    ];
    this.buttons = [...this.outward, move("+", "Zoom in", 0, 0.5), all];
    this.outward.push(all);
    for (const plot of plots) {
      const read = (event) => {
        const point = plot.pointOf(event);
        setText(this.readout, point ? describe(point) : HINT);
      };
      for (const name of isTouched ? ["click"] : ["mousemove", "click", "mouseleave"])
        plot.root.addEventListener(name, read);
      plot.root.addEventListener("pointerdown", () => (this.isHeld = true), true);
    }
    // By the next task, Bokeh has dealt with the end of the drag.
    for (const name of ["pointerup", "pointercancel"])
      addEventListener(name, () => setTimeout(() => this.release()), true);
  }

  // With no more columns than pixels, no narrow signal is dropped when the picture is scaled.
  get columns() {
    const pixels = this.root.parentNode.clientWidth - CARD_PADDING_PX - BORDER_PX.left - BORDER_PX.right;
    return Math.min(Math.max(pixels, LEAST_COLUMNS), MOST_COLUMNS);
  }

  release() {
    const ranges = this.isHeld && this.plots.map((plot) => plot.draggedRanges).find(Boolean);
    this.isHeld = false;
    if (ranges) this.zoom(...ranges);
  }

  move(shift, scale) {
    if (this.root.hidden) return;
    const [low, high] = this.plots[0].ranges[0];
    const middle = (low + high) / 2 + shift * (high - low);
    this.zoom([middle - (scale * (high - low)) / 2, middle + (scale * (high - low)) / 2]);
  }

  showZoom(isZoomed) {
    for (const each of this.outward) enable(each, isZoomed);
  }

  // `fill` puts the data in the plots. `steps` are the texts along the scale of colours.
  async draw(steps, fill) {
    if (this.isHeld) return; // Drawing anew would move the picture under a drag
    fill();
    const stops = palette()
      .filter((_, index) => index % 51 === 0)
      .map((rgba) => `#${(rgba >>> 0).toString(16).padStart(8, "0")}`);
    this.colours.style.background = `linear-gradient(to right, ${stops})`;
    setChildren(
      this.steps,
      steps.map((text) => element("span", {}, text)),
    );
    await Promise.all(this.plots.map((plot) => plot.paint()));
  }
}
