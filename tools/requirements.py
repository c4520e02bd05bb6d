"""Print what pip must install for one group in pyproject.toml: base, train, station or dev."""

import re
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy

TESTED_TORCH = "torch==2.13.0"


def requirements(group: str) -> list[str]:
    # Read by pattern, since Python 3.10 has no TOML parser until this has been installed.
    key = "dependencies" if group == "base" else group
    text = (Path(__file__).parents[1] / "pyproject.toml").read_text()
    names = re.findall(r'"([^"]+)"', text.split(f"\n{key} = [")[1].split("]")[0])
    if group == "train" and not find_spec("torch") and not shutil.which("nvidia-smi"):
        names.append(TESTED_TORCH)
    # GNU Radio's bindings load only the major version of NumPy that they came with.
    return [*names, f"numpy<{int(numpy.__version__.split('.')[0]) + 1}"]


if __name__ == "__main__":
    print(*requirements(sys.argv[1]))
