"""Whether some bytes could be floats of samples. Few strings of bits can, so this test is a sure one."""

import numpy as np

from ..datatypes import Datatype

FLOATS = [Datatype("f", size, big_endian) for big_endian in (False, True) for size in (4, 8)]
# Floats of samples lie within these, whether in volts or in a converter's codes. Random bits lie
# outside more than half the time.
_TINY, _HUGE, _MAX_STRAY_SHARE = 1e-20, 1e12, 0.02
# The middle 80% of the sizes of Gaussian values span 3.7 octaves, and a burst of 60 dB adds 10. Floats of
# 4 bytes that are read as 8 span eight times as many as they should.
_MAX_OCTAVES = 20
_MAX_NAN_PATTERNS = 4  # Quiet and signalling, with either sign


def _values(block: bytes, datatype: Datatype) -> np.ndarray:
    order = ">" if datatype.big_endian else "<"
    return np.frombuffer(block, f"{order}f{datatype.value_bytes}", len(block) // datatype.value_bytes)


def could_be_floats(block: bytes, datatype: Datatype) -> bool:
    values = _values(block, datatype)
    sizes = np.abs(values[values != 0])
    ordinary = sizes[(sizes > _TINY) & (sizes < _HUGE)]
    if len(ordinary) <= (1 - _MAX_STRAY_SHARE) * len(sizes) or not (values < 0).any():
        return False
    low, high = np.sort(ordinary)[[len(ordinary) // 10, len(ordinary) * 9 // 10]]
    return bool(np.log2(high) - np.log2(low) < _MAX_OCTAVES)


def are_floats(block: bytes, datatype: Datatype) -> bool:
    # Some 16-bit integers pass for the upper half of a float, but then they do at either place.
    return could_be_floats(block, datatype) and not could_be_floats(block[2:], datatype)


def cannot_be_floats(block: bytes, datatype: Datatype) -> bool:
    """Whether no program would have written these, not even a failing one that writes NaN."""
    values = _values(block, datatype)
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    nan_patterns = np.unique(values[np.isnan(values)].view(f"u{datatype.value_bytes}"))
    huge = np.count_nonzero(sizes > _HUGE) > _MAX_STRAY_SHARE * len(values)
    return huge or len(nan_patterns) > _MAX_NAN_PATTERNS or np.count_nonzero(sizes < _TINY) > len(values) / 2
