"""What a run shows as it goes: a panel on a terminal, a line a second elsewhere, or a file's progress."""

import math
import sys
import time
from typing import Any, TextIO

import numpy as np
from gnuradio.specsense import BUSY, STATE_NAMES, UNKNOWN
from gnuradio.specsense.analysis.duty import RunningDuty
from gnuradio.specsense.core.records import Frame
from gnuradio.specsense.core.units import hz_unit
from gnuradio.specsense.outputs import Output
from gnuradio.specsense.outputs.base import Context
from gnuradio.specsense.outputs.health import health, why_unknown
from gnuradio.specsense.outputs.level_wording import level_columns

LINE_PERIOD_S, REDRAW_S = 1.0, 0.25
MOST_IN_A_LINE = 12
BAR_CELLS, PANEL_MARGIN_ROWS = 20, 8
STATE_STYLES = ("green", "bold dark_orange", "dim")
STRIP_MARKS = "_#?"


class View(Output):
    """Prints its opening lines, and then nothing."""

    is_view = True
    needs_signals = False

    def __init__(self, file: TextIO) -> None:
        self.opening: list[str] = []
        self._file = file

    def write(self, record: Frame) -> None:
        pass

    def refresh(self) -> None:
        while self.opening:
            print(self.opening.pop(0), file=self._file, flush=True)

    def __str__(self) -> str:
        return "standard output" if self._file is sys.stdout else "standard error"


def live_view(records_on_stdout: bool) -> View:
    if not records_on_stdout:
        return PanelView(sys.stdout) if sys.stdout.isatty() else LineView(sys.stdout)
    if sys.stderr.isatty() and not sys.stdout.isatty():
        return PanelView(sys.stderr)
    return View(sys.stderr)


class ProgressBar(View):
    def __init__(self, sample_count: int | None) -> None:
        super().__init__(sys.stderr)
        self._sample_count = sample_count

    def open(self, context: Context) -> None:
        from tqdm import tqdm

        self._bar = tqdm(total=self._sample_count, unit="S", unit_scale=True, leave=False)

    def write(self, record: Frame) -> None:
        self._bar.update(record.sample_start - self._bar.n)

    def close(self) -> None:
        self._bar.close()


def band_labels(record: Frame, bands: np.ndarray) -> list[str]:
    low_hz, high_hz = record.low_hz, record.high_hz
    scale, unit = hz_unit(max(np.abs(low_hz).max(), np.abs(high_hz).max()))
    decimals = max(0, 2 - math.floor(math.log10((high_hz - low_hz).min() / scale)))
    names = record.name or [""] * len(low_hz)
    return [f"{(low_hz[b] + high_hz[b]) / 2 / scale:.{decimals}f} {unit} {names[b]}".rstrip() for b in bands]


def _busiest(times: RunningDuty, most: int) -> np.ndarray:
    """Of the bands that were on the air, in ascending order."""
    bands = np.argsort(-times.air_s, kind="stable")[:most]
    return np.sort(bands[times.air_s[bands] > 0])


def _percent(share: float) -> str:
    return f"{share:.0%}" if share > 0.005 else "<1%"


class LineView(View):
    """Each line tells which bands were busy, and how much, since the line before, with their peaks in dBm."""

    def __init__(self, file: TextIO) -> None:
        super().__init__(file)
        self._duty = RunningDuty()
        self._last: Frame | None = None
        self._peak_dbm: np.ndarray | None = None
        self._due_s = time.monotonic() + LINE_PERIOD_S

    def write(self, record: Frame) -> None:
        if record.power_dbm is None or self._peak_dbm is None or not self._duty.has_bands_of(record):
            self._peak_dbm = record.power_dbm
        else:
            self._peak_dbm = np.fmax(self._peak_dbm, record.power_dbm)
        self._duty.add(record)
        self._last = record

    def refresh(self) -> None:
        super().refresh()
        if time.monotonic() < self._due_s or not self._last:
            return
        record, times = self._last, self._duty
        self._last, self._duty = None, RunningDuty()
        self._due_s = time.monotonic() + LINE_PERIOD_S
        busy = _busiest(times, MOST_IN_A_LINE)
        labels = zip(band_labels(record, busy), times.duty_cycle[busy], strict=True)
        items = [label if np.isnan(share) else f"{label} {_percent(share)}" for label, share in labels]
        if self._peak_dbm is not None:
            peaks = zip(items, self._peak_dbm[busy], strict=True)
            items = [item if np.isnan(peak_dbm) else f"{item} {peak_dbm:.0f} dBm" for item, peak_dbm in peaks]
        if more := np.count_nonzero(times.air_s) - len(busy):
            items.append(f"{more} more")
        why = why_unknown(record)
        if not times.observed_s.any():
            text = f"unknown ({why or 'not in the span'})"
        else:
            text = f"busy: {', '.join(items) or 'none'}"
            if why:
                text += f"; {(record.state == UNKNOWN).sum()} unknown now ({why})"
        print(
            f"{record.elapsed_end_s:7.1f} s  {'; '.join([text, *health(record)])}",
            file=self._file,
            flush=True,
        )


class PanelView(View):
    """A strip of all bands, and a row for each; the busiest, where they do not all fit."""

    def __init__(self, file: TextIO) -> None:
        from rich.console import Console
        from rich.live import Live

        super().__init__(file)
        self._console = Console(file=file, markup=False, emoji=False, highlight=False)
        self._live = Live(console=self._console, transient=True, auto_refresh=False, redirect_stdout=False)
        self._duty = RunningDuty()
        self._last: Frame | None = None
        self._due_s = 0.0

    def write(self, record: Frame) -> None:
        self._duty.add(record)
        self._last = record

    def close(self) -> None:
        self._live.stop()

    def refresh(self) -> None:
        from rich.console import Group
        from rich.text import Text

        super().refresh()
        if time.monotonic() < self._due_s or not self._last:
            return
        self._due_s = time.monotonic() + REDRAW_S
        self._live.start()
        record, duty = self._last, self._duty.duty_cycle
        counts = np.bincount(record.state, minlength=3)
        parts = [f"{record.elapsed_end_s:.0f} s"]
        parts += [f"{count} {name}" for count, name in zip(counts, STATE_NAMES, strict=True) if count]
        parts += [why_unknown(record), *health(record), "Ctrl-C stops"]
        status = Text(" | ".join(filter(None, parts)))
        self._live.update(Group(status, *self._strip(record), self._table(record, duty)), refresh=True)

    def _strip(self, record: Frame) -> list[Any]:
        from rich.text import Text

        state, width = record.state, self._console.width
        starts = np.arange(width) * len(state) // width
        busy, unknown = (np.logical_or.reduceat(state == each, starts) for each in (BUSY, UNKNOWN))
        cells = np.where(busy, BUSY, unknown * UNKNOWN).tolist()
        first, last = band_labels(record, np.array([0, -1]))
        return [
            Text.assemble(*((STRIP_MARKS[cell], STATE_STYLES[cell]) for cell in cells)),
            Text(first + last.rjust(width - len(first)), "dim"),
        ]

    def _table(self, record: Frame, duty: np.ndarray) -> Any:
        from rich.table import Table
        from rich.text import Text

        room = max(1, self._console.height - PANEL_MARGIN_ROWS)
        bands, caption = np.arange(len(duty)), None
        if len(bands) > room:
            bands = _busiest(self._duty, room)
            caption = f"{len(duty) - len(bands)} quieter bands are not listed"
        table = Table("Band", "Now", box=None, caption=caption, caption_justify="left")
        levels = level_columns(record.power_db, record.power_dbm, record.field_dbuv_m)
        for heading in (*levels, "SNR dB", "Duty"):
            table.add_column(heading, justify="right")
        table.add_column(width=BAR_CELLS)
        for band, label in zip(bands, band_labels(record, bands), strict=True):
            state = record.state[band]
            snr_db = record.snr_db[band]
            table.add_row(
                Text(label),
                Text(STATE_NAMES[state].ljust(7), STATE_STYLES[state]),
                *("-" if np.isnan(each[band]) else f"{each[band]:.1f}" for each in levels.values()),
                f"{snr_db:.1f}" if state == BUSY and not np.isnan(snr_db) else "-",
                "-" if np.isnan(duty[band]) else f"{duty[band]:.1%}",
                Text("#" * round(BAR_CELLS * np.nan_to_num(duty[band])), STATE_STYLES[BUSY]),
            )
        return table
