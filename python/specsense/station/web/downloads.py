"""The files that the page offers: exports of the store, and the recordings of alerts."""

import asyncio
import json
import os
import sys
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

from . import TOKEN_VARIABLE
from .lookups import Lookups
from .query import BadRequest, Query
from .site import Site

EXPORTS = {"report.html": "Report", "statistics.csv": "Statistics", "events.csv": "Events"}
RECORDING_SUFFIXES = (".sigmf-meta", ".sigmf-data")
LONGEST_EXPORT_S = 900
CHECK_INTERVAL_S = 0.2  # Whether the export is still wanted
BAD_INPUT_STATUS = 2


def recording_files(site: Site, name: str | None) -> dict[str, Path]:
    """By file name, if that recording is on this machine. A name that leads to another folder has none."""
    if not site.recordings or not name or "/" in name or "\0" in name:
        return {}
    files = {name + suffix: site.recordings / (name + suffix) for suffix in RECORDING_SUFFIXES}
    return files if all(os.path.isfile(each) and not os.path.islink(each) for each in files.values()) else {}


def recording_path(site: Site, reader: Lookups, file_name: str) -> Path:
    name = file_name.rpartition(".")[0]
    if (path := recording_files(site, name).get(file_name)) and reader.has_recording(name):
        return path
    raise BadRequest("No alert has a recording of that name on this machine.", 404)


async def export(site: Site, path: Path, query: Query, is_abandoned: Callable[[], Awaitable[bool]]) -> None:
    """Writes `path`, whose name is one of `EXPORTS`, and whose folder holds nothing else."""
    request = {
        "output": EXPORTS[path.name],
        "path": os.fspath(path),
        "options": {"title": site.title} if path.suffix == ".html" else {},
        "store": os.fspath(site.store_path),
        "start_s": query.start_s,
        "end_s": query.end_s,
        "sensor": query.sensor,
    }
    # With -m, Python looks for libraries in the working folder first, so that is the empty one.
    child = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", f"{__package__}.export"),
        cwd=path.parent,
        env={name: value for name, value in os.environ.items() if name != TOKEN_VARIABLE},
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.DEVNULL,
        stderr=asyncio.subprocess.PIPE,
    )
    ended = asyncio.ensure_future(child.communicate(json.dumps(request).encode()))
    deadline_s = time.monotonic() + LONGEST_EXPORT_S
    try:
        while not (await asyncio.wait([ended], timeout=CHECK_INTERVAL_S))[0]:
            if site.is_closing or await is_abandoned():
                raise BadRequest("The download was stopped.", 503)
            if time.monotonic() > deadline_s:
                raise BadRequest(
                    f"It took over {LONGEST_EXPORT_S // 60} minutes: choose a shorter span.", 503
                )
    finally:
        with suppress(ProcessLookupError):
            child.kill()
        _, errors = await ended
    if child.returncode:
        cause = (errors.decode(errors="replace").strip().splitlines() or ["its program was killed"])[-1]
        cause = cause.replace(os.fspath(site.store_path), "the store")
        status = 404 if child.returncode == BAD_INPUT_STATUS else 500
        raise BadRequest(f"The file could not be made: {cause.rstrip('.')}.", status)
    if not path.exists():
        raise BadRequest("The store holds nothing for that file in that span.", 404)
