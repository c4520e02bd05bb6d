"""Say what is wrong with an installation. It imports nothing that could be what is wrong."""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from ..installation import SENSOR_YAML, installed_blocks_dir

REINSTALL = "install this project again"
# What an import's error says, the cause, and the fix. The first that matches counts.
KNOWN_FAULTS = (
    (
        r"compiled using NumPy 1|_ARRAY_API|multiarray failed to import|numpy.dtype size changed",
        "this NumPy is newer than the one that GNU Radio was built with",
        "{python} -m pip install 'numpy<2'",
    ),
    (
        r"unknown base type",
        "the blocks were built with a different pybind11 from GNU Radio's",
        f"remove pip's pybind11, install your distribution's or conda-forge's, and {REINSTALL}",
    ),
    (
        r"No module named '(gnuradio|gnuradio\.gr|pmt|.*gr_python)'|cannot import name 'gr'",
        "this Python does not see GNU Radio",
        "use {right_python}, or an environment made by `{right_python} -m venv --system-site-packages`",
    ),
    (
        r"specsense_python|cannot import name 'specsense'|undefined symbol|cannot open shared object",
        "the blocks are missing here, or were built for another Python or GNU Radio",
        f"{REINSTALL}, with `{{python}} -m pip install .`",
    ),
    (r"No module named '(\w+)'", "a package is missing", "{python} -m pip install {missing}"),
)
IMPORTS = {
    "GNU Radio": "from gnuradio import gr, blocks; import numpy; blocks.vector_source_f(numpy.ones(1));"
    "print(gr.version(), 'with NumPy', numpy.__version__)",
    "Blocks": "from gnuradio import specsense; specsense.psd(1e6); print(specsense.__version__)",
    "Packages": "import bs4, matplotlib, msgspec, orjson, paho.mqtt, rich, scipy, sigmf, tomli, tomli_w;"
    "import onnxruntime, tqdm;"
    "print('ONNX Runtime', onnxruntime.__version__)",
    "Model": "from gnuradio import specsense; print(specsense.sensor(1e6).model.name)",
}
STATION_MODULES = ("anyio", "bokeh", "prometheus_client", "starlette", "uvicorn")
BLOCK_PATHS = """from gnuradio import gr
from gnuradio.grc.core.Config import Config
later = {"install_prefix": gr.prefix()} if "install_prefix" in Config.__init__.__code__.co_varnames else {}
print(*Config(gr.version(), prefs=gr.prefs(), **later).block_paths, sep="\\n")"""
RADIOS = """import json
from gnuradio.specsense.sources.radios.checkup import findings
print("\\n" + json.dumps(list(findings())))"""


class Finding(NamedTuple):
    status: str  # ok, note or FAULT
    subject: str
    detail: str


def add_arguments(parser: argparse.ArgumentParser) -> None:
    pass


def _run(python: str, code: str) -> subprocess.CompletedProcess[str]:
    """In a process of its own, since a mismatched library may crash it."""
    environment = {"ORT_DISABLE_TELEMETRY": "1", **os.environ}
    return subprocess.run(
        [python, "-c", code], cwd=os.sep, env=environment, capture_output=True, text=True, timeout=120
    )


def _companions_python() -> str | None:
    program = shutil.which("grcc")
    with open(program or os.devnull) as script:
        return next((shutil.which(word) for word in script.readline()[2:].split() if "python" in word), None)


def diagnose(error_text: str) -> str:
    for pattern, cause, fix in KNOWN_FAULTS:
        if match := re.search(pattern, error_text):
            right_python = _companions_python() or "the Python that GNU Radio was installed for"
            missing = {"paho": "paho-mqtt"}.get(match[match.lastindex or 0], match[match.lastindex or 0])
            fix = fix.format(python=sys.executable, right_python=right_python, missing=missing)
            return f"{cause}. Fix: {fix}"
    return f"{(error_text.strip().splitlines() or ['it crashed'])[-1]}. Fix: {REINSTALL}"


def _companion() -> Iterator[Finding]:
    listing = _run(sys.executable, BLOCK_PATHS)
    if listing.returncode:
        yield Finding("note", "Companion", "not installed")
        return
    copies = {
        Path(folder).resolve() for folder in listing.stdout.splitlines() if Path(folder, SENSOR_YAML).exists()
    }
    python = _companions_python()
    if not copies:
        folder = installed_blocks_dir()
        fix = f"start it with `specsense grc`, or export GRC_BLOCKS_PATH={folder}" if folder else REINSTALL
        yield Finding("FAULT" if not folder else "note", "Companion", f"cannot find the blocks. Fix: {fix}")
    elif len(copies) > 1:
        places = " and ".join(sorted(map(str, copies)))
        yield Finding(
            "note", "Companion", f"finds the blocks in {places}; one hides the other. Fix: remove one"
        )
    elif python and _run(python, "from gnuradio import specsense; specsense.sensor").returncode:
        yield Finding(
            "note", "Companion", f"its {python} cannot import the blocks. Fix: start it with `specsense grc`"
        )
    else:
        yield Finding("ok", "Companion", f"finds the blocks in {copies.pop()}")


def _radios() -> Iterator[Finding]:
    done = _run(sys.executable, RADIOS)
    if done.returncode:
        last_words = (done.stderr.strip().splitlines() or ["it crashed"])[-1]
        yield Finding("FAULT", "Drivers", f"the search for radios failed: {last_words}")
        return
    # Drivers print to standard output too.
    line = next(line for line in done.stdout.splitlines() if line.startswith('[["'))
    yield from (Finding(*each) for each in json.loads(line))


def _findings() -> Iterator[Finding]:
    yield Finding("ok", "Python", f"{sys.version.split()[0]} at {sys.executable}")
    for subject, code in IMPORTS.items():
        done = _run(sys.executable, code)
        if done.returncode:
            yield Finding("FAULT", subject, diagnose(done.stderr))
            return  # All that follows needs it
        yield Finding("ok", subject, done.stdout.strip())
    yield from _companion()
    yield from _radios()
    if not all(map(find_spec, STATION_MODULES)):
        yield Finding("note", "Station", "`monitor` and `hub` need the web server: install `.[station]`")
    if not find_spec("torch"):
        yield Finding(
            "note",
            "Training",
            "PyTorch is not installed. Sensing does not need it; to train, install `.[train]`",
        )


def run(args: argparse.Namespace) -> None:
    faults = 0
    for finding in _findings():
        print(f"{finding.status:6}{finding.subject + ':':11}{finding.detail}", flush=True)
        faults += finding.status == "FAULT"
    if faults:
        raise RuntimeError("the installation has a fault: see the lines marked FAULT")
