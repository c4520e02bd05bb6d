"""A recording's SigMF annotations, which may be so many that each is made only when it is asked for."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from .contents import Contents

Annotation = dict[str, Any]
START, LOWER_EDGE, UPPER_EDGE = "core:sample_start", "core:freq_lower_edge", "core:freq_upper_edge"


class LazyAnnotations(Sequence[Annotation]):
    def __init__(self, items: Sequence[Any], convert: Callable[[Any], Annotation]) -> None:
        self._items, self._convert = items, convert

    def __len__(self) -> int:
        return len(self._items)

    def __iter__(self) -> Iterator[Annotation]:
        return map(self._convert, self._items)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return LazyAnnotations(self._items[index], self._convert)
        return self._convert(self._items[index])


def start_of(annotation: Annotation, default: int = 0) -> float:
    value = annotation.get(START)
    return value if isinstance(value, int | float) else default


def counted_from(annotations: Sequence[Annotation], first_index: int) -> Sequence[Annotation]:
    if not first_index:
        return annotations
    return LazyAnnotations(
        annotations, lambda each: each | {START: start_of(each, first_index) - first_index}
    )


def turned_round(contents: Contents) -> Sequence[Annotation]:
    """The file's annotations, moved to where their signals lie once I and Q are swapped."""
    starts = [contents.first_index + capture.sample_start for capture in contents.captures]

    def mirror(annotation: Annotation) -> Annotation:
        low_hz, high_hz = annotation.get(LOWER_EDGE), annotation.get(UPPER_EDGE)
        if not (isinstance(low_hz, int | float) and isinstance(high_hz, int | float)):
            return annotation
        center_hz = contents.captures[max(0, bisect_right(starts, start_of(annotation)) - 1)].center_hz or 0
        half_span_hz = (contents.rate_hz or 0) / 2
        # Some tools write offsets from the centre even where the centre is known.
        if max(abs(low_hz), abs(high_hz)) <= half_span_hz < abs(center_hz) - half_span_hz:
            center_hz = 0
        return annotation | {LOWER_EDGE: 2 * center_hz - high_hz, UPPER_EDGE: 2 * center_hz - low_hz}

    return LazyAnnotations(contents.annotations, mirror)
