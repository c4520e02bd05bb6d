"""An evaluation as text."""

import math
from collections.abc import Callable, Iterator

from .boxes import LEAST_OVERLAP
from .rates import CONFIDENCE, Rate
from .scores import TABLE_RATES, Scores

TITLE_WIDTH, COLUMN_WIDTH = 34, 23


def _percent(share: float) -> str:
    return "-" if math.isnan(share) else f"{share:.1%}"


def _with_interval(rate: Rate, digits: int = 1) -> str:
    if not rate.trials:
        return "-"
    low, high = (f"{100 * each:.{digits}f}" for each in rate.interval)
    return f"{rate.share:.{digits}%} ({low}-{high})"


def score_tables(all_scores: list[Scores], pfa: float) -> Iterator[str]:
    width = max(COLUMN_WIDTH, *(len(scores.model) + 2 for scores in all_scores))

    def row(title: str, value_of: Callable[[Scores], str]) -> str:
        return f"{title:<{TITLE_WIDTH}}" + "".join(f"{value_of(scores):>{width}}" for scores in all_scores)

    def by_snr(title: str, answer: str) -> Iterator[str]:
        if first.when_busy_by_snr_db:
            yield f"\n{title}, by SNR in the band"
        for snr_db, answers in first.when_busy_by_snr_db.items():
            yield row(
                f"  {snr_db:+3.0f} dB, {answers.busy.trials:,} cells",
                lambda s: _with_interval(getattr(s.when_busy_by_snr_db[snr_db], answer)),  # noqa: B023
            )

    first = all_scores[0]
    yield f"A cell is one band in one frame. {CONFIDENCE:.0%} confidence intervals are in brackets.\n"
    yield row(f"At a false-alarm rate of {pfa:g}", lambda s: s.model)
    yield f"Of {first.when_busy.busy.trials:,} busy cells"
    yield row("  detected", lambda s: _with_interval(s.when_busy.busy))
    yield row("  unknown", lambda s: _with_interval(s.when_busy.unknown))
    yield row("  called free", lambda s: _with_interval(s.when_busy.free))
    yield f"Of {first.when_free.free.trials:,} free cells"
    yield row("  false alarms", lambda s: _with_interval(s.when_free.busy, 2))
    yield row("  unknown", lambda s: _with_interval(s.when_free.unknown, 2))
    yield row("Expected calibration error", lambda s: f"{s.calibration_error:.3f}")
    yield from by_snr("Detected", "busy")
    yield from by_snr("Called free", "free")
    yield "\nROC: detected, with the threshold set in hindsight"
    for rate in TABLE_RATES:
        yield row(f"  {rate:g} false alarms", lambda s: _percent(s.pd_at(rate)))  # noqa: B023
    if boxes := {scores.model: scores.boxes for scores in all_scores if scores.boxes}:
        yield f"\nSignals as boxes, at an overlap of {LEAST_OVERLAP:g}"
        yield row("  signals listed", lambda s: f"{boxes[s.model].precision.trials:,}")
        yield row("  precision", lambda s: _with_interval(boxes[s.model].precision))
        true_count = boxes[first.model].recall.trials
        yield row(f"  recall of {true_count:,} true ones", lambda s: _with_interval(boxes[s.model].recall))
