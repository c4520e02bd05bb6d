"""What a run that has no end shows as it goes: a panel on a terminal, or else a line a second."""

import math
import sys
import threading
import time
from contextlib import ExitStack
from typing import Any

import numpy as np
from gnuradio.specsense import BUSY, STATE_NAMES, UNKNOWN
from gnuradio.specsense.analysis.duty import RunningDuty, end_s
from gnuradio.specsense.core.units import hz_unit
from gnuradio.specsense.outputs.health import health, why_unknown
from gnuradio.specsense.runtime.sinks import Record

LINE_PERIOD_S, REDRAW_S = 1.0, 0.25
MOST_IN_A_LINE = 12
BAR_CELLS, PANEL_MARGIN_ROWS = 20, 8
STATE_STYLES = ("green", "bold dark_orange", "dim")
STRIP_MARKS = "_#?"


def open_view(stack: ExitStack, records_on_stdout: bool) -> "LineView | PanelView":
    """Call the result with each record, and its `show` from the main thread now and then."""
    if not records_on_stdout:
        return PanelView(stack, sys.stdout) if sys.stdout.isatty() else LineView(printing=True)
    if sys.stderr.isatty() and not sys.stdout.isatty():
        return PanelView(stack, sys.stderr)
    return LineView(printing=False)


def band_labels(record: Record, bands: np.ndarray) -> list[str]:
    low_hz, high_hz = record["low_hz"], record["high_hz"]
    scale, unit = hz_unit(max(np.abs(low_hz).max(), np.abs(high_hz).max()))
    decimals = max(0, 2 - math.floor(math.log10((high_hz - low_hz).min() / scale)))
    names = record.get("name") or [""] * len(low_hz)
    return [f"{(low_hz[b] + high_hz[b]) / 2 / scale:.{decimals}f} {unit} {names[b]}".rstrip() for b in bands]


class LineView:
    """Each line tells which bands were busy, and how much, since the line before."""

    def __init__(self, printing: bool) -> None:
        self._printing = printing
        self._duty = RunningDuty()
        self._last: Record | None = None
        self._lock = threading.Lock()
        self._due_s = time.monotonic() + LINE_PERIOD_S

    def __call__(self, record: Record) -> None:
        if self._printing:
            with self._lock:
                self._duty.add(record)
                self._last = record

    def show(self) -> None:
        if time.monotonic() < self._due_s or not self._last:
            return
        with self._lock:
            record, duty = self._last, self._duty.duty_cycle
            self._last, self._duty = None, RunningDuty()
        self._due_s = time.monotonic() + LINE_PERIOD_S
        busy = np.flatnonzero(duty > 0)
        listed = np.sort(busy[np.argsort(-duty[busy], kind="stable")][:MOST_IN_A_LINE])
        shares = [f"{share:.0%}" if share > 0.005 else "<1%" for share in duty[listed]]
        items = [f"{label} {share}" for label, share in zip(band_labels(record, listed), shares, strict=True)]
        items += [f"{len(busy) - len(listed)} more"] * (len(busy) > len(listed))
        why = why_unknown(record)
        if np.isnan(duty).all():
            text = f"unknown ({why or 'not in the span'})"
        else:
            text = f"busy: {', '.join(items) or 'none'}"
            if why:
                text += f"; {(record['state'] == UNKNOWN).sum()} unknown now ({why})"
        print(f"{end_s(record):7.1f} s  {'; '.join([text, *health(record)])}", flush=True)


class PanelView:
    """A strip of all bands, and a row for each; the busiest, where they do not all fit."""

    def __init__(self, stack: ExitStack, file: Any) -> None:
        from rich.console import Console
        from rich.live import Live

        self._console = Console(file=file, markup=False, emoji=False, highlight=False)
        self._live = stack.enter_context(
            Live(console=self._console, transient=True, auto_refresh=False, redirect_stdout=False)
        )
        self._duty = RunningDuty()
        self._latest: tuple[Record, np.ndarray] | None = None
        self._due_s = 0.0

    def __call__(self, record: Record) -> None:
        self._duty.add(record)
        self._latest = record, self._duty.duty_cycle

    def show(self) -> None:
        from rich.console import Group
        from rich.text import Text

        if time.monotonic() < self._due_s or not self._latest:
            return
        self._due_s = time.monotonic() + REDRAW_S
        record, duty = self._latest
        counts = np.bincount(record["state"], minlength=3)
        parts = [f"{end_s(record):.0f} s"]
        parts += [f"{count} {name}" for count, name in zip(counts, STATE_NAMES, strict=True) if count]
        parts += [why_unknown(record), *health(record), "Ctrl-C stops"]
        status = Text(" | ".join(filter(None, parts)))
        self._live.update(Group(status, *self._strip(record), self._table(record, duty)), refresh=True)

    def _strip(self, record: Record) -> list[Any]:
        from rich.text import Text

        state, width = record["state"], self._console.width
        starts = np.arange(width) * len(state) // width
        busy, unknown = (np.logical_or.reduceat(state == each, starts) for each in (BUSY, UNKNOWN))
        cells = np.where(busy, BUSY, unknown * UNKNOWN).tolist()
        first, last = band_labels(record, np.array([0, -1]))
        return [
            Text.assemble(*((STRIP_MARKS[cell], STATE_STYLES[cell]) for cell in cells)),
            Text(first + last.rjust(width - len(first)), "dim"),
        ]

    def _table(self, record: Record, duty: np.ndarray) -> Any:
        from rich.table import Table
        from rich.text import Text

        room = max(1, self._console.height - PANEL_MARGIN_ROWS)
        bands = np.arange(len(duty))
        if len(bands) > room:
            busiest = np.argsort(-np.nan_to_num(duty), kind="stable")[:room]
            bands = np.sort(busiest[duty[busiest] > 0])
        caption = f"{len(duty) - len(bands)} quieter bands are not listed" * (len(bands) < len(duty))
        table = Table("Band", "Now", box=None, caption=caption or None, caption_justify="left")
        for heading in ("Power dBFS", "SNR dB", "Duty"):
            table.add_column(heading, justify="right")
        table.add_column(width=BAR_CELLS)
        for band, label in zip(bands, band_labels(record, bands), strict=True):
            state = record["state"][band]
            snr_db = record["snr_db"][band]
            table.add_row(
                Text(label),
                Text(STATE_NAMES[state].ljust(7), STATE_STYLES[state]),
                "-" if state == UNKNOWN else f"{record['power_db'][band]:.1f}",
                f"{snr_db:.1f}" if state == BUSY and not np.isnan(snr_db) else "-",
                "-" if np.isnan(duty[band]) else f"{duty[band]:.1%}",
                Text("#" * round(BAR_CELLS * np.nan_to_num(duty[band])), STATE_STYLES[BUSY]),
            )
        return table
