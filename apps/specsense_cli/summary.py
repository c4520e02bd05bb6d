"""The table that closes a run."""

import math
from collections.abc import Iterator

from gnuradio.specsense.analysis.surveys import Survey
from gnuradio.specsense.analysis.totals import BandTotal, Totals, band_totals
from gnuradio.specsense.core.records import Sweep
from gnuradio.specsense.core.units import counted, format_hz, format_seconds, hz_unit
from gnuradio.specsense.outputs import wording
from gnuradio.specsense.outputs.level_wording import level_cautions, levels_of
from gnuradio.specsense.station.pipeline import Pipeline

from .signal_table import level_cells, signal_table, signals_beside_bands

BAR_CELLS = 20
# In a longer table, a plan's channels outside the span would bury the rest.
MAX_ROWS_WITH_UNKNOWN = 32
UNKNOWN_REASONS = {
    "settling": "the radio was settling",
    "cut_short": "a retune or a gap cut them short",
    "not_finite": "they contain NaN or infinity; check --format",
    "dead_input": "the samples never change",
    "real_input": "the samples are real, not IQ",
    "dropped": "this machine could not keep up",
}
# Less is the odd click or packet's edge, which needs nothing done about it.
NOTABLE_UNKNOWN_SHARE = 0.01
BAND_REASONS = {
    "unexplained_power": "they contained power that the model did not take for a signal, such as a strong "
    "signal's skirts: lower the gain, or leave those bands out with --ignore",
    "overload": "the receiver was overloaded: lower the gain",
    "floor_rise": "the power rose across the whole span at once: turn automatic gain off, and then give "
    "--fixed-gain",
    "gain_dip": "the receiver's gain dipped: turn automatic gain off, or lower the gain",
    "plateau": "a wide plateau in the spectrum may be either a signal or the receiver's passband: tune to "
    "one side of it, or give a --baseline",
    "impulses": "of strong clicks (impulse noise): move the antenna away from motors, switches and power "
    "supplies",
    "on_hold": "they contained a signal that was shorter than --on-hold: shorten --on-hold to count such "
    "signals as busy",
    "new_floor": "the noise floor was still being learned: sense for longer, or log more sweeps",
    "too_narrow": "they are narrower than one bin: choose wider bands or, with IQ samples, a larger "
    "--fft-size",
    "not_logged": "the log has no level for them",
    # In a sweep, the frames of some hops may be lost.
    "settling": "the radio was still settling: check that it tunes to every hop",
    "retune_failed": "the radio did not tune there: check its cable, and that it covers the range",
    "cut_short": "a retune or a gap cut their frames short: lower --rate",
    "dropped": "this machine could not keep up: lower --rate, or lengthen --integration",
}


def resolution_line(pipeline: Pipeline, decision: str = "frame") -> str:
    return (
        f"Resolution: {format_seconds(pipeline.frame_samples / pipeline.rate_hz)} per frame, "
        f"{format_hz(pipeline.rate_hz / pipeline.fft_size, 4)} per bin ({pipeline.fft_size}-point FFT). "
        f"False-alarm rate: {pipeline.settings.pfa:g} per band per {decision}."
    )


def band_table(bands: list[BandTotal]) -> Iterator[str]:
    observed = [band for band in bands if band.observed_s]
    if len(bands) > max(len(observed), MAX_ROWS_WITH_UNKNOWN):
        yield from band_table(observed) if observed else ()
        yield f"Not listed: {len(bands) - len(observed)} channels, which were unknown throughout."
        return
    scale, unit = hz_unit(max(max(abs(band.low_hz), abs(band.high_hz)) for band in bands))
    narrowest_hz = min(band.high_hz - band.low_hz for band in bands)
    decimals = wording.hz_decimals([edge for band in bands for edge in band[:2]], narrowest_hz, scale)
    name_width = max(len(band.name) for band in bands)
    if name_width:
        name_width += 2

    def number(value: float | None, pattern: str) -> str:
        return "-" if value is None else format(value, pattern)

    levels = levels_of(bands)
    yield (
        f"{'':{name_width}}{'From ' + unit:>12}{'To ' + unit:>12}"
        f"{level_cells(levels)}{'SNR dB':>8}{'Duty':>9}"
    )
    for row, band in enumerate(bands):
        duty = "unknown" if band.duty_cycle is None else f"{band.duty_cycle:.1%}"
        yield (
            f"{band.name:{name_width}}{band.low_hz / scale:12.{decimals}f}"
            f"{band.high_hz / scale:12.{decimals}f}"
            f"{level_cells(levels, row)}{number(band.snr_db, '.1f'):>8}{duty:>9}"
            f"  {'#' * round(BAR_CELLS * (band.duty_cycle or 0))}"
        ).rstrip()


def _unknown_bands_line(shares: dict[str, float]) -> str:
    commonest = next(iter(shares))
    because = "because" if len(shares) == 1 else "most often because"
    cause = BAND_REASONS.get(commonest) or UNKNOWN_REASONS.get(commonest, f"of {commonest}")
    return f"Bands were unknown {sum(shares.values()):.0%} of the time, {because} {cause}."


def warnings(totals: Totals, records: str = "frames", of_bands: bool = True) -> Iterator[str]:
    for reason, count in totals.unknown_reasons.items():
        yield f"{count} of {totals.frames} {records} are unknown: {UNKNOWN_REASONS.get(reason, reason)}."
    shares = totals.unknown_shares()
    if sum(shares.values()) >= NOTABLE_UNKNOWN_SHARE:
        yield _unknown_bands_line(shares)
    if of_bands and (one_sided := int(totals.tally().never_free.sum())):
        yield wording.never_free(one_sided)
    yield from level_cautions(totals.tally())
    if totals.clipped_frames:
        yield (
            f"Clipping in {totals.clipped_frames} of {totals.frames} {records}, on up to "
            f"{100 * totals.worst_clipped_fraction:.2g}% of the sample values. Clipping causes false "
            "signals, so lower the gain."
        )
    if totals.last and totals.last.gaps:
        yield f"Gaps in the samples: {totals.last.gaps}."
    if totals.last and totals.last.dropped_frames:
        yield (
            f"Dropped frames: {totals.last.dropped_frames}, since this machine could not "
            "keep up. Lower --rate, or lengthen --integration."
        )
    some_observed = totals.frames > totals.unknown_reasons.total()
    if some_observed and not shares and not totals.tally()["observed_s"].any():
        yield "No channel was observed: all lie outside the span, or are ignored. Check --freq and the plan."


def table(totals: Totals, of_signals: bool) -> Iterator[str]:
    if not of_signals:
        yield from band_table(bands) if (bands := totals.bands()) else ()
        if count := totals.signal_count():
            yield signals_beside_bands(totals.emitters(), count, bands)
    elif totals.frames > totals.unknown_reasons.total():
        # A sweep misses most of each burst, so its airtimes give no duty cycle.
        watched_s = None if isinstance(totals.last, Sweep) else totals.observed_s
        yield from signal_table(totals.emitters(), totals.signal_count(), watched_s)


def summary(totals: Totals, of_signals: bool = False) -> Iterator[str]:
    if not totals.frames:
        yield "The run stopped before the first frame was complete."
    yield from table(totals, of_signals)
    record = "sweep" if isinstance(totals.last, Sweep) else "frame"
    if last := totals.last:
        length = f"{counted(totals.frames, record)} over {format_seconds(last.elapsed_end_s)}"
        if not of_signals:
            length += "; SNR is the mean while busy"
        elif count := totals.signal_count():
            length = f"{counted(count, 'signal')} in {length}; levels are averaged over the time on the air"
        yield f"{length}. Noise floor: {last.floor_source}."
    yield from warnings(totals, f"{record}s", of_bands=not of_signals)


def survey_lines(survey: Survey) -> Iterator[str]:
    tally, hour = survey.tally, survey.busy_hour()
    yield from band_table(band_totals(tally))
    yield f"{wording.span(survey)}, in frames of {wording.frame_length(survey)}."
    line = f"Mean occupancy: {wording.percent(tally.mean_duty_cycle)}."
    if math.isfinite(hour.start_s[-1]):
        start = wording.moment(hour.start_s[-1], tally.dated, "minutes") + (" UTC" if tally.dated else "")
        line += f" Busy hour: {wording.percent(hour.duty_cycle[-1])}, from {start}."
    yield line
