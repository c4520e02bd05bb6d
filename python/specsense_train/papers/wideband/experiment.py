"""Run the wideband experiment, and write its results, tables and figures."""

from ..store import Row, write_json
from ..threads import side_by_side
from . import attention, cells, costs, figures
from .plan import BATCH_SIZES, WidebandRequest
from .published import published_pd


def reproduce(request: WidebandRequest) -> list[Row]:
    """Write results.json, with a row for each cell asked for, and return those rows."""
    out, parts = request.out, request.chosen_parts
    write_json(out / "costs.json", [costs.costs(model) for model in request.networks])
    rows = []
    for part in parts:  # One at a time, since parts share checkpoints.
        planned = request.cells(part)
        results = side_by_side(lambda cell: cells.run(cell, request.store), planned, request.jobs, part)
        for cell, result in zip(planned, results, strict=True):
            published = published_pd(cell.case, cell.model, cell.snr_db) if part == "cases" else None
            rows.append({"part": part, **result, "published_pd": published})
    if rows:
        write_json(out / "results.json", rows)

    for draw, wanted, name in (
        (figures.pd_against_snr, ("cases", "transfer"), "pd.png"),
        (figures.roc, ("cases",), "roc.png"),
        (figures.accuracy_against_volume, ("volume",), "volume.png"),
    ):
        if shown := [row for row in rows if row["part"] in wanted]:
            draw(shown, out / name)
    if "timing" in parts:
        _time_training(request)
    if "attention" in parts:
        maps = [attention.examine(cell, request.store, decays) for cell, decays in request.attention_cells()]
        write_json(out / "attention.json", maps)
        figures.attention_maps(maps, out / "attention.png")
    return rows


def _time_training(request: WidebandRequest) -> None:
    # Never cached: times compare only within one run.
    times = [
        {"model": model, "batch_size": batch_size, "seconds": costs.seconds_per_step(model, batch_size)}
        for batch_size in BATCH_SIZES[request.effort]
        for model in request.networks
    ]
    write_json(request.out / "timing.json", times)
    figures.time_against_batch_size(times, request.out / "timing.png")
