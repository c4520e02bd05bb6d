"""Puts the page together."""

import math
import os
from collections.abc import Iterable, Iterator
from html import escape
from pathlib import Path
from string import Template

from ... import __version__
from ...analysis.surveys import MAX_SENSOR_PICTURES, Survey
from ...analysis.timeline import BusyHour
from ...core.files import written_whole
from ...core.units import format_hz
from .. import wording
from ..base import Replay
from ..picture.air import Air
from .figures import frequency_ranges, picture_png
from .markup import image, size_of
from .signals import shared_section, signal_sections
from .table import alert_table, channel_table, sensor_table

REPORT_VERSION = 1
# The page's own text takes far less than the rest of 10 MB. If all is too much, the channel table gives way.
MAX_PAGE_BYTES = 9_500_000
MAX_SIGNALS_BYTES, MAX_PICTURES_BYTES, MAX_CHANNELS_BYTES = 4_000_000, 3_000_000, 4_500_000
MAX_NOTES = 50


def _facts(
    whole: Survey, hour: BusyHour, signal_count: int, is_merged: bool
) -> Iterator[tuple[str, str, str]]:
    """A heading, a figure, and a remark on it."""
    tally = whole.tally
    observed = tally["observed_s"] > 0
    yield "Signals", str(signal_count), "each counted once" if is_merged else "found in all"
    yield (
        "Mean occupancy",
        wording.percent(tally.mean_duty_cycle),
        f"in frames of {wording.frame_length(whole)}" if observed.any() else "no channel could be judged",
    )
    used = int((tally["air_s"] > 0.01 * tally["observed_s"]).sum())
    yield "Channels in use", f"{used} of {observed.sum()}", "on the air over 1% of the time"
    if math.isfinite(hour.start_s[-1]):
        start = wording.moment(hour.start_s[-1], tally.dated, "minutes")
        yield (
            "Busy hour",
            wording.percent(hour.duty_cycle[-1]),
            f"from {start} UTC" if tally.dated else f"from {start}",
        )
    if observed.any():
        yield "Watched", wording.length(tally["watched_s"][observed].mean()), "each channel, on average"


def _within(most_bytes: int, pictures: Iterable[str], if_none: str) -> str:
    """As many as there is room for. The rest are not even drawn."""
    kept = ""
    for picture in pictures:
        if size_of(kept) + size_of(picture) > most_bytes:
            return kept + "<p>Further pictures are left out, to keep this page small.</p>"
        kept += picture + "\n"
    return kept or f"<p>{if_none}</p>"


def _pictures(whole: Survey, sensors: list[Survey], run_start_s: float) -> Iterator[str]:
    drawn = sensors if 1 < len(sensors) <= MAX_SENSOR_PICTURES else []
    for survey in [whole, *drawn]:
        merged = drawn if survey is whole and len(sensors) > 1 else None
        for bands in frequency_ranges(survey.tally):
            edges_hz = [edge for band in bands for edge in survey.tally.bands[band][:2]]
            who = "" if len(sensors) == 1 else "All sensors, " if survey is whole else f"{survey.name}, "
            subject = f"{who}{format_hz(min(edges_hz), 7)} to {format_hz(max(edges_hz), 7)}"
            picture = image(
                picture_png(survey, bands, run_start_s, merged),
                f"Spectrum, duty cycle and occupancy over time: {subject}",
            )
            subject = escape(subject)
            figure = (
                f"<figure>{picture}<figcaption>{subject}, in frames of "
                f"{wording.frame_length(survey)}. Grey is unknown. "
                "Where channels overlap, or are too narrow to draw apart, the busiest shows."
                "</figcaption></figure>"
            )
            yield figure if survey is whole else f"<details><summary>{subject}</summary>{figure}</details>"


def _origins(sensors: list[Survey]) -> Iterator[str]:
    for survey in sensors:
        lines = dict.fromkeys(map(wording.how_made, survey.runs)) or ["The log does not say how it was made."]
        for line in lines:
            yield f"{survey.name}: {line}" if len(sensors) > 1 else line


def write_report(
    path: str | os.PathLike[str], replay: Replay, air: Air, title: str, notes: list[str]
) -> None:
    whole, sensors = replay.surveys.whole, replay.surveys.sensors
    hour = whole.busy_hour()
    if len(sensors) > 1:
        signals = shared_section(air, MAX_SIGNALS_BYTES)
    else:
        signals = _within(MAX_SIGNALS_BYTES, signal_sections(air), "Nothing was observed.")
    alerts = ""
    if replay.alerts is not None:
        alerts = f"<h2>Alerts</h2>{alert_table(replay.alerts, len(sensors) > 1)}"
    pictures = _within(
        MAX_PICTURES_BYTES, _pictures(whole, sensors, air.run_start_s), "No channel was observed."
    )
    table_bytes = min(MAX_CHANNELS_BYTES, MAX_PAGE_BYTES - sum(map(size_of, (signals, pictures, alerts))))
    cautions = [*wording.cautions(replay.surveys), *air.notes, *[*notes, *replay.notes][:MAX_NOTES]]
    origin = wording.listed([air.subject(each.name) for each in sensors])
    if len(sensors) > 1:
        origin = f"{len(sensors)} sensors: {origin}"
    elif place := replay.places.get(sensors[0].name):
        origin = f"{origin} · {place}"
    page = Template(Path(__file__).with_suffix(".html").read_text("utf-8")).substitute(
        title=escape(title),
        subtitle=escape(" · ".join(filter(None, [origin, wording.span(whole)]))),
        facts="".join(
            "<div><dt>{}</dt><dd><b>{}</b>{}</dd></div>".format(*map(escape, fact))
            for fact in _facts(whole, hour, air.signal_count, len(sensors) > 1)
        ),
        cautions="".join(f"<li>{escape(caution)}</li>" for caution in cautions),
        alerts=alerts,
        signals=signals,
        pictures=pictures,
        sensors=f"<h2>Sensors</h2>{sensor_table(sensors, replay.places)}" if len(sensors) > 1 else "",
        channels=channel_table(whole, sensors, hour, table_bytes),
        origins="".join(f"<li>{escape(line)}</li>" for line in _origins(sensors)),
        version=__version__,
        report_version=REPORT_VERSION,
    )
    with written_whole(path) as draft:
        draft.write_text(page, "utf-8", errors="replace")
