"""The paper's Figures 4 to 13, and the attention map."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.colors import PowerNorm

from ..plotting import panels
from ..store import Row
from .cases import BANDS
from .published import published_pd

STYLES: dict[str, dict[str, Any]] = {
    "transformer": {"label": "Spectrum Transformer", "color": "C3", "marker": "."},
    "deepsense": {"label": "DeepSense", "color": "C0", "marker": "."},
    "mini": {"label": "DeepSense Mini", "color": "C2", "marker": "."},
    "energy": {"label": "Energy detector", "color": "grey", "linestyle": ":", "marker": "."},
    "ceiling": {"label": "Likelihood-ratio ceiling", "color": "black", "linestyle": "--", "marker": "_"},
}
STYLES |= {
    f"{model} transfer": {"label": f"{label} trained on Case 1", "color": colour, "marker": "."}
    for model, label, colour in (
        ("transformer", "Transformer", "C1"),
        ("deepsense", "DeepSense", "C9"),
        ("mini", "Mini", "C8"),
    )
}
ROC_SNRS_DB = (-8, -4)


def _curves(rows: list[Row], **wanted: object) -> dict[str, list[Row]]:
    """The rows that have the wanted values, for each curve that has any."""
    curves: dict[str, list[Row]] = {}
    for row in rows:
        if all(row[key] == value for key, value in wanted.items()):
            name = f"{row['model']} transfer" if row.get("part") == "transfer" else row["model"]
            curves.setdefault(name, []).append(row)
    return curves


def _case_grid(rows: list[Row]) -> tuple[list[int], int, int]:
    cases = sorted({row["case"] for row in rows})
    return (cases, 2, 2) if len(cases) == 4 else (cases, 1, len(cases))


def pd_against_snr(rows: list[Row], path: Path) -> None:
    cases, *shape = _case_grid(rows)
    snrs_db = sorted({row["snr_db"] for row in rows})
    with panels(path, "PD at 5% false alarms (Figures 4, 6, 8 and 10)", *shape) as grid:
        for axes, case in zip(grid.flat, cases, strict=True):
            for model, curve in _curves(rows, case=case).items():
                measured = {row["snr_db"]: row["pd"] for row in curve}
                pds = [
                    measured.get(snr, np.nan) for snr in snrs_db
                ]  # No line across a cell that was not run.
                axes.plot(snrs_db, pds, linewidth=1, **STYLES[model])
                if model == "transformer":
                    theirs = np.array([published_pd(case, model, snr) for snr in snrs_db], float)
                    axes.plot(
                        snrs_db, theirs, "o", color="C3", mfc="none", ms=8, label="Authors' Transformer"
                    )
            axes.set(title=f"Case {case}", xlabel="SNR (dB)", ylabel="PD", ylim=(0, 1.03))


def roc(rows: list[Row], path: Path) -> None:
    cases, *shape = _case_grid(rows)
    present = sorted({row["snr_db"] for row in rows})
    snrs_db = [snr for snr in present if snr in ROC_SNRS_DB] or present
    title = f"ROC at {' and '.join(f'{snr:g}' for snr in snrs_db)} dB (Figures 5, 7, 9 and 11)"
    with panels(path, title.replace("-", "−"), *shape) as grid:
        for axes, case in zip(grid.flat, cases, strict=True):
            for snr_db in snrs_db:
                for model, (row,) in _curves(rows, case=case, snr_db=snr_db).items():
                    axes.plot(*np.transpose(row["roc"]), linewidth=1, **STYLES[model] | {"marker": ""})
            axes.set(title=f"Case {case}", xlabel="PFA", ylabel="PD", xlim=(0, 0.6), ylim=(0, 1.03))


def _decibels(snr_db: float) -> str:
    return f"{snr_db:g} dB".replace("-", "−")


def accuracy_against_volume(rows: list[Row], path: Path) -> None:
    settings = sorted({(row["case"], row["snr_db"]) for row in rows})
    with panels(path, "Accuracy against the volume of data (Figure 12)", 1, len(settings)) as (line,):
        for axes, (case, snr_db) in zip(line, settings, strict=True):
            for model, curve in _curves(rows, case=case, snr_db=snr_db).items():
                points = [(row["per_pattern"], row["accuracy"]) for row in curve]
                axes.semilogx(*np.transpose(points), **STYLES[model])
            title = f"Case {case} at {_decibels(snr_db)}"
            axes.set(title=title, xlabel="Training examples per pattern", ylabel="Accuracy")


def time_against_batch_size(rows: list[Row], path: Path) -> None:
    with panels(path, "Time for one training step (Figure 13)") as ((axes,),):
        for model, curve in _curves(rows).items():
            axes.loglog(
                *np.transpose([(row["batch_size"], row["seconds"]) for row in curve]), **STYLES[model]
            )
        axes.set(xlabel="Batch size", ylabel="Seconds")


def attention_maps(rows: list[Row], path: Path) -> None:
    title = "Links between bands. Cases 2 and 3 aggregate 1+5, 2+4, 6+10 and 7+9"
    labels = {"attention": "Mean attention", "influence": "Rise in logit"}
    measures = [measure for measure in labels if any(measure in row for row in rows)]
    with panels(path, title, len(measures), len(rows)) as grid:
        for line, measure in zip(grid, measures, strict=True):
            top = max(2 / BANDS, np.max([row[measure] for row in rows if measure in row]))
            # A square-root scale shows the flat signals' weak links beside the strong ones of FSK.
            scale = PowerNorm(0.5 if measure == "influence" else 1, vmin=0, vmax=top, clip=True)
            for axes, row in zip(line, rows, strict=True):
                if measure not in row:
                    axes.set_axis_off()
                    continue
                edges = (0.5, BANDS + 0.5, BANDS + 0.5, 0.5)
                image = axes.imshow(row[measure], extent=edges, cmap="Blues", norm=scale)
                name = f"{STYLES[row['model']]['label']}\nCase {row['case']} at {_decibels(row['snr_db'])}"
                name += "" if row["weight_decay"] else ", no weight decay"
                bands = range(1, BANDS + 1)
                axes.set(title=name, xlabel="Band drawn on", ylabel="Band", xticks=bands, yticks=bands)
            axes.figure.colorbar(image, ax=line, label=labels[measure])
