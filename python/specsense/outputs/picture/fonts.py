"""Matplotlib must have a folder for its list of fonts, and a service may have no home."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ...core.files import scratch_folder


@contextmanager
def font_list_beside(path: Path) -> Iterator[None]:
    """Import Matplotlib inside this. `path` is the file that is being made."""
    if os.access(os.path.expanduser("~"), os.W_OK) or "MPLCONFIGDIR" in os.environ:
        yield
        return
    with tempfile.TemporaryDirectory(dir=scratch_folder(path), prefix=".") as folder:
        os.environ["MPLCONFIGDIR"] = folder
        try:
            yield
        finally:
            del os.environ["MPLCONFIGDIR"]
