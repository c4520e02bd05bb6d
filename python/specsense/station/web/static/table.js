// A table that can be sorted and searched, and that draws one page of its rows.

import { button, element, enable, row, setChildren, setMessage, setText } from "./dom.js";
import { count } from "./format.js";

const isMissing = (value) => value === null || value === undefined;

export class Table {
  // A column has a `heading`, a `cell` that gives a row's text or element, a `kind` for the style sheet, and
  // a `key` if it can be sorted. `words` gives the text of a row that is searched.
  constructor({
    heading,
    columns,
    sortedBy = null,
    words = null,
    pageRows = 25,
    stacks = false,
    isChosen = () => false,
  }) {
    Object.assign(this, { columns, sortedBy, words, pageRows, isChosen, rows: [], page: 0, direction: 1 });
    this.heading = element("h2", {}, heading);
    this.search = element("input", {
      type: "search",
      placeholder: "Find",
      "aria-label": `Find in ${heading}`,
      input: () => this.turnTo(0),
    });
    this.search.hidden = true;
    this.head = element("tr");
    this.body = element("tbody");
    this.table = element(
      "table",
      { class: stacks && "stacks", "aria-label": heading },
      element("thead", {}, this.head),
      this.body,
    );
    this.empty = element("p", { class: "empty", hidden: "" });
    this.place = element("span", { class: "note" });
    this.previous = button("Previous", () => this.turnTo(this.page - 1));
    this.next = button("Next", () => this.turnTo(this.page + 1));
    this.pager = row(this.place, element("div", { class: "buttons" }, this.previous, this.next));
    this.pager.hidden = true;
    this.top = row(this.heading, this.search);
    this.parts = [this.top, this.table, this.empty, this.pager];
  }

  show(rows, whenEmpty) {
    Object.assign(this, { rows, whenEmpty });
    this.turnTo(this.page);
  }

  sortBy(heading) {
    this.direction = heading === this.sortedBy ? -this.direction : 1;
    this.sortedBy = heading;
    this.turnTo(0);
  }

  arranged() {
    const sought = this.search.value.trim().toLowerCase();
    const found = this.rows.filter((each) => !sought || this.words(each).toLowerCase().includes(sought));
    const key = this.columns.find((column) => column.heading === this.sortedBy)?.key;
    if (!key) return found;
    // What is not known comes last, in either direction.
    return found
      .map((each) => [key(each), each])
      .sort(([a], [b]) => isMissing(a) - isMissing(b) || this.direction * ((a > b) - (a < b)))
      .map(([, each]) => each);
  }

  headingCell({ heading, key, kind }) {
    const order = heading === this.sortedBy && (this.direction > 0 ? "ascending" : "descending");
    const content = key ? button(heading, () => this.sortBy(heading), { "data-key": heading }) : heading;
    return element("th", { scope: "col", class: kind, "aria-sort": order }, content);
  }

  turnTo(page) {
    const rows = this.arranged();
    const pages = Math.max(Math.ceil(rows.length / this.pageRows), 1);
    this.page = Math.min(page, pages - 1);
    const first = this.page * this.pageRows;
    const shown = rows.slice(first, first + this.pageRows);
    const columns = this.columns.filter((column) => !column.isUseful || column.isUseful(this.rows));
    const cells = (each) =>
      columns.map(({ heading, cell, kind }) =>
        element("td", { class: kind, "data-heading": heading }, cell(each) || null),
      );
    setChildren(
      this.head,
      columns.map((column) => this.headingCell(column)),
    );
    setChildren(
      this.body,
      shown.map((each) => element("tr", { class: this.isChosen(each) && "chosen" }, cells(each))),
    );
    setMessage(this.empty, rows.length ? "" : this.rows.length ? "Nothing matches that." : this.whenEmpty);
    setText(this.place, `${count(first + 1)} to ${count(first + shown.length)} of ${count(rows.length)}`);
    this.table.hidden = !rows.length;
    this.pager.hidden = pages === 1;
    this.search.hidden = !this.words || (this.rows.length <= this.pageRows && !this.search.value);
    enable(this.previous, this.page > 0);
    enable(this.next, this.page < pages - 1);
  }
}
