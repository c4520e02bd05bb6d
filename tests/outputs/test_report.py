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
from gnuradio.specsense.outputs.report import Report
from PIL import Image
from survey_support import MIDNIGHT, command, grid, records, write, write_log

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
MARKUP = '</td><script>window.ran=1</script><img src=x onerror="window.ran=1"> $\\frac$ & 日本'
PROBE = """<script>onload = () => {
  const rows = () => [...channels.tBodies[0].rows].filter((row) => !row.hidden);
  const names = () => rows().map((row) => row.cells[0].textContent);
  const seen = { names: names(), duty: rows().map((row) => row.cells[3].textContent) };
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


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
def test_the_page_works_in_a_browser_and_names_stay_text(tmp_path):
    names = ["Ch 9", MARKUP, "Never", "Ch 10"]
    states = grid("#.........", "##########", "??????????", "##........")
    log, page = (
        write_log(tmp_path / "a.jsonl", records(states, names=names, sensor=MARKUP)),
        tmp_path / "a.html",
    )
    assert command("report", log, "-o", page, "--title", MARKUP) == 0
    page.write_text(page.read_text("utf-8").replace("</body>", PROBE + "</body>"), "utf-8")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-sync"
    flags += " disable-component-update dump-dom" + " no-sandbox" * (
        hasattr(os, "geteuid") and os.geteuid() == 0
    )
    arguments = [*(f"--{flag}" for flag in flags.split()), f"--user-data-dir={tmp_path / 'profile'}"]
    done = subprocess.run([CHROMIUM, *arguments, page.as_uri()], capture_output=True, timeout=120, check=True)
    assert json.loads(html.unescape(re.search("<title>(.*?)</title>", done.stdout.decode())[1])) == {
        "names": names,
        "duty": ["10.0%", "100.0%", "unknown", "20.0%"],
        "falling": [MARKUP, "Ch 10", "Ch 9", "Never"],
        "rising": ["Ch 9", "Ch 10", MARKUP, "Never"],
        "found": ["Ch 10"],
        "ran": False,
        "heading": MARKUP,
        "pictures": [True],
        "fetched": 0,
    }


def page_of(path, entries):
    write(Report(path), entries)
    return path.read_text("utf-8")


def test_the_picture_shows_a_burst_at_its_time_and_frequency(tmp_path):
    states = np.zeros((400, 8))
    states[300:, 2] = 1
    data = re.search('base64,(.*?)"', page_of(tmp_path / "a.html", records(states, 1, MIDNIGHT)))[1]
    pixels = np.asarray(Image.open(io.BytesIO(base64.b64decode(data))).convert("RGB"), int)
    busy, free = (np.abs(pixels - colour).max(axis=2) < 12 for colour in ((253, 231, 37), (68, 1, 84)))
    places = []
    for axis in (1, 0):
        whole, burst = (np.flatnonzero(mask.sum(axis=axis) > 60) for mask in (busy | free, busy))
        places += list((burst[[0, -1]] - whole[0]) / (whole[-1] - whole[0]))
    np.testing.assert_allclose(places, [0.75, 1, 2 / 8, 3 / 8], atol=0.01)


def test_a_day_of_the_largest_plan_stays_under_ten_megabytes(tmp_path):
    states = np.random.default_rng(0).random((144, 16384)) < 0.1
    names = [f"<{index}>" * 6 for index in range(16384)]
    page = page_of(tmp_path / "a.html", records(states, 600, MIDNIGHT, names=names))
    assert len(page.encode()) < 10e6
    assert "busiest of 16384 channels" in page and "Busy hour from" in page
