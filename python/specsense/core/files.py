"""Writing a file whole or not at all, and naming files."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

# A name has at most 255 bytes, and a character up to four.
DRAFT_NAME_LENGTH = 60


@contextmanager
def written_whole(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Give a path to write to, which takes the place of `path` only if all went well."""
    if is_stream(path):  # A device or a pipe must stay what it is
        with errors_named(path):
            yield Path(path)
        return
    target = Path(path).resolve()
    draft = target.with_name(f".{os.getpid()}.{target.name[-DRAFT_NAME_LENGTH:]}")
    try:
        yield draft
        with draft.open("rb") as file:
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        if error.filename in (None, str(draft)):
            error.filename = os.fspath(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


def remove_drafts(path: Path) -> None:
    """Those that killed runs left. The caller must be the only one to write that file."""
    target = path.resolve()
    is_draft = re.compile(r"\.\d+\." + re.escape(target.name)).fullmatch
    with suppress(OSError):
        for name in filter(is_draft, os.listdir(target.parent)):
            target.with_name(name).unlink()


def readable(text: str | os.PathLike[str]) -> str:
    """Names from the system need not be UTF-8, which JSON, CSV and HTML must be."""
    return os.fsencode(text).decode("utf-8", "replace")


def shown_name(path: str | os.PathLike[str]) -> str:
    return readable(os.path.basename(path))


def scratch_folder(path: str | os.PathLike[str]) -> Path | None:
    """Where to keep what `path` will be made from: on its own disk, unless it is a device or a pipe."""
    return None if is_stream(path) else Path(path).resolve().parent


def is_stream(path: str | os.PathLike[str]) -> bool:
    return os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)


def numbered_names(path: Path) -> Iterator[Path]:
    """`day.html`, `day-2.html`, and so on."""
    yield path
    for number in count(2):
        yield path.with_name(f"{path.stem}-{number}{path.suffix}")


@contextmanager
def errors_named(path: str | os.PathLike[str] | None) -> Iterator[None]:
    """A failed write does not say to which file."""
    try:
        yield
    except OSError as error:
        error.filename = error.filename or (path and os.fspath(path))
        raise
