"""What the terminal says of airtime and of unknown bands, during a run and at its end."""

import io
import sys
from contextlib import closing

import numpy as np
import pytest
from gnuradio.specsense.analysis.totals import Totals
from survey_support import grid, records, typed, with_airtime

from specsense_cli import summary, views

MEASURED_REASONS = ["unexplained_power", "overload", "floor_rise", "gain_dip", "plateau", "impulses"]


def frames(*rows, airtime=0.25, reason="overload", **extra):
    entries = records(grid(*rows), clipped_fraction=0.0, gaps=0, dropped_frames=0)
    return list(with_airtime(entries, airtime, reason, **extra))


def warnings(entries):
    totals = Totals()
    for record in typed(entries):
        totals(record)
    return list(summary.warnings(totals))


@pytest.mark.parametrize("reason", MEASURED_REASONS)
def test_the_closing_line_gives_a_cause_and_advice(reason):
    [line] = warnings(frames("..??", "#...", reason=reason))
    assert line.startswith("Bands were unknown 25% of the time, because ") and ": " in line
    assert "_" not in line


def test_it_names_the_commonest_cause_and_counts_only_what_is_watched():
    entries = frames("????", "???.", "....", reason="overload")
    for record in entries:
        record["reason"][0] = "out_of_span"
    entries[0]["reason"][1] = "impulses"
    entries += frames("?", "?", "?", reason="settling", unknown_reason="settling")
    assert warnings(entries) == [
        "1 of 5 frames are unknown: the radio was settling.",
        "Bands were unknown 38% of the time, most often because the receiver was overloaded: lower the gain.",
    ]


@pytest.mark.parametrize(
    ("fraction", "marks", "warned"), [(1e-4, "#.", False), (1e-4, "#?", True), (0.02, "#.", True)]
)
def test_clipping_is_told_only_where_it_matters(fraction, marks, warned):
    lines = warnings(frames(*marks, clipped_fraction=fraction))
    assert any(line.startswith("Clipping") for line in lines) == warned


def test_rare_or_ignored_bands_get_no_line():
    assert not warnings(frames("?" + "." * 199))
    assert not warnings(frames("????", "....", reason="ignored"))


def test_the_plan_is_blamed_only_if_no_band_was_watched():
    [line] = warnings(frames("??", reason="plateau"))
    assert "100% of the time" in line
    [line] = warnings(frames("??", reason="out_of_span"))
    assert line.startswith("No channel was observed")


@pytest.mark.parametrize(
    ("entries", "text"),
    [
        (frames("#.", "??"), "busy: 100.0125 MHz 12%; 1 unknown now (overload)"),
        (frames("#.", "??", airtime=0.001, reason="ignored"), "busy: 100.0125 MHz <1%"),
        (frames("#?", "..", reason="out_of_span"), "busy: 100.0125 MHz"),
        (frames("??", reason="floor_rise"), "unknown (floor rise)"),
        (frames("??", reason="out_of_span"), "unknown (not in the span)"),
    ],
)
def test_a_line_gives_airtime_and_reasons(entries, text, monkeypatch, capsys):
    monkeypatch.setattr(views, "LINE_PERIOD_S", 0)
    view = views.LineView(sys.stdout)
    for record in typed(entries):
        view.write(record)
    view.refresh()
    assert capsys.readouterr().out == f"    0.0 s  {text}\n"


def test_the_panel_gives_airtime_and_reasons_and_no_nan(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    screen = io.StringIO()
    screen.isatty = lambda: True
    with closing(views.PanelView(screen)) as view:
        for record in typed(frames(".#", "??", reason="gain_dip", snr_db=np.full(2, np.nan, np.float32))):
            view.write(record)
        view.refresh()
    assert "12.5%" in screen.getvalue() and "gain dip" in screen.getvalue()
    assert "nan" not in screen.getvalue()
