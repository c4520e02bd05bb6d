"""SigMF's pair of files: NAME.sigmf-meta, and the samples that it describes."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ..contents import Contents, Given, samples_to_the_end
from ..notes import Notes
from ..stored import StoredFile, first_file, plain_or_compressed

if TYPE_CHECKING:
    from ..sigmf_metadata import Metadata

META, DATA = ".sigmf-meta", ".sigmf-data"


def _load(file: StoredFile) -> "Metadata":
    from ..sigmf_metadata import load_metadata

    with file.open() as stream:
        return load_metadata(stream, file.path, file.known_size)


def _data_path(meta: StoredFile, metadata: "Metadata") -> Path:
    usual = meta.inner_path.with_suffix(DATA)
    names = [usual]
    info = metadata.description["global"]
    if info.get("core:dataset"):
        named = usual.parent / Path(str(info["core:dataset"])).name  # The specification allows no folder
        # A pair that was renamed still names its old file.
        names = [usual, named] if named.suffix == DATA else [named]
    candidates = [each for name in names for each in plain_or_compressed(name)]
    if not info.get("core:metadata_only") and "specsense:source" not in info:
        candidates += plain_or_compressed(usual.with_suffix(""))  # gamutRF adds to the samples' whole name
    if found := first_file(candidates):
        return found
    if info.get("core:metadata_only"):
        raise ValueError(f"{meta.path} is metadata only: it has no samples to sense")
    raise ValueError(f"{meta.path} is only the metadata: put {names[0].name} beside it")


def _meta_path(file: StoredFile) -> Path | None:
    if file.suffix == DATA:
        return first_file(plain_or_compressed(file.inner_path.with_suffix(META)))
    # Under any other name, the metadata beside it may well be another recording's.
    for path in (
        Path(f"{file.path}{META}"),
        Path(f"{file.inner_path}{META}"),
        file.inner_path.with_suffix(META),
    ):
        if first_file([path]):
            with suppress(ValueError):
                meta = StoredFile(path, Notes())
                if _data_path(meta, _load(meta)) == file.path:
                    return path
    return None


def recognises(file: StoredFile) -> bool:
    return file.suffix in (META, DATA) or (file.is_packed and bool(_meta_path(file)))


def read(file: StoredFile, given: Given, notes: Notes) -> Contents:
    from ..sigmf_layout import Dataset, lay_out

    meta = file
    if file.suffix != META:
        meta_path = _meta_path(file)
        if not meta_path and given.datatype and given.rate_hz:
            return samples_to_the_end(file, given.datatype, given.header_bytes, notes)
        if not meta_path:
            raise ValueError(f"{file.path} has no {META} file beside it: give --format and --rate")
        meta = StoredFile(meta_path, notes)
    metadata = _load(meta)
    data_path = _data_path(meta, metadata)
    is_named = file is not meta and data_path in (file.path, file.inner_path)
    data = file if is_named else StoredFile(data_path, notes)
    return lay_out(metadata, meta.path, Dataset(data), given, notes)
