"""Downloads the recordings, checks them against the manifest, and reads their samples."""

import hashlib
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .manifest import Recording, Span

# The NumPy type of I or Q, the code of zero, and the distance from there to full scale.
CODINGS = {
    "cu8": ("u1", 127.5, 128),
    "ci8": ("i1", 0, 128),
    "ci16_le": ("<i2", 0, 32768),
    "cf32_le": ("<f4", 0, 1),
}


class RecordingError(Exception):
    """A recording is missing, or is not the one that the manifest lists."""


def download(recordings: Sequence[Recording], folder: Path | None = None) -> Path:
    """Fetches the recordings that the folder lacks, and returns the folder: by default, the user's cache."""
    try:
        import pooch  # Only here, so that --recordings works without it
    except ImportError:
        raise RecordingError(
            "downloading needs pooch. Install it with `./run pip install pooch`, or give --recordings DIR"
        ) from None

    def download_and_cut(excerpt_bytes: Sequence[Span], url: str, target: str, registry: Any) -> None:
        pooch.HTTPDownloader()(url, target, registry)
        if excerpt_bytes:  # Cut before pooch checks the file, because the checksum is the excerpt's
            source = Path(target).read_bytes()
            Path(target).write_bytes(b"".join(source[start:end] for start, end in excerpt_bytes))

    folder = folder or Path(pooch.os_cache("gr-specsense"), "field_test")
    for recording in recordings:
        path = folder / recording.path
        try:
            pooch.retrieve(
                recording.url,
                f"sha256:{recording.sha256}",
                fname=path.name,
                path=path.parent,
                downloader=partial(download_and_cut, recording.excerpt_bytes),
            )
        except (OSError, ValueError) as error:  # pooch raises ValueError for a wrong checksum
            raise RecordingError(f"could not download {recording.url}: {error}") from error
    return folder


def read_samples(recording: Recording, folder: Path) -> np.ndarray:
    """The recording as complex64, with full scale at 1."""
    path = folder / recording.path
    try:
        data = path.read_bytes()
    except OSError as error:
        raise RecordingError(
            f"cannot read {path}: {error.strerror}. It comes from {recording.url}"
        ) from error
    sha256 = hashlib.sha256(data).hexdigest()
    if sha256 != recording.sha256:
        raise RecordingError(f"the SHA256 of {path} is {sha256}, but the manifest has {recording.sha256}")
    dtype, zero, full_scale = CODINGS[recording.datatype]
    codes = np.frombuffer(data, dtype, 2 * recording.sample_count, recording.header_bytes)
    return ((codes.astype("f4") - zero) / full_scale).astype("f4").view("c8")
