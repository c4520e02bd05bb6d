"""The signals that a run found, grouped by frequency."""

import math
from collections.abc import Iterator

import numpy as np
from gnuradio.specsense.analysis.emitters import Emitter
from gnuradio.specsense.analysis.totals import BandTotal
from gnuradio.specsense.core.units import counted, format_hz, hz_unit, without_minus_zero
from gnuradio.specsense.outputs import wording
from gnuradio.specsense.outputs.level_wording import levels_of

# With the lines around it, the table then fits a tall terminal.
MAX_ROWS = 40


def level_cells(columns: dict[str, np.ndarray], row: int | None = None) -> str:
    """Their headings, or one row of their levels."""
    if row is None:
        return "".join(f"  {heading}" for heading in columns)
    return "".join(f"{_level(each[row]):>{len(heading) + 2}}" for heading, each in columns.items())


def _level(level_db: float | None) -> str:
    return "-" if level_db is None or math.isnan(level_db) else f"{level_db:.1f}"


def _rows(emitters: list[Emitter], run_s: float | None) -> Iterator[str]:
    scale, unit = hz_unit(max(max(abs(each.center_hz), each.bandwidth_hz) for each in emitters))
    # A centre is known to about a hundredth of the width.
    decimals = max(0, 2 - math.floor(math.log10(min(each.bandwidth_hz for each in emitters) / scale)))
    levels = levels_of(emitters)
    yield (
        f"{'Centre ' + unit:>13}{'Width':>11}{'Count':>8}{'Airtime':>11}{'    Duty' if run_s else ''}"
        f"{level_cells(levels)}{'SNR dB':>8}"
    )
    for row, each in enumerate(emitters):
        duty = f"{wording.percent(min(each.airtime_s / run_s, 1)):>8}" if run_s else ""
        yield (
            f"{without_minus_zero(each.center_hz / scale, decimals):13.{decimals}f}"
            f"{format_hz(float(f'{each.bandwidth_hz:.3g}')):>11}"
            f"{each.count:8}{wording.length(each.airtime_s):>11}{duty}"
            f"{level_cells(levels, row)}{_level(each.snr_db):>8}"
        )


def signal_table(emitters: list[Emitter], signal_count: int, run_s: float | None) -> Iterator[str]:
    """`run_s` is the time for which signals were looked for. Without it there is no duty cycle."""
    if not emitters:
        yield "No signals were found."
        return
    shown = sorted(emitters, key=lambda each: -each.airtime_s)[:MAX_ROWS]
    yield from _rows(sorted(shown, key=lambda each: each.center_hz), run_s)
    if others := signal_count - sum(each.count for each in shown):
        yield (
            f"Not listed: {counted(others, 'signal')} on frequencies with less airtime. "
            "--events FILE.csv lists every signal."
        )


def signals_beside_bands(emitters: list[Emitter], signal_count: int, bands: list[BandTotal]) -> str:
    """A table of bands hides what lies in none of them."""
    low_hz, high_hz = np.array([band[:2] for band in bands]).reshape(-1, 2).T
    outside = [
        each for each in emitters if not ((low_hz <= each.center_hz) & (each.center_hz <= high_hz)).any()
    ]
    line = f"Found {counted(signal_count, 'signal')}"
    if outside:
        outside.sort(key=lambda each: -each.airtime_s)
        places = wording.listed([format_hz(round(each.center_hz), 6) for each in outside])
        line += f", with {sum(each.count for each in outside)} outside these channels, at {places}"
    return f"{line}. --events FILE.csv lists every signal."
