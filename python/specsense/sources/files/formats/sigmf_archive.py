"""A SigMF pair in a tar or zip archive. The samples are read where they lie, and never copied."""

import io
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..contents import Contents, Given
from ..notes import Notes
from ..stored import StoredFile

if TYPE_CHECKING:
    from ..sigmf_layout import Dataset
    from ..sigmf_metadata import Metadata


def recognises(file: StoredFile) -> bool:
    return file.inner_path.name.lower().endswith((".sigmf", ".sigmf.zip"))


def _is_metadata(name: str) -> bool:
    return name.endswith(".sigmf-meta") and not Path(name).name.startswith("._")  # macOS adds those


def _only_metadata(path: Path, names: Iterable[str]) -> str:
    found = list(filter(_is_metadata, names))
    if len(found) != 1:
        raise ValueError(f"{path} holds {len(found)} SigMF recordings: unpack it, and name one")
    return found[0]


def _dataset_name(path: Path, names: list[str], metadata: "Metadata") -> str:
    meta = Path(_only_metadata(path, names))
    named = meta.parent / str(metadata.description["global"].get("core:dataset"))
    for wanted in (meta.with_suffix(".sigmf-data"), named):
        for name in names:
            if Path(name) == wanted:
                return name
    raise ValueError(f"{path} holds metadata, but no samples")


def _in_zip(file: StoredFile) -> tuple["Metadata", "Dataset"]:
    import lzma
    import zipfile
    import zlib

    from ..sigmf_layout import Dataset
    from ..sigmf_metadata import load_metadata

    def open_member(stack: ExitStack) -> Any:
        return stack.enter_context(stack.enter_context(zipfile.ZipFile(path)).open(member))

    path, damage = file.path, (zipfile.BadZipFile, zlib.error, lzma.LZMAError)
    try:
        with zipfile.ZipFile(path) as archive:
            meta = archive.getinfo(_only_metadata(path, archive.namelist()))
            metadata = load_metadata(archive.open(meta), path, meta.file_size)
            member = archive.getinfo(_dataset_name(path, archive.namelist(), metadata))
        file.unpack_with(open_member, damage, member.file_size)
    except (EOFError, *damage):
        raise ValueError(f"{path} is truncated, or is not a SigMF archive") from None
    except RuntimeError as error:  # A password, or a method that Python lacks
        raise ValueError(f"{path} cannot be read ({error}): unpack it first") from None
    return metadata, Dataset(file)


def _in_tar(file: StoredFile, notes: Notes) -> tuple["Metadata", "Dataset"]:
    import tarfile

    from ..sigmf_layout import Dataset
    from ..sigmf_metadata import load_metadata

    members = {}
    loaded: list[Metadata] = []
    try:
        with file.open() as stream, tarfile.open(fileobj=stream, mode="r:") as archive:
            for each in filter(tarfile.TarInfo.isfile, archive):
                members[each.name] = each
                # It is read in passing, since a compressed archive goes back slowly.
                if _is_metadata(each.name) and not loaded and (text := archive.extractfile(each)):
                    loaded.append(load_metadata(text, file.path, each.size))
            stream.seek(0, io.SEEK_END)  # A compressed one has its checksum there
    except tarfile.TarError:
        raise ValueError(f"{file.path} is truncated, or is not a SigMF archive") from None
    _only_metadata(file.path, members)
    member = members[_dataset_name(file.path, list(members), loaded[0])]
    if not member.issparse():
        return loaded[0], Dataset(file, member.offset_data, member.size)

    def open_member(stack: ExitStack) -> Any:
        stream = stack.enter_context(file.open())
        return stack.enter_context(tarfile.open(fileobj=stream, mode="r:")).extractfile(member)

    filled_in = StoredFile(file.path, notes)
    filled_in.unpack_with(open_member, (tarfile.TarError,), member.size)
    return loaded[0], Dataset(filled_in)


def read(file: StoredFile, given: Given, notes: Notes) -> Contents:
    from ..sigmf_layout import lay_out

    metadata, dataset = _in_zip(file) if file.suffix == ".zip" else _in_tar(file, notes)
    return lay_out(metadata, file.path, dataset, given, notes)
