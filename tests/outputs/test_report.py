import base64
import html
import io
import json
import os
import re
import shutil
import subprocess

import numpy as np
import pytest
from gnuradio.specsense.outputs.jsonl import Log
from gnuradio.specsense.outputs.picture.drawing import LEFT, TOP
from gnuradio.specsense.outputs.report import Report
from picture_support import air, extent, is_box, signal, spectrograms
from PIL import Image
from survey_support import MIDNIGHT, command, grid, records, write, write_log

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
MARKUP = '</td><script>window.ran=1</script><img src=x onerror="window.ran=1"> $\\frac$ & 日本'
PROBE = """<script>onload = () => {
  const rows = () => [...channels.tBodies[0].rows].filter((row) => !row.hidden);
  const names = () => rows().map((row) => row.cells[0].textContent);
  const seen = { opening: names() };
  unseen.click();
  Object.assign(seen, { names: names(), duty: rows().map((row) => row.cells[3].textContent) });
  for (const key of ["falling", "rising"]) {
    channels.querySelectorAll("button")[3].click();
    seen[key] = names();
  }
  filter.value = "ch 1";
  filter.dispatchEvent(new Event("input"));
  Object.assign(seen, {
    found: names(),
    ran: "ran" in window,
    heading: document.querySelector("h1").textContent,
    pictures: [...document.images].map((image) => image.naturalWidth > 1000),
    fetched: performance.getEntriesByType("resource").length,
  });
  document.title = JSON.stringify(seen);
};</script>"""
SIGNALS_PROBE = """<script>onload = () => {
  const table = document.querySelector(".signals"), image = document.images[0];
  const texts = (row) => [...row.cells].map((cell) => cell.textContent);
  const seen = { rows: [...table.rows].map(texts) };
  table.querySelectorAll("button")[5].click();
  seen.by_snr = [...table.tBodies[0].rows].map((row) => texts(row)[5]);
  const shown = image.getBoundingClientRect(), scale = image.naturalWidth / shown.width;
  seen.is_beside = table.getBoundingClientRect().left >= shown.right;
  table.rows[2].cells[1].dispatchEvent(new MouseEvent("mouseover", { bubbles: true }));
  const mark = document.querySelector(".mark").getBoundingClientRect();
  seen.mark = [mark.top - shown.top, mark.bottom - shown.top, mark.left - shown.left, mark.right - shown.left]
    .map((pixels) => pixels * scale);
  const pointer = { clientX: shown.left + POINT_X / scale, clientY: shown.top + POINT_Y / scale };
  image.dispatchEvent(new MouseEvent("mousemove", pointer));
  seen.chosen = [...document.querySelectorAll(".chosen")].map((row) => texts(row)[5]);
  Object.assign(seen, { ran: "ran" in window, subtitle: document.querySelector("header p").textContent });
  document.title = JSON.stringify(seen);
};</script>"""


def in_browser(page, probe):
    """What the probe puts in the page's title."""
    page.write_text(page.read_text("utf-8").replace("</body>", probe + "</body>"), "utf-8")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-sync"
    flags += " disable-component-update dump-dom window-size=1366,900" + " no-sandbox" * (
        hasattr(os, "geteuid") and os.geteuid() == 0
    )
    arguments = [*(f"--{flag}" for flag in flags.split()), f"--user-data-dir={page.parent / 'profile'}"]
    done = subprocess.run([CHROMIUM, *arguments, page.as_uri()], capture_output=True, timeout=120, check=True)
    return json.loads(html.unescape(re.search("<title>(.*?)</title>", done.stdout.decode())[1]))


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
def test_the_page_works_in_a_browser_and_names_stay_text(tmp_path):
    names = ["Ch 9", MARKUP, "Never", "Ch 10"]
    states = grid("#.........", "##########", "??????????", "##........")
    log, page = (
        write_log(tmp_path / "a.jsonl", records(states, names=names, sensor=MARKUP)),
        tmp_path / "a.html",
    )
    assert command("report", log, "-o", page, "--title", MARKUP) == 0
    assert in_browser(page, PROBE) == {
        "opening": ["Ch 9", MARKUP, "Ch 10"],
        "names": ["Ch 9", MARKUP, "Ch 10", "Never"],
        "duty": ["10.0%", "100.0%", "20.0%", "unknown"],
        "falling": [MARKUP, "Ch 10", "Ch 9", "Never"],
        "rising": ["Ch 9", "Ch 10", MARKUP, "Never"],
        "found": ["Ch 10"],
        "ran": False,
        "heading": MARKUP,
        "pictures": [True, True],
        "fetched": 0,
    }


def page_of(path, entries):
    write(Report(path), entries)
    return path.read_text("utf-8")


def pictures_in(page, kind):
    found = re.findall(f'<img alt="{kind}[^>]*base64,(.*?)"', page)
    return [io.BytesIO(base64.b64decode(data)) for data in found]


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
def test_signals_are_listed_beside_their_boxes_and_tied_to_them(tmp_path):
    signals = [
        signal(1, 0.5, 0.25, 100e6, 100.25e6, snr_db=12.0, channels=["Ch 1", MARKUP[:36]]),
        signal(2, 0.1, 0.02, 99.7e6, 99.71e6, snr_db=9.0),
        signal(3, 0.6, 0.05, 100.1e6, 100.15e6, snr_db=25.0),
    ]
    page_of(tmp_path / "a.html", air(100, signals, start_s=MIDNIGHT, run={"input": MARKUP, "signals": True}))
    probe = SIGNALS_PROBE.replace("POINT_X", str(LEFT + 640)).replace("POINT_Y", str(TOP + 640))
    seen = in_browser(tmp_path / "a.html", probe)
    assert seen["rows"] == [
        ["Start UTC", "Length", "Centre MHz", "Bandwidth kHz", "Power dBFS", "SNR dB", "Channels"],
        ["00:00:00.1000", "20 ms", "99.7050", "10", "-40.0", "9.0", ""],
        ["00:00:00.5000", "250 ms", "100.1250", "250", "-40.0", "12.0", f"Ch 1, {MARKUP[:36]}"],
        ["00:00:00.6000", "50 ms", "100.1250", "50", "-40.0", "25.0", ""],
    ]
    assert seen["by_snr"] == ["25.0", "12.0", "9.0"] and seen["is_beside"]
    np.testing.assert_allclose(seen["mark"], [TOP + 512, TOP + 768, LEFT + 512, LEFT + 768], atol=5)
    assert seen["chosen"] == ["25.0"]  # The inner one of two
    assert seen["subtitle"].startswith(MARKUP) and not seen["ran"]


def test_distant_ranges_get_pictures_and_a_table_each(tmp_path):
    signals = [signal(1, 0.1, 0.1, 100.2e6, 100.3e6), signal(2, 0.7, 0.2, 144.7e6, 144.8e6)]
    page = page_of(tmp_path / "a.html", air(100, signals, lambda index: 100e6 if index < 50 else 145e6))
    boxes = [extent(is_box(spectrograms(each)[0])) for each in pictures_in(page, "Spectrogram")]
    np.testing.assert_allclose(boxes, [[0.2, 0.4, 0.7, 0.8], [0.4, 0.8, 0.2, 0.3]], atol=0.006)
    assert [part.count("<tr tabindex") for part in page.split("<section")[1:]] == [1, 1]
    assert len(pictures_in(page, "Spectrum, duty")) == 2


def test_many_noisy_tunings_full_of_signals_stay_under_ten_megabytes(tmp_path):
    rng = np.random.default_rng(0)
    signals = [
        signal(k, k / 400, 0.01, (hz := 100e6 + k // 4000 * 50e6), hz + 1e3, channels=["<" * 99] * 9)
        for k in range(15_900)
    ]
    entries = air(4000, signals, lambda index: 100e6 + index // 1000 * 50e6)
    page = page_of(
        tmp_path / "a.html", (each | {"spectrum_db": rng.normal(-90, 9, 1024)} for each in entries)
    )
    assert len(page.encode()) < 10e6
    assert "of the strongest signals boxed, out of 15900" in page and "Further pictures are left out" in page


def test_the_picture_shows_a_burst_at_its_time_and_frequency(tmp_path):
    states = np.zeros((400, 8))
    states[300:, 2] = 1
    (picture,) = pictures_in(page_of(tmp_path / "a.html", records(states, 1, MIDNIGHT)), "Spectrum, duty")
    pixels = np.asarray(Image.open(picture).convert("RGB"), int)
    busy, free = (np.abs(pixels - colour).max(axis=2) < 12 for colour in ((253, 231, 37), (68, 1, 84)))
    places = []
    for axis in (1, 0):
        whole, burst = (np.flatnonzero(mask.sum(axis=axis) > 60) for mask in (busy | free, busy))
        places += list((burst[[0, -1]] - whole[0]) / (whole[-1] - whole[0]))
    np.testing.assert_allclose(places, [0.75, 1, 2 / 8, 3 / 8], atol=0.01)


def test_a_day_of_the_largest_plan_stays_under_ten_megabytes(tmp_path):
    states = np.random.default_rng(0).random((144, 16384)) < 0.1
    names = [f"<{index}>" * 6 for index in range(16384)]
    page = page_of(tmp_path / "a.html", records(states, 600, MIDNIGHT, names=names, run={"signals": True}))
    assert len(page.encode()) < 10e6
    assert "busiest of 16384 channels" in page and "Busy hour from" in page


SHARED_PROBE = """<script>onload = () => {
  const rows = [...document.querySelector(".signals").tBodies[0].rows];
  const marked = () => [...document.querySelectorAll(".mark")].map((mark) => !mark.hidden);
  const seen = { hearers: rows.map((row) => row.lastChild.textContent), marks: [], ran: "ran" in window };
  for (const row of rows) {
    row.dispatchEvent(new MouseEvent("mouseover", { bubbles: true }));
    seen.marks.push(marked());
  }
  const image = document.images[1], shown = image.getBoundingClientRect();
  const scale = image.naturalWidth / shown.width;
  const pointer = { clientX: shown.left + POINT_X / scale, clientY: shown.top + POINT_Y / scale };
  image.dispatchEvent(new MouseEvent("mousemove", pointer));
  seen.chosen = rows.indexOf(document.querySelector(".chosen"));
  document.title = JSON.stringify(seen);
};</script>"""


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
def test_a_transmission_that_two_heard_has_one_row_and_a_box_in_each_picture(tmp_path):
    logs, other = (
        [tmp_path / "a.jsonl", tmp_path / "b.jsonl"],
        signal(2, 0.8, 0.1, 99.7e6, 99.8e6, snr_db=7.0),
    )
    for path, name, snr_db, more in zip(logs, ("roof", "<b>yard"), (12.0, 30.0), ([other], []), strict=True):
        signals = [signal(1, 0.5, 0.25, 100e6, 100.25e6, snr_db=snr_db), *more]
        write(Log(path, spectrum_bins=1024), air(100, signals, start_s=MIDNIGHT, sensor=name))
    assert command("report", *logs, "-o", tmp_path / "a.html") == 0
    probe = SHARED_PROBE.replace("POINT_X", str(LEFT + 640)).replace("POINT_Y", str(TOP + 640))
    assert in_browser(tmp_path / "a.html", probe) == {
        "hearers": ["<b>yard\xa0(30), roof\xa0(12)", "roof\xa0(7)"],
        "marks": [[True, True], [True, False]],
        "ran": False,
        "chosen": 0,
    }
