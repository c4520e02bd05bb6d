"""The page's own files, and Plotly's script from the installed package."""

import gzip
from functools import cache, lru_cache
from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

FOLDER = Path(__file__).with_name("static")
MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
GZIP_LEVEL = 3  # It packs Plotly to within 15% of the best, in a third of the time


class Asset(NamedTuple):
    packed: bytes  # With gzip
    media_type: str
    tag: str


@cache
def _paths() -> dict[str, Path]:
    # Importing plotly would cost time and memory, and only this one file of it is needed.
    package = find_spec("plotly")
    assert package and package.origin
    plotly = Path(package.origin).with_name("package_data") / "plotly.min.js"
    own = [each for each in FOLDER.rglob("*") if each.suffix in MEDIA_TYPES]
    return {each.relative_to(FOLDER).as_posix(): each for each in own} | {plotly.name: plotly}


@lru_cache(maxsize=64)
def _asset(path: Path) -> Asset:
    packed = gzip.compress(path.read_bytes(), GZIP_LEVEL, mtime=0)
    return Asset(packed, MEDIA_TYPES[path.suffix], f'W/"{sha256(packed).hexdigest()[:32]}"')


def asset(name: str) -> Asset | None:
    return _asset(_paths()[name]) if name in _paths() else None
