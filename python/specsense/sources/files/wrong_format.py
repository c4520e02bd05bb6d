"""Tells from some bytes of samples whether another format explains them far better than the one in use.

There are three tests: floats against integers, the width and byte order of integers, and their sign.
Each asks for positive evidence of the other format, since clipped, quiet and noiseless captures all
look odd in their right format too.
"""

import numpy as np

from .datatypes import Datatype

BLOCK_BYTES = 12 << 10  # A whole number of samples in every format, and short enough to fit between bursts
_FLOATS = [Datatype("f", size, big_endian) for big_endian in (False, True) for size in (4, 8)]
_INTEGERS = [Datatype("i", 1), *(Datatype("i", size, big) for big in (False, True) for size in (2, 3, 4))]

# A block with fewer different words of 8 bytes is silence or a short pattern, which fits any format.
_MIN_WORDS = 100
# Floats of samples lie within these, whether in volts or in a converter's codes. Random bits lie
# outside more than half the time.
_TINY, _HUGE, _MAX_STRAY_SHARE = 1e-20, 1e12, 0.02
# The middle 80% of the sizes of Gaussian values span 3.7 octaves, and a burst of 60 dB adds 10. Floats of
# 4 bytes that are read as 8 span eight times as many as they should.
_MAX_OCTAVES = 20
# Between formats that both fit, chance makes a few hundredths of a bit. The wrong width costs ci8 more
# than this up to a deviation of 40 codes, where it starts to clip.
_MIN_SAVING_BITS_PER_BYTE = 0.2
# I and Q are alike in power, and are not copies of each other. The two bytes of one value are not so.
_MAX_IQ_RATIO, _MAX_IQ_CORRELATION = 2.0, 0.5
# |mean(z⁴)| / mean(|z|⁴) is 0 where all phases are as likely, within 0.05 or so for a block of noise.
# It is 0.43 for a filled square, and 1 for its corners or for a cross.
_MAX_SQUARENESS = 0.2
_MAX_RING_SPREAD = 0.15  # Of a constant envelope 14 dB over the noise, as deviation over mean
_MAX_RAIL_SHARE = 0.05  # With more, clipping may have made any shape


def _floats(block: bytes, datatype: Datatype) -> np.ndarray:
    order = ">" if datatype.big_endian else "<"
    return np.frombuffer(block, f"{order}f{datatype.value_bytes}", len(block) // datatype.value_bytes)


def _integers(block: bytes, datatype: Datatype) -> np.ndarray:
    """Rows of I and Q, in codes from the middle of the range."""
    size = datatype.value_bytes
    stored = np.frombuffer(block, np.uint8).reshape(-1, size)
    words = np.zeros((len(stored), 4), np.uint8)
    words[:, 4 - size :] = stored[:, ::-1] if datatype.big_endian else stored
    if datatype.kind == "u":
        words[:, 3] ^= 0x80
    return (words.view("<i4") >> 8 * (4 - size)).astype(np.int64).reshape(-1, 2)


def _other_sign(datatype: Datatype) -> Datatype:
    return datatype._replace(kind="u" if datatype.kind == "i" else "i")


def _could_be_floats(block: bytes, datatype: Datatype) -> bool:
    values = _floats(block, datatype)
    sizes = np.abs(values[values != 0])
    ordinary = sizes[(sizes > _TINY) & (sizes < _HUGE)]
    if len(ordinary) <= (1 - _MAX_STRAY_SHARE) * len(sizes) or not (values < 0).any():
        return False
    low, high = np.sort(ordinary)[[len(ordinary) // 10, len(ordinary) * 9 // 10]]
    return bool(np.log2(high) - np.log2(low) < _MAX_OCTAVES)


def _are_floats(block: bytes, datatype: Datatype) -> bool:
    # Some 16-bit integers pass for the upper half of a float, but then they do at either place.
    return _could_be_floats(block, datatype) and not _could_be_floats(block[2:], datatype)


def _are_wild(block: bytes, datatype: Datatype) -> bool:
    """Whether no program would have written these floats. A failed one may write NaN, in one pattern."""
    values = _floats(block, datatype)
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    nan_patterns = np.unique(values[np.isnan(values)].view(f"u{datatype.value_bytes}"))
    huge = np.count_nonzero(sizes > _HUGE) > _MAX_STRAY_SHARE * len(values)
    return huge or len(nan_patterns) > 4 or np.count_nonzero(sizes < _TINY) > len(values) / 2


def _bits_per_byte(codes: np.ndarray, value_bytes: int) -> float:
    """What it would take to store the values, as Gaussian noise that may be clipped.

    A value on a rail takes one bit, and any other log2(σ·√(2πe)), besides the choice between the two.
    """
    step = max(1, int(np.gcd.reduce((codes - codes[0]).ravel())))  # A converter may not fill the word
    inside = (codes > codes.min()) & (codes < codes.max())
    offsets = (codes - codes.mean(axis=0)) / step

    def gaussian_bits(values: np.ndarray) -> float:
        return 0.5 * np.log2(2 * np.pi * np.e * (np.mean(values**2) + 1 / 12))  # With rounding's variance

    if not inside.any():
        return 1 / value_bytes
    share = inside.mean()
    choice_bits = -share * np.log2(share) - (1 - share) * np.log2(1 - share)
    clipped_bits = choice_bits + (1 - share) + share * gaussian_bits(offsets[inside])
    return min(gaussian_bits(offsets), clipped_bits, 8 * value_bytes) / value_bytes


def _cost(block: bytes, datatype: Datatype) -> tuple[float, bool]:
    """Bits for each byte, and whether I and Q are alike, with whichever sign costs less."""
    readings = [_integers(block, each) for each in (datatype, _other_sign(datatype))]
    bits, index = min((_bits_per_byte(codes, datatype.value_bytes), k) for k, codes in enumerate(readings))
    (i_power, product), (_, q_power) = np.cov(readings[index].T)
    balanced = max(i_power, q_power) < _MAX_IQ_RATIO**2 * min(i_power, q_power)
    return bits, bool(balanced and product**2 < _MAX_IQ_CORRELATION**2 * i_power * q_power)


def _complex(block: bytes, datatype: Datatype) -> np.ndarray:
    return ((_integers(block, datatype) + 0.5) / 2 ** (8 * datatype.value_bytes - 1)).view(complex).ravel()


def _has_wrong_sign(block: bytes, datatype: Datatype) -> bool:
    """The wrong sign cuts the round cloud of samples in four, and moves the quarters to the corners.

    Clipping fills the corners too, but it also leaves samples along the rails, between the corners.
    """
    used, other = _complex(block, datatype), _complex(block, _other_sign(datatype))
    values = used.view(float)
    sizes = np.abs(values)
    if sizes.min() > 0.8 and sizes.max() > 0.99:  # Too quiet to be round, or off centre
        return len(np.unique(values)) > 2
    on_rail = (values == values.min()) | (values == values.max())
    if on_rail.mean() > _MAX_RAIL_SHARE and sizes.min() < 0.5:
        return False
    radius, other_radius = np.abs(used), np.abs(other)
    if abs(np.mean(other**4)) > _MAX_SQUARENESS * np.mean(other_radius**4):
        return False
    spread, other_spread = radius.std() / radius.mean(), other_radius.std() / other_radius.mean()
    is_ring = other_spread < min(_MAX_RING_SPREAD, spread / 1.5)
    return bool(is_ring or np.mean(radius**2) > 1.5 * np.mean(other_radius**2))


def _with_right_sign(block: bytes, datatype: Datatype) -> Datatype:
    return _other_sign(datatype) if _has_wrong_sign(block, datatype) else datatype


def _best_integers(block: bytes, most_bits_per_byte: float) -> Datatype | None:
    costs = [(*_cost(block, each), each) for each in _INTEGERS]
    fitting = [(bits, each) for bits, is_iq, each in costs if is_iq and bits < most_bits_per_byte]
    return _with_right_sign(block, min(fitting)[1]) if fitting else None


def _verdict(block: bytes, datatype: Datatype) -> Datatype | None:
    """The format that this block speaks for, or None if it tells only that the one in use is wrong."""
    if datatype.kind == "f" and _could_be_floats(block, datatype):
        return datatype
    if floats := next((each for each in _FLOATS if _are_floats(block, each)), None):
        return floats
    if datatype.kind == "f":
        return (
            _best_integers(block, 8 - _MIN_SAVING_BITS_PER_BYTE) if _are_wild(block, datatype) else datatype
        )
    if not np.ptp(_integers(block, datatype), axis=0).all():  # Real samples, which the sensor names
        return datatype
    better = _best_integers(block, _cost(block, datatype)[0] - _MIN_SAVING_BITS_PER_BYTE)
    return better or _with_right_sign(block, datatype)


def wrong_format_note(data: bytes, datatype: Datatype) -> str | None:
    """`data` starts at a sample, and so does each `BLOCK_BYTES` after that."""
    size = min(BLOCK_BYTES, len(data) // 48 * 48)
    if size < 8 * _MIN_WORDS:
        return None
    blocks = [data[start : start + size] for start in range(0, len(data) - size + 1, size)]
    with np.errstate(all="ignore"):
        verdicts = [
            _verdict(block, datatype)
            for block in blocks
            if len(np.unique(np.frombuffer(block, "u8"))) >= _MIN_WORDS
        ]
    others = [each for each in verdicts if each != datatype]
    # A clipped burst says nothing of its sign, so the pauses must be able to carry the vote.
    if not others or len(others) < len(verdicts) / 3:
        return None
    named = [each for each in others if each]
    if not named:
        return f"Warning: the samples do not look like {datatype.name}, but like integers: check --format."
    likely = max(named, key=named.count).name
    return (
        f"Warning: the samples look like {likely}, not {datatype.name}, "
        f"so the results are likely to be wrong: try --format {likely}."
    )
