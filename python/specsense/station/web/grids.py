"""A picture's cells as one byte each, which is an eighth of their size as JSON numbers."""

import base64
from typing import Any

import numpy as np

STEPS = 254  # A byte of 0 is a cell without a value


def packed_grid(values: np.ndarray, least: float, most: float) -> dict[str, Any]:
    """`values` is by row, then by column, with NaN where there is none."""
    steps = np.clip(np.round((values - least) * (STEPS / (most - least))), 0, STEPS)
    cells = np.nan_to_num(steps + 1).astype(np.uint8)
    return {
        "rows": len(cells),
        "columns": cells.shape[1],
        "least": least,
        "most": most,
        "step": (most - least) / STEPS,
        "cells": base64.b64encode(cells.tobytes()).decode(),
    }
