"""Run the narrowband experiment, and write its results and figures."""

import numpy as np

from ..store import Row, write_json
from ..threads import side_by_side
from . import cells, figures
from .costs import costs
from .networks import NETWORKS
from .plan import NarrowbandRequest


def reproduce(request: NarrowbandRequest) -> list[Row]:
    """Write results.json, with a row for each network and size asked for, and return those rows."""
    planned = [(cell, [cell]) for cell in request.baselines()]
    planned += [(cell, request.runs_of(cell)) for cell in request.cells()]
    # First repeats first, so that a run which is stopped has something for every cell.
    queue = sorted((run for _, runs in planned for run in runs), key=lambda run: run.repeat)
    results = side_by_side(lambda run: cells.run(run, request.store), queue, request.jobs, "narrowband")
    result_of = dict(zip(queue, results, strict=True))
    rows = [summarise(cell, [result_of[run] for run in runs]) for cell, runs in planned]
    network_costs = [costs(network) for network in NETWORKS]
    write_json(request.out / "results.json", rows)
    write_json(request.out / "costs.json", network_costs)
    figures.misses(rows, request.out / "misses.png")
    figures.costs(network_costs, request.out / "costs.png")
    return rows


def summarise(cell: cells.Cell, runs: list[Row]) -> Row:
    """The best and the median of the repeats, as the paper gives them."""
    row = {"model": cell.network, "size": cell.size or None, "repeats": len(runs)}
    if not runs:
        return row | {"status": "not run"}
    best = min(runs, key=lambda run: run["misses"])
    capped = any(cell.size and run["epochs"] == run["max_epochs"] for run in runs)
    return row | {
        "status": "capped" if capped else "finished",
        "best_miss_rate": best["miss_rate"],
        "best_miss_interval": best["miss_interval"],
        "median_miss_rate": float(np.median([run["miss_rate"] for run in runs])),
        "runs": runs,
    }
