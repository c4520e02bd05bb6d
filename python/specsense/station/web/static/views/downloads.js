// The report and the tables for the chosen time.

import { Refusal, request } from "../api.js";
import { button, card, element, enable, note, setMessage } from "../dom.js";
import { size } from "../format.js";

const FILES = [
  ["report.html", "Report", "One HTML page with pictures, signals and channels, which needs nothing else."],
  ["statistics.csv", "Statistics", "A CSV table of each channel's duty cycle, times and levels."],
  ["events.csv", "Events", "A CSV table of the transmissions, with their times, frequencies and levels."],
];
const SAVING_MS = 60000; // The browser has read the file by then

export class Downloads {
  takesSpan = true;
  intervalMs = 2000;

  constructor() {
    this.buttons = FILES.map(([name, heading]) =>
      button("Download", () => this.download(name), {
        "aria-label": `Download the ${heading.toLowerCase()}`,
      }),
    );
    this.cancel = button("Cancel", () => this.stopper.abort(), { hidden: "" });
    this.progress = element("p", { role: "status", hidden: "" });
    const offers = FILES.map(([, heading, text], index) =>
      element(
        "div",
        { class: "row download" },
        element("div", {}, element("h3", {}, heading), note(text)),
        this.buttons[index],
      ),
    );
    this.root = card(
      element("h2", {}, "Downloads"),
      note("Each is made for the time that is chosen above."),
      offers,
      element("div", { class: "row" }, this.progress, this.cancel),
    );
  }

  tell(text, isBusy, tone = "") {
    setMessage(this.progress, text);
    this.progress.className = tone;
    this.cancel.hidden = !isBusy;
    for (const each of this.buttons) enable(each, !isBusy);
  }

  // A plain link could not say that the file is being made, or why it was not.
  async download(name) {
    this.stopper = new AbortController();
    this.tell("The station is making the file. A long time can take some minutes.", true);
    try {
      const file = await (await request(`download/${name}`, this.query, this.stopper.signal)).blob();
      const href = URL.createObjectURL(file);
      element("a", { href, download: `specsense-${name}` }).click();
      setTimeout(() => URL.revokeObjectURL(href), SAVING_MS);
      this.tell(`Your browser has specsense-${name} (${size(file.size)}).`, false);
    } catch (error) {
      if (error.name === "AbortError") this.tell("", false);
      else
        this.tell(
          error instanceof Refusal ? error.message : "The download broke off. Try again.",
          false,
          "failure",
        );
    }
  }

  load({ query }) {
    return query;
  }

  show(query) {
    this.query = query;
  }
}
