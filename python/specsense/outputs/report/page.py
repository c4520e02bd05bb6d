"""Puts the page together."""

import base64
import math
import os
from collections.abc import Iterator
from html import escape
from pathlib import Path
from string import Template

from ... import __version__
from ...analysis.surveys import Survey
from ...analysis.timeline import BusyHour
from ...core.files import written_whole
from ...core.units import format_hz
from .. import wording
from .figures import frequency_ranges, picture_png
from .table import channel_table, sensor_table

REPORT_VERSION = 1
MAX_PICTURE_BYTES = 4_500_000
MAX_SENSOR_PICTURES = 6
MAX_NOTES = 50


def _facts(whole: Survey, hour: BusyHour) -> Iterator[tuple[str, str, str]]:
    """A heading, a figure, and a remark on it."""
    tally = whole.tally
    observed = tally["observed_s"] > 0
    yield (
        "Mean occupancy",
        wording.percent(tally.mean_duty_cycle),
        f"in frames of {wording.frame_length(whole)}",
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


def _pictures(whole: Survey, sensors: list[Survey]) -> Iterator[str]:
    size = 0
    for survey in [whole, *(sensors if 1 < len(sensors) <= MAX_SENSOR_PICTURES else ())]:
        for bands in frequency_ranges(survey.tally):
            data = base64.b64encode(picture_png(survey, bands)).decode()
            size += len(data)
            if size > MAX_PICTURE_BYTES:
                yield "<p>Further pictures are left out, to keep this page small.</p>"
                return
            edges_hz = [edge for band in bands for edge in survey.tally.bands[band][:2]]
            who = "" if len(sensors) == 1 else "All sensors, " if survey is whole else f"{survey.name}, "
            subject = escape(f"{who}{format_hz(min(edges_hz), 7)} to {format_hz(max(edges_hz), 7)}")
            figure = (
                f'<figure><img alt="Spectrum, duty cycle and occupancy over time: {subject}" '
                f'src="data:image/png;base64,{data}"><figcaption>{subject}, in frames of '
                f"{wording.frame_length(survey)}. Grey is unknown. "
                "Where channels overlap, or are too narrow to draw apart, the busiest shows."
                "</figcaption></figure>"
            )
            yield figure if survey is whole else f"<details><summary>{subject}</summary>{figure}</details>"
    if not size:
        yield "<p>No channel was observed.</p>"


def _origins(sensors: list[Survey]) -> Iterator[str]:
    for survey in sensors:
        lines = dict.fromkeys(map(wording.how_made, survey.runs)) or ["The log does not say how it was made."]
        for line in lines:
            yield f"{survey.name}: {line}" if len(sensors) > 1 else line


def write_report(
    path: str | os.PathLike[str], whole: Survey, sensors: list[Survey], title: str, notes: list[str]
) -> None:
    hour = whole.busy_hour()
    cautions = [*wording.cautions(whole, sensors), *notes[:MAX_NOTES]]
    origin = f"{len(sensors)} sensors" if len(sensors) > 1 else sensors[0].name
    page = Template(Path(__file__).with_suffix(".html").read_text("utf-8")).substitute(
        title=escape(title),
        subtitle=escape(" · ".join(filter(None, [origin, wording.span(whole)]))),
        facts="".join(
            "<div><dt>{}</dt><dd><b>{}</b>{}</dd></div>".format(*map(escape, fact))
            for fact in _facts(whole, hour)
        ),
        cautions="".join(f"<li>{escape(caution)}</li>" for caution in cautions),
        pictures="\n".join(_pictures(whole, sensors)),
        sensors=f"<h2>Sensors</h2>{sensor_table(sensors)}" if len(sensors) > 1 else "",
        channels=channel_table(whole, sensors, hour),
        origins="".join(f"<li>{escape(line)}</li>" for line in _origins(sensors)),
        version=__version__,
        report_version=REPORT_VERSION,
    )
    with written_whole(path) as draft:
        draft.write_text(page, "utf-8", errors="replace")
