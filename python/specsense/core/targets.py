"""Making sure before the work that a file can be written, and that no other run writes it meanwhile."""

import fcntl
import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from .files import is_stream, remove_drafts

AnyPath = str | os.PathLike[str]


def _identity(path: AnyPath) -> object:
    """The same for every name and link of a file."""
    if os.path.exists(path):
        return os.stat(path).st_dev, os.stat(path).st_ino
    return os.path.realpath(path)


def _lock(descriptor: int, path: AnyPath) -> None:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise ValueError(f"another run is writing {path}: stop that one, or name another file") from None
    except OSError:  # Some network file systems have no locks
        pass


@contextmanager
def claimed(path: AnyPath) -> Iterator[None]:
    """Refuses a file that another run has claimed. The system drops a claim when its process dies.

    The file may not exist yet, or be replaced, so the lock is on a hidden one beside it. The file itself
    is locked too, since it may have other names.
    """
    target = Path(path).resolve()
    # A digest, since the name itself may be as long as a name can be.
    guard = target.with_name(f".specsense-{hashlib.sha256(os.fsencode(target.name)).hexdigest()[:16]}.lock")
    with ExitStack() as stack:
        while os.access(guard.parent, os.W_OK) and not is_stream(path):
            try:
                descriptor = os.open(guard, os.O_RDONLY | os.O_CREAT, 0o644)
            except OSError as error:
                raise ValueError(
                    f"{path} cannot be written, since no file can be made in {guard.parent} "
                    f"({error.strerror}): name another place"
                ) from None
            stack.callback(os.close, descriptor)
            _lock(descriptor, path)
            if os.fstat(descriptor).st_nlink:  # Or else the run before removed it meanwhile
                stack.callback(_remove, guard)
                break
        if target.is_file() and os.access(target, os.R_OK):
            _lock(stack.enter_context(target.open("rb")).fileno(), path)
        yield


def _remove(guard: Path) -> None:
    with suppress(OSError):  # Its folder may have gone, or it may be another user's
        guard.unlink()


def check_writable(path: Path) -> None:
    if path.is_dir():
        raise ValueError(f"{path} is a folder: name a file")
    if not path.parent.is_dir():
        raise ValueError(f"there is no folder {path.parent} to write {path.name} in")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise ValueError(f"{path} cannot be written: check its permissions, or name another file")


def holds_data(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


class Targets(ExitStack):
    """The files that one run writes. They stay claimed until it is closed."""

    def __init__(self, inputs: Iterable[AnyPath] = ()) -> None:
        super().__init__()
        self._uses = {_identity(path): "an input" for path in inputs if os.path.isfile(path)}

    def reserve(
        self, path: Path, may_exist: bool, advice: str = "--overwrite", is_input: bool = False
    ) -> None:
        """No option lets a target be an input, unless that is its purpose."""
        if is_stream(path):
            return
        use = self._uses.get(_identity(path))
        if use and not (is_input and use == "an input"):
            raise ValueError(f"{path} is {use} too: name another file")
        self._uses[_identity(path)] = "another output"
        check_writable(path)
        self.enter_context(claimed(path))
        if holds_data(path) and not may_exist:
            raise ValueError(f"{path} exists: name another file, or give {advice}")
        remove_drafts(path)

    def is_input(self, path: Path) -> bool:
        return self._uses.get(_identity(path)) == "an input"

    def keep_from_others(self, path: Path) -> None:
        """For a file that an output makes beside its own, and never replaces."""
        if self._uses.setdefault(_identity(path), "another output's") == "another output":
            raise ValueError(f"{path} is another output too: name another file")
