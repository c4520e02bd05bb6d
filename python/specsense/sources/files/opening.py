"""From a name to what the file holds: by a format that knows it, or else as raw samples."""

from pathlib import Path

from .checks.not_samples import refuse_unless_samples
from .compression import COMPRESSED_SUFFIXES
from .contents import Contents, Given, samples_to_the_end
from .datatypes import Datatype, format_of_extension, parse_datatype
from .formats import Format, all_formats
from .names import facts_in_name
from .notes import Notes
from .stored import StoredFile, first_file

# SigMF's tools name a recording with no suffix.
_BARE_SUFFIXES = (".sigmf-meta", ".sigmf", ".sigmf.zip", *(f".sigmf{each}" for each in COMPRESSED_SUFFIXES))


def _raw_datatype(path: Path | None, shown: object, given: Given, notes: Notes) -> Datatype:
    if given.datatype:
        return given.datatype
    name = path and (format_of_extension(path.suffix) or facts_in_name(path.name).format)
    if not name:
        or_log = "" if path else ", or sweep to scan a sweep log"
        raise ValueError(f"the format of {shown} is not known: give --format cu8, ci8, ci16 or cf32{or_log}")
    datatype = parse_datatype(name)
    notes.add(f"Format {datatype.name}, from the file's name.")
    return datatype


def _read_raw(file: StoredFile, given: Given, notes: Notes) -> Contents:
    head = file.bytes_from(given.header_bytes) if given.header_bytes < (file.known_size or 1 << 62) else b""
    if not head:
        raise ValueError(f"{file.path} has only {file.measure_size()} bytes: check --header-bytes")
    refuse_unless_samples(head, file.path)
    if file.suffix == ".wav" and not given.datatype:
        raise ValueError(
            f"{file.path} has no WAV header: to read it as raw samples, give --format and --rate"
        )
    datatype = _raw_datatype(file.inner_path, file.path, given, notes)
    return samples_to_the_end(file, datatype, given.header_bytes, notes)


def _read_described(format: Format, file: StoredFile, given: Given, notes: Notes) -> Contents:
    try:
        contents = format.read(file, given, notes)
    except ValueError:
        if file.suffix.startswith(".sigmf"):  # Its header is not among its samples, and is text by rights
            raise
        if given.describes_raw_samples:
            return _read_raw(file, given, notes)
        if file.suffix != ".zip":
            refuse_unless_samples(file.head, file.path)  # That says more than that its header is broken
        raise
    if given.header_bytes not in (0, contents.offsets[0]):
        notes.add("--header-bytes is not used: the recording says where its samples lie.")
    return contents


def read_contents(path: Path | None, given: Given, notes: Notes) -> Contents:
    """`path` is None for standard input."""
    if path and not path.is_file():
        path = first_file(Path(f"{path}{suffix}") for suffix in _BARE_SUFFIXES) or path
        path.stat()  # That it is missing matters more than that its format is not known
        if path.is_dir():
            raise ValueError(f"{path} is a folder: name a recording in it")
    if not path or not path.is_file():  # To look into a pipe would take its samples
        datatype = _raw_datatype(path, path or "standard input", given, notes)
        return Contents(None, datatype, [given.header_bytes], [])
    file = StoredFile(path, notes)
    if not file.head:
        raise ValueError(f"{path} is empty" + (", or truncated before any samples" if file.is_packed else ""))
    for format in all_formats():
        if format.recognises(file):
            return _read_described(format, file, given, notes)
    return _read_raw(file, given, notes)
