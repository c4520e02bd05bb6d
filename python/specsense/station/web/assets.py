"""The page's own files, and Bokeh's scripts from the installed package."""

import gzip
from functools import cache, lru_cache
from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

FOLDER = Path(__file__).with_name("static")
MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
BOKEH_SCRIPTS = ("bokeh.min.js", "bokeh-api.min.js")


class Asset(NamedTuple):
    packed: bytes  # With gzip
    media_type: str
    tag: str


@cache
def _paths() -> dict[str, Path]:
    # Importing bokeh would cost time and memory, and only its scripts are needed.
    package = find_spec("bokeh")
    assert package and package.origin
    scripts = {name: Path(package.origin).parent / "server/static/js" / name for name in BOKEH_SCRIPTS}
    own = [each for each in FOLDER.rglob("*") if each.suffix in MEDIA_TYPES]
    return {each.relative_to(FOLDER).as_posix(): each for each in own} | scripts


@lru_cache(maxsize=64)
def _asset(path: Path) -> Asset:
    packed = gzip.compress(path.read_bytes(), compresslevel=4, mtime=0)
    return Asset(packed, MEDIA_TYPES[path.suffix], f'W/"{sha256(packed).hexdigest()[:32]}"')


def asset(name: str) -> Asset | None:
    return _asset(_paths()[name]) if name in _paths() else None
