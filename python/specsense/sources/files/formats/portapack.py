"""A PortaPack's captures: samples in a .C16 or .C8 file, and their tuning in a .TXT file beside it."""

import re
from pathlib import Path

from ..contents import Capture, Contents, Given, samples_to_the_end
from ..datatypes import Datatype
from ..notes import Notes
from ..stored import StoredFile, first_file

_DATATYPES = {".c16": Datatype("i", 2), ".c8": Datatype("i", 1)}
MAX_SIDECAR_BYTES = 1 << 12  # It has a few short lines


def _sidecar(file: StoredFile) -> Path | None:
    return first_file(file.inner_path.with_suffix(suffix) for suffix in (".TXT", ".txt"))


def recognises(file: StoredFile) -> bool:
    return file.suffix in _DATATYPES and bool(_sidecar(file))


def _setting_hz(text: bytes, key: bytes) -> float | None:
    match = re.search(rb"(?<!\w)" + key + rb"[ \t]*=[ \t]*(\d{1,12}(?:\.\d*)?(?:[eE]\+?\d)?)\s*$", text, re.M)
    return (float(match[1]) or None) if match else None


def read(file: StoredFile, given: Given, notes: Notes) -> Contents:
    sidecar = _sidecar(file)
    assert sidecar
    with sidecar.open("rb") as stream:
        text = stream.read(MAX_SIDECAR_BYTES).replace(b"\0", b"")  # An editor may have saved it as UTF-16
    datatype = given.datatype_or(_DATATYPES[file.suffix], notes)
    contents = samples_to_the_end(file, datatype, given.header_bytes, notes)
    contents.rate_hz = _setting_hz(text, b"sample_rate")
    contents.captures = [Capture(0, _setting_hz(text, b"center_frequency"))]
    contents.sidecars = (sidecar,)
    return contents
