"""How well integers of some width and byte order explain a block of bytes.

In their right format, samples have a smooth distribution, and I and Q are alike. The measure of that is
the number of bits that it would take to store them, if a smooth distribution were all that was known.
"""

from typing import NamedTuple

import numpy as np

from ..datatypes import Datatype

_BINS_PER_OCTAVE = 8  # Fine enough to follow the sharp edge of a constant envelope
# The right format takes no more than the bytes' own entropy, but for chance, which makes under 0.1 bit.
# A converter's 8 bits that were scaled to 16, when read in the wrong order, take 0.3 more.
_MAX_EXCESS_BITS_PER_BYTE = 0.15
# I and Q are alike in power, and are not copies of each other. The two bytes of one value are not so.
_MAX_IQ_RATIO, _MAX_IQ_CORRELATION = 2.0, 0.5
_MAX_DC_SHARE = 0.15  # Of full scale. A receiver's offset is a few percent.


class Fit(NamedTuple):
    bits_per_byte: float
    is_smooth: bool
    is_iq: bool


def codes_in(block: bytes, datatype: Datatype) -> np.ndarray:
    """Two rows, I and Q, in codes from the middle of the range."""
    size = datatype.value_bytes
    stored = np.frombuffer(block, np.uint8).reshape(-1, size)
    words = np.zeros((len(stored), 4), np.uint8)
    words[:, 4 - size :] = stored[:, ::-1] if datatype.big_endian else stored
    if datatype.kind == "u":
        words[:, 3] ^= 0x80
    return (words.view("<i4") >> 8 * (4 - size)).reshape(-1, 2).T.astype(np.int64, order="C")


def other_sign(datatype: Datatype) -> Datatype:
    return datatype._replace(kind="u" if datatype.kind == "i" else "i")


def entropy_bits(symbols: np.ndarray) -> float:
    """With Miller and Madow's correction for a small sample."""
    counts = np.bincount(symbols.ravel())
    shares = counts[counts > 0] / symbols.size
    return float(-shares @ np.log2(shares) + (len(shares) - 1) / (2 * symbols.size * np.log(2)))


def _binned(codes: np.ndarray) -> tuple[np.ndarray, float]:
    """Each value's bin, and the mean bits that name its place there. Bins widen away from the median."""
    offsets = codes - np.median(codes, axis=1, keepdims=True).astype(np.int64)
    step = max(1, np.gcd.reduce(offsets, axis=None))  # A converter's codes may have been scaled up
    sizes = np.abs(offsets) / step
    octaves = np.floor(_BINS_PER_OCTAVE * np.log2(sizes + 1))
    widths = np.maximum(1, 2 ** (octaves / _BINS_PER_OCTAVE) * (2 ** (1 / _BINS_PER_OCTAVE) - 1))
    bins = 2 + 2 * octaves.astype(np.int64) + (offsets < 0)
    # Clipping piles values up on each rail, so the rails have bins of their own.
    for number, rail in enumerate((codes.min(), codes.max())):
        bins[codes == rail], widths[codes == rail] = number, 1
    return bins, float(np.log2(widths).mean())


def with_closer_sign(block: bytes, datatype: Datatype) -> Datatype:
    """With whichever sign gathers the values more closely, which is the right one unless they clip."""
    return min((datatype, other_sign(datatype)), key=lambda each: np.abs(codes_in(block, each)).sum())


def fit_of(block: bytes, datatype: Datatype) -> Fit:
    """Takes no notice of the datatype's sign."""
    codes = codes_in(block, with_closer_sign(block, datatype))
    bins, place_bits = _binned(codes)
    bits_per_byte = (entropy_bits(bins) + place_bits) / datatype.value_bytes
    apart_bits = np.mean([entropy_bits(row) for row in bins]) + place_bits  # With I and Q each on its own
    lanes = np.frombuffer(block, np.uint8).reshape(-1, datatype.sample_bytes).T
    excess = apart_bits / datatype.value_bytes - np.mean([entropy_bits(lane) for lane in lanes])
    (i_power, product), (_, q_power) = np.cov(codes)
    is_iq = (
        max(i_power, q_power) < _MAX_IQ_RATIO**2 * min(i_power, q_power)
        and product**2 < _MAX_IQ_CORRELATION**2 * i_power * q_power
        and abs(codes.mean(axis=1)).max() < _MAX_DC_SHARE * 2 ** (8 * datatype.value_bytes - 1)
    )
    return Fit(bits_per_byte, bool(excess < _MAX_EXCESS_BITS_PER_BYTE), bool(is_iq))
