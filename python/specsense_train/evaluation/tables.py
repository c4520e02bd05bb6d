"""An evaluation as text."""

from collections.abc import Iterable, Iterator

from .scores import Scores

ROC_RATES = (0.001, 0.01, 0.05, 0.1)


def score_tables(all_scores: list[Scores], pfa: float) -> Iterator[str]:
    width = max(10, *(len(scores.model) + 2 for scores in all_scores))

    def row(title: str, values: Iterable[object]) -> str:
        return f"{title:<34}" + "".join(f"{value:>{width}}" for value in values)

    def percent(value: float) -> str:
        return "-" if value != value else f"{value:.1%}"

    first = all_scores[0]
    yield f"{first.busy_cells} busy and {first.free_cells} free cells (a cell is one band in one frame)."
    yield ""
    yield row(f"At a false-alarm rate of {pfa:g}", (scores.model for scores in all_scores))
    yield row("  detected", (percent(scores.pd) for scores in all_scores))
    yield row("  false alarms", (f"{scores.false_alarms:.2g}" for scores in all_scores))
    yield row("  expected calibration error", (f"{scores.calibration_error:.3f}" for scores in all_scores))
    yield "\nDetected, by SNR in the band"
    for snr_db in first.pd_by_snr_db:
        yield row(
            f"  {snr_db:+4.0f} dB", (percent(s.pd_by_snr_db.get(snr_db, float("nan"))) for s in all_scores)
        )
    yield "\nROC: detected, with the threshold set in hindsight"
    for rate in ROC_RATES:
        yield row(f"  {rate:g} false alarms", (percent(scores.pd_at(rate)) for scores in all_scores))
