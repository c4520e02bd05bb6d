"""How long each view of the page takes to open in Chromium, on a month's store."""

import argparse
import os
import shutil
import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from gnuradio.specsense.core.times import format_time
from gnuradio.specsense.station.store.reader import StoreReader
from gnuradio.specsense.station.store.rows import Alert
from gnuradio.specsense.station.store.writer import Store
from gnuradio.specsense.station.web.server import Page
from playwright.sync_api import Browser, sync_playwright
from station import DAY_S, HOUR_S, MINUTE_S, minutes, signal_at

SENSORS, EMITTERS, ALERTS = [f"site {number:03}" for number in range(100)], 5000, 5000
VIEWS = {
    "Live, 2 minutes": "live",
    "Live, 24 hours": "live?window=86400",
    "Emitters": "emitters",
    "Emitters of one sensor": "emitters?sensor={sensor}",
    "Emitters of four weeks ago": "emitters?span=custom&to={long_ago}",
    "Occupancy, the month": "occupancy",
    "Occupancy, 7 days": "occupancy?span=604800",
    "Occupancy, 24 hours": "occupancy?span=86400",
    "Alerts": "alerts",
    "Sensors": "sensors",
    "Downloads": "downloads",
}
# It gives the time from the start of the navigation to the frame after the view was drawn.
DRAWN = """new Promise((done) => {
    const check = () => document.querySelector("#view[data-shown]") &&
        requestAnimationFrame(() => setTimeout(() => done(performance.now())));
    new MutationObserver(check).observe(document, {subtree: true, attributeFilter: ["data-shown"]});
    check();
})"""
SWITCHED = f"""async (place) => {{
    const began = performance.now();
    delete document.querySelector("#view").dataset.shown;
    location.hash = place;
    return await {DRAWN} - began;
}}"""


def make_hub(path: Path) -> None:
    """It has every period that a view reads of a full month, and leaves out the finer ones within those."""
    end_s = time.time() // MINUTE_S * MINUTE_S
    ages_s = {*range(HOUR_S, 30 * DAY_S, HOUR_S), *range(600, DAY_S, 600), *range(MINUTE_S, HOUR_S, MINUTE_S)}
    with closing(Store(path, fuses=True)) as store:
        for age_s in sorted(ages_s, reverse=True):
            for sensor in SENSORS if age_s == MINUTE_S else SENSORS[:1]:
                store.add_reading(replace(next(minutes(end_s - age_s, 1)), sensor=sensor, signals=None))
        for number in range(EMITTERS):
            signal = signal_at(number, end_s - 60 * (EMITTERS - number), number, 1, 20)
            for sensor in SENSORS if number >= EMITTERS - 50 else SENSORS[number % 98 :][:3]:
                store.add_signals(sensor, "month", "UHF", [signal])
        for number in range(ALERTS):
            sensor, time_s, text = SENSORS[number % 100], end_s - 500 * number, "A new emitter has appeared."
            store.add_alert(
                Alert(key=str(number), sensor=sensor, kind="new_emitter", time_s=time_s, text=text)
            )


def hear_all(page: Page, sensors: list[str]) -> None:
    """So that each sensor has a present state to fuse."""
    reading = next(minutes(time.time() - MINUTE_S, 1))
    for sensor in sensors:
        page.on_reading(replace(reading, sensor=sensor))


def opening_s(browser: Browser, url: str) -> tuple[float, ...]:
    """At a first visit, with nothing in the browser's cache, and on coming back from another view.

    Also the first visit's processor time in the server and the page's thread, which load hardly changes.
    """
    with browser.new_context(viewport={"width": 1366, "height": 768}) as context:
        tab = context.new_page()
        tools = context.new_cdp_session(tab)
        tools.send("Performance.enable", {"timeDomain": "threadTicks"})
        began_s = time.process_time()
        tab.goto(url, wait_until="commit")
        drawn_s = tab.evaluate(DRAWN) / 1000
        metrics = {each["name"]: each["value"] for each in tools.send("Performance.getMetrics")["metrics"]}
        server_s, place = time.process_time() - began_s, url.partition("#")[2]
        tab.evaluate(SWITCHED, "sensors" if place == "downloads" else "downloads")
        return drawn_s, tab.evaluate(SWITCHED, place) / 1000, server_s, metrics["TaskDuration"]


def rows(browser: Browser, path: Path, repeats: int) -> Iterator[str]:
    with StoreReader(path) as reader:
        sensors = [each.name for each in reader.sensors()]
    long_ago = format_time(time.time() - 28 * DAY_S, timespec="minutes")
    with Page("127.0.0.1:0", path, "benchmark") as page:
        for name, place in VIEWS.items():
            hear_all(page, sensors)
            url = f"{page.url}/#{place.format(sensor=sensors[0], long_ago=long_ago)}"
            times_s = [opening_s(browser, url) for _ in range(repeats)]
            medians = (f"{statistics.median(each):.2f} s" for each in zip(*times_s, strict=True))
            yield f"| {name} | {' | '.join(medians)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "store",
        type=Path,
        nargs="?",
        help="one that `benchmarks/station.py --keep` has just made; default: a hub with 100 sensors",
    )
    parser.add_argument("--repeats", type=int, default=5)
    args = parser.parse_args()
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        parser.error("this needs Chromium on the PATH")
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        if not args.store:
            make_hub(Path(folder, "hub.db"))
        browser = playwright.chromium.launch(executable_path=chromium)
        print(
            "| View | First visit | From another view | Server's work | Page's work |\n|---|---|---|---|---|"
        )
        for row in rows(browser, args.store or Path(folder, "hub.db"), args.repeats):
            print(row, flush=True)
        print(f"The load average was {os.getloadavg()[0]:.1f}, on {os.cpu_count()} cores.")


if __name__ == "__main__":
    main()
