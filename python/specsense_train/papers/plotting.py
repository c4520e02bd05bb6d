"""The look that both papers' figures share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from gnuradio.specsense.core.files import written_whole
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from PIL import Image

PANEL_INCHES = (4.0, 3.1)
DOTS_PER_INCH = 90


@contextmanager
def panels(path: Path, title: str, rows: int = 1, columns: int = 1) -> Iterator[np.ndarray]:
    """Axes [rows, columns] to draw on. They are then saved, over one legend for all of them."""
    size = (max(6.5, PANEL_INCHES[0] * columns), PANEL_INCHES[1] * rows + 0.8)
    figure = Figure(size, dpi=DOTS_PER_INCH, layout="constrained")
    figure.suptitle(title)
    grid = figure.subplots(rows, columns, squeeze=False)
    yield grid
    legend: dict[str, Artist] = {}
    for axes in grid.flat:
        axes.set_axisbelow(True)
        if not axes.images:
            axes.grid(alpha=0.3)
        legend |= {label: handle for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)}
    if legend:
        figure.legend(
            legend.values(), legend, loc="outside lower center", ncols=max(3, 1 + columns), frameon=False
        )
    with written_whole(path) as partial:
        figure.savefig(partial)
        Image.open(partial).convert("RGB").quantize(dither=Image.Dither.NONE).save(partial, optimize=True)
