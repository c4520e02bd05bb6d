"""SigMF's JSON, read and written so that a great many annotations cost little more than their text."""

import codecs
import json
from collections.abc import Iterable, Sequence
from typing import IO, Any, NamedTuple

import msgspec

from .annotations import Annotation, LazyAnnotations
from .contents import MAX_CAPTURES

MAX_METADATA_BYTES = 1 << 30  # About three million of our annotations
MAX_DESCRIPTION_BYTES = 16 << 20  # All but the annotations, which becomes Python's objects at once
_PIECE_BYTES = 1 << 20


class Metadata(NamedTuple):
    description: dict[str, Any]  # All but the annotations
    annotations: Sequence[Annotation]


def encode(value: object, indent: int | None = None) -> bytes:
    """A file's name that is not UTF-8 has lone surrogates in Python, and JSON can escape those."""
    text = json.dumps(value, ensure_ascii=False, indent=indent, separators=(",", ": " if indent else ":"))
    return text.encode("utf-8", "backslashreplace")


def _decode(text: Any, name: object) -> Any:
    try:
        try:
            return msgspec.json.decode(text)
        except msgspec.DecodeError:
            # Python's own JSON writes NaN, which here means "not known", and lone surrogates.
            return json.loads(str(text, "utf-8"), parse_constant=lambda _: None)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{name} is not valid JSON in UTF-8: {error}") from None


def _sections(text: memoryview, name: object) -> dict[str, Any]:
    """The text of each value at the top, but a list of texts for the annotations."""
    try:
        sections: dict[str, Any] = msgspec.json.decode(text, type=dict[str, msgspec.Raw])
        sections["annotations"] = msgspec.json.decode(
            sections.get("annotations", b"[]"), type=list[msgspec.Raw] | None
        )
        return sections
    except (msgspec.DecodeError, ValueError, RecursionError):
        pass  # The slow way reads more, and says better what is wrong
    whole = _decode(text, name)
    if not isinstance(whole, dict):
        return {}
    annotations = whole.pop("annotations", None) or []
    if not isinstance(annotations, list):
        annotations = [None]
    return {key: encode(value) for key, value in whole.items()} | {"annotations": [*map(encode, annotations)]}


def load_metadata(stream: IO[bytes], name: object, size: int | None) -> Metadata:
    """`size` is that of the text, if it is known in advance."""
    text = bytearray()
    while max(size or 0, len(text)) <= MAX_METADATA_BYTES:
        piece = stream.read(_PIECE_BYTES)
        if not piece:
            break
        text += piece
    else:
        raise ValueError(f"{name} has too much metadata: the limit is {MAX_METADATA_BYTES >> 20} MiB")
    mark_bytes = len(codecs.BOM_UTF8) if text.startswith(codecs.BOM_UTF8) else 0
    sections = _sections(memoryview(text)[mark_bytes:], name)
    annotations = sections.pop("annotations", None) or []
    if sum(map(len, sections.values())) > MAX_DESCRIPTION_BYTES:
        raise ValueError(
            f"{name} has too much metadata besides its annotations: "
            f"the limit is {MAX_DESCRIPTION_BYTES >> 20} MiB"
        )
    description = {key: _decode(value, name) for key, value in sections.items()}
    if not isinstance(description.get("global"), dict):
        raise ValueError(f'{name} is not SigMF metadata: it has no "global" object')
    captures = description["captures"] = description.get("captures") or []
    if not isinstance(captures, list) or not all(isinstance(each, dict) for each in captures):
        raise ValueError(f'{name} is broken: "captures" must be a list of objects')
    if len(captures) > MAX_CAPTURES:
        raise ValueError(f"{name} has too many captures: the limit is {MAX_CAPTURES}")
    if not all(memoryview(each)[0] == ord("{") for each in annotations):
        raise ValueError(f'{name} is broken: "annotations" must be a list of objects')
    return Metadata(description, LazyAnnotations(annotations, lambda each: _decode(each, name)))


def write_metadata(stream: IO[bytes], description: dict[str, Any], annotations: Iterable[bytes]) -> None:
    """Each annotation is JSON already, and gets a line of its own."""
    stream.write(encode(description, indent=2).removesuffix(b"\n}"))
    stream.write(b',\n  "annotations": [')
    separator = b"\n    "
    for annotation in annotations:
        stream.write(separator + annotation)
        separator = b",\n    "
    stream.write(b"\n  ]\n}\n")
