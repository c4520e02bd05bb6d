"""The page in headless Chromium, at the widths of a laptop and a phone."""

import io
import re
import shutil
from contextlib import contextmanager

import numpy as np
import pytest
from page_support import HOSTILE, Clock, fill, spectrum_db, station
from PIL import Image
from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
PATIENCE_MS = 30_000
DEVICES = {
    "laptop": {"viewport": {"width": 1366, "height": 768}},
    "phone": {
        "viewport": {"width": 360, "height": 740},
        "is_mobile": True,
        "has_touch": True,
        "color_scheme": "dark",
    },
}
# The ends of the scale of colours, and what was not observed.
HIGHEST, LOWEST = (253, 231, 36), (68, 1, 84)
UNOBSERVED = {"laptop": (201, 206, 214), "phone": (91, 99, 112)}


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-background-networking"]
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=flags)


@contextmanager
def visit(browser, url, device="laptop", excused="$^", **options):
    """At its end, there must have been no error and no request to anywhere else."""
    faults, requests = [], []
    with browser.new_context(timezone_id="Asia/Tokyo", **DEVICES[device], **options) as context:
        tab = context.new_page()
        tab.set_default_timeout(PATIENCE_MS)
        tab.on(
            "console", lambda message: message.type in ("error", "warning") and faults.append(message.text)
        )
        tab.on("pageerror", lambda error: faults.append(error.stack))
        tab.on("request", lambda request: requests.append(request.url))
        tab.goto(url)
        yield tab
    assert [each for each in faults if not re.search(excused, each)] == []
    assert [each for each in requests if not each.startswith((url.partition("#")[0], "data:"))] == []


def shown(tab, view):
    tab.locator(f"#view[data-shown={view}]").wait_for(state="attached")


def open_view(tab, heading):
    tab.get_by_role("navigation").get_by_role("link", name=heading).click()
    shown(tab, heading.lower())


def colours_in(plot):
    pixels = np.array(Image.open(io.BytesIO(plot.screenshot())).convert("RGB")).reshape(-1, 3)
    return set(map(tuple, pixels[::7].tolist()))


def point_at(plot, share, device):
    """At that share of the width between the axes."""
    box = plot.bounding_box()
    position = {"x": 66 + share * (box["width"] - 74), "y": 60}
    (plot.tap if device == "phone" else plot.hover)(position=position)


@pytest.fixture
def filled(tmp_path, monkeypatch):
    Clock(monkeypatch)  # It stands still, so the readings stay fresh
    options = {"recordings": tmp_path / "recordings", "counters": lambda: {"malformed": 2}}
    with station(tmp_path, fuses=True, title=HOSTILE, **options) as hub:
        fill(hub, tmp_path / "recordings")
        yield hub


@pytest.mark.parametrize("device", DEVICES)
def test_every_view_draws_and_names_stay_text(browser, filled, device):
    words = {
        "Live": ["Reading of", "−50\xa0dBFS", HOSTILE],
        "Emitters": ["100.0125\xa0MHz", f"{HOSTILE}: −50.0\xa0dBFS", "shed: −70.0\xa0dBFS"],
        "Occupancy": [HOSTILE, "Busy", "Free", "Unknown", "50.0%"],
        "Alerts": [HOSTILE, "New emitter", "shed is silent."],
        "Sensors": [HOSTILE, "Reopenings", "Malformed", "of its limit of 1\xa0GB"],
        "Downloads": ["Report", "Statistics", "Events"],
    }
    with visit(browser, f"{filled.url}/", device) as tab:
        for heading, texts in words.items():
            open_view(tab, heading)
            text = tab.locator("#view").text_content()
            assert [each for each in texts if each not in text] == []
            assert not re.search("NaN|undefined|null|object", text)
            assert (
                tab.evaluate("document.documentElement.scrollWidth") <= DEVICES[device]["viewport"]["width"]
            )
            if heading in ("Live", "Occupancy"):
                plot = tab.locator(".plot").last
                assert colours_in(plot) >= {HIGHEST, LOWEST, UNOBSERVED[device]}
                point_at(plot, 0.1, device)
                expect(tab.locator(".readout")).to_contain_text(
                    HOSTILE if heading == "Occupancy" else re.compile(r"99\.9[23]\d+\sMHz")
                )
            assert tab.locator("main img, main b").count() == 0
        assert (tab.title(), tab.evaluate("window.hacked")) == (f"Downloads · {HOSTILE}", None)
        expect(tab.locator("#pulse")).to_have_text("3 of 3 sensors live")
        expect(tab.locator("#banner")).to_be_hidden()


def test_the_views_answer_to_the_mouse_and_the_keyboard(browser, filled):
    with visit(browser, f"{filled.url}/#live") as tab:
        shown(tab, "live")
        box = tab.locator(".plot").last.bounding_box()
        for share, press in ((0.25, tab.mouse.down), (0.5, tab.mouse.up)):
            tab.mouse.move(box["x"] + 66 + share * (box["width"] - 74), box["y"] + 80, steps=3)
            press()
        expect(tab).to_have_url(re.compile(r"low=9997\d{4}&high=1000(49|50)\d{3}"))
        tab.get_by_role("combobox", name="Sensor").select_option("shed")
        expect(tab.locator("#view")).to_contain_text("This sensor sends no spectrum")
        tab.get_by_role("button", name="Zoom in").press("Enter")
        expect(tab).to_have_url(re.compile("sensor=shed&low=100025000&high=100075000"))

        open_view(tab, "Emitters")
        tab.get_by_role("button", name="100.0375").press("Enter")
        expect(tab.get_by_role("table", name="Latest events").locator("tbody tr")).to_have_count(1)
        expect(tab.get_by_role("heading", name="Latest events at 100.0375")).to_be_focused()

        open_view(tab, "Occupancy")
        tab.get_by_role("button", name="Duty cycle").press("Enter")
        expect(tab.locator("tbody td[data-heading=Name]")).to_have_text(["Ground", "Tower", HOSTILE, "Edge"])
        expect(tab.get_by_role("button", name="Duty cycle")).to_be_focused()
        tab.get_by_role("combobox", name="Time").select_option("custom")
        tab.get_by_label("From (UTC)").fill("2099-01-01T00:00")
        expect(tab.get_by_text("No channel was observed in this time.")).to_have_count(2)
        tab.get_by_role("combobox", name="Time").select_option("")
        tab.get_by_role("combobox", name="Sensor").select_option("")

        for heading, control, content in (
            ("Alerts", "Samples", "samples"),
            ("Downloads", "Download the events", "shed"),
        ):
            open_view(tab, heading)
            with tab.expect_download() as download:
                tab.get_by_role("link" if heading == "Alerts" else "button", name=control).press("Enter")
            assert content in download.value.path().read_text()


def test_it_says_when_no_samples_flow_and_when_the_station_is_gone(browser, tmp_path, monkeypatch):
    clock = Clock(monkeypatch)
    monkeypatch.setenv("SPECSENSE_TOKEN", "secret")
    login = {"http_credentials": {"username": "", "password": "secret"}, "excused": "net::ERR_"}
    with station(tmp_path) as running, visit(browser, f"{running.url}/", "phone", **login) as tab:
        banner = tab.locator("#banner")
        expect(banner).to_have_text("No samples are coming from the radio. There has been no reading yet.")
        clock.hear(running, "#", spectrum_db=spectrum_db())
        expect(tab.locator("#pulse")).to_have_text("Live")
        expect(banner).to_be_hidden()
        clock.now_s += 60
        expect(banner).to_contain_text("No samples are coming from the radio. What you see is stale")
        expect(tab.locator("#view")).to_contain_text("Stale: this range is not being watched now.")
        running.page.close()
        expect(banner).to_contain_text("The station does not answer. What you see is stale")
        expect(banner).to_be_in_viewport()
