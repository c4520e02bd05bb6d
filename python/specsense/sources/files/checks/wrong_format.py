"""Tells from some bytes of samples whether another format explains them far better than the one in use.

Each test asks for positive evidence of the other format, since clipped, quiet and noiseless captures all
look odd in their right format too.
"""

import numpy as np

from ..datatypes import Datatype
from .floats import FLOATS, are_floats, cannot_be_floats, could_be_floats
from .signs import with_right_sign
from .widths import codes_in, entropy_bits, fit_of, with_closer_sign

_ALIGNMENT_BYTES = 48  # A whole number of samples in every format
BLOCK_BYTES = 256 * _ALIGNMENT_BYTES  # Short enough to fit between bursts
_INTEGERS = [Datatype("i", 1), *(Datatype("i", size, big) for big in (False, True) for size in (2, 3, 4))]
_CI16 = Datatype("i", 2)

# A block with fewer different words of 8 bytes is silence or a short pattern, which fits any format.
_MIN_WORDS = 64
_MIN_BLOCK_BYTES = 2048
_MIN_HIGH_BYTE_BITS = 3  # With fewer, Q may give I away because a clipped tone has few phases
# Between formats that both fit, chance makes a few hundredths of a bit. The wrong width costs ci8 more
# than this up to a deviation of 45 codes, where it starts to clip.
_MIN_SAVING_BITS_PER_BYTE = 0.15
# A clipped burst may say nothing of its sign, so the pauses must be able to carry the vote.
_MIN_VOTE_SHARE = 1 / 3


def _is_scaled_to_16_bits(block: bytes) -> bool:
    """Drivers widen 8 bits to ci16. That is not smooth, but each low byte follows from its high byte."""
    words = np.frombuffer(block, "<u2")
    low_bits, high_bits = entropy_bits(words & 0xFF), entropy_bits(words >> 8)
    if high_bits < max(_MIN_HIGH_BYTE_BITS, 2 * low_bits):
        return False
    return entropy_bits(words) - high_bits < _MIN_SAVING_BITS_PER_BYTE and fit_of(block, _CI16).is_iq


def _best_integers(block: bytes, most_bits_per_byte: float) -> Datatype | None:
    fits = {each: fit_of(block, each) for each in _INTEGERS}
    good = [
        (fit.bits_per_byte, each)
        for each, fit in fits.items()
        if fit.is_smooth and fit.is_iq and fit.bits_per_byte < most_bits_per_byte - _MIN_SAVING_BITS_PER_BYTE
    ]
    return with_closer_sign(block, min(good)[1]) if good else None


def _verdict(block: bytes, datatype: Datatype) -> Datatype | None:
    """The format that this block speaks for, or None if it tells only that the one in use is wrong."""
    if datatype.kind == "f" and could_be_floats(block, datatype):
        return datatype
    if floats := next((each for each in FLOATS if are_floats(block, each)), None):
        return floats
    if datatype.kind == "f":
        if not cannot_be_floats(block, datatype):
            return datatype
        better = _CI16 if _is_scaled_to_16_bits(block) else _best_integers(block, 8)
        return better and with_right_sign(block, better)
    if datatype.value_bytes == 1 and _is_scaled_to_16_bits(block):
        return with_right_sign(block, _CI16)
    if not np.ptp(codes_in(block, datatype), axis=1).all():  # Real samples, which the sensor names
        return datatype
    fit = fit_of(block, datatype)
    better = None if fit.is_smooth and fit.is_iq else _best_integers(block, fit.bits_per_byte)
    return with_right_sign(block, better or datatype)


def wrong_format_note(data: bytes, datatype: Datatype) -> str | None:
    """`data` starts at a sample, and so does each `BLOCK_BYTES` after that."""
    size = min(BLOCK_BYTES, len(data) - len(data) % _ALIGNMENT_BYTES)
    if size < _MIN_BLOCK_BYTES:
        return None
    blocks = (data[start : start + size] for start in range(0, len(data) - size + 1, size))
    varied = [block for block in blocks if len(np.unique(np.frombuffer(block, "u8"))) >= _MIN_WORDS]
    with np.errstate(all="ignore"):
        verdicts = [_verdict(block, datatype) for block in varied]
    others = [each for each in verdicts if each != datatype]
    if not others or len(others) < _MIN_VOTE_SHARE * len(verdicts):
        return None
    named = [each for each in others if each]
    if not named:
        return f"Warning: the samples are not {datatype.name}, but look like integers: check --format."
    likely = max(named, key=named.count).name
    return (
        f"Warning: the samples look like {likely}, not {datatype.name}, "
        f"so the results are likely to be wrong: try --format {likely}."
    )
