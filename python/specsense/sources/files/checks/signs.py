"""Whether signed integers are being read as unsigned, or the reverse.

That cuts the round cloud of samples in four, and moves the quarters to the corners of the range. Clipping
fills the corners too, so each rule here looks for something that clipping does not do. All values are
shares of full scale, in two rows, I and Q.
"""

import numpy as np

from ..datatypes import Datatype
from .widths import codes_in, other_sign

# Where I and Q both exceed this, a sample lies outside the circle that a full-scale signal keeps to.
_CORNER = 0.75
_RUN_SAMPLES = 64  # Short enough to fit between the pulses of a remote control
# A clipped value that misses the rail lands anywhere. That two each of I and Q land near it has a chance
# of 1 in 250.
_MIN_OFF_RAIL = 2
_MAX_DC = 0.05  # The cut runs through the middle of the cloud, give or take a receiver's offset
_MIN_RUN_SHARE = 0.2  # An overdriven carrier that turns slowly spends up to 14% of its time so
# |mean(z⁴)| / mean(|z|⁴) is 0 where all phases are as likely, within 0.05 or so for a block of noise.
# It is 0.43 for a filled square, and 1 for its corners or for a cross.
_MAX_SQUARENESS = 0.2
_MAX_RING_SPREAD = 0.15  # Of a constant envelope 14 dB over the noise, as deviation over mean
# Noise with a deviation of 7 codes has this share on the two at the cut. More may be clipping, of any shape.
_MAX_RAIL_SHARE = 0.12
_CLEARLY = 1.5  # A ratio of two measures that chance does not make in a block
_MIN_PILE = 3  # How many times as many values a rail holds as the codes beside it, if it clips
_MIN_CORNER_SHARE = 1 / 32  # Half of what an even spread puts there


def _values(block: bytes, datatype: Datatype) -> np.ndarray:
    return (codes_in(block, datatype) + 0.5) / 2 ** (8 * datatype.value_bytes - 1)


def _on_rail(values: np.ndarray) -> np.ndarray:
    return (values == values.min()) | (values == values.max())


def _share_of_runs_in_corners(values: np.ndarray) -> float:
    """For quiet noise: it stays in the corners, but not on the rails."""

    def runs(rows: np.ndarray) -> np.ndarray:
        return rows[:, : rows.shape[1] // _RUN_SAMPLES * _RUN_SAMPLES].reshape(2, -1, _RUN_SAMPLES)

    sizes, off_rail = runs(np.abs(values)), runs(~_on_rail(values))
    near_rails = (sizes.min(axis=(0, 2)) > _CORNER) & (sizes.max(axis=(0, 2)) > 1 - _MAX_DC)
    return float(np.mean(near_rails & (off_rail.sum(axis=2).min(axis=0) >= _MIN_OFF_RAIL)))


def _is_silence_at_the_cut(values: np.ndarray) -> bool:
    """For noise under one code: the few values that leave the rails all stay beside them."""
    return bool(np.abs(values).min() > 1 - _MAX_DC and np.count_nonzero(~_on_rail(values)) >= _MIN_OFF_RAIL)


def _other_is_round(used: np.ndarray, other: np.ndarray) -> bool:
    """For a strong signal: with the other sign it is round, and either smaller or a thinner ring."""
    if _on_rail(used).mean() > _MAX_RAIL_SHARE:
        return False
    radius, other_radius = np.hypot(*used), np.hypot(*other)
    if abs(np.mean((other[0] + 1j * other[1]) ** 4)) > _MAX_SQUARENESS * np.mean(other_radius**4):
        return False
    spread, other_spread = radius.std() / radius.mean(), other_radius.std() / other_radius.mean()
    is_ring = other_spread < min(_MAX_RING_SPREAD, spread / _CLEARLY)
    return bool(is_ring or np.mean(radius**2) > _CLEARLY * np.mean(other_radius**2))


def _other_is_clipped(used: np.ndarray) -> bool:
    """For a clipped signal: values pile up at zero, and fill the corners without piling up at the rails."""
    counts = np.bincount((128 * np.abs(used)).astype(int).ravel(), minlength=128)  # As if of 8 bits
    beside_zero, beside_rail = counts[2:10].mean(), counts[-10:-2].mean()
    return bool(
        np.mean(np.abs(used).min(axis=0) > _CORNER) > _MIN_CORNER_SHARE
        and counts[:2].max() > _MIN_PILE * (beside_zero + 1)
        and beside_rail / _CLEARLY < counts[-1] <= counts[-10:].max() < _CLEARLY * beside_rail
    )


def with_right_sign(block: bytes, datatype: Datatype) -> Datatype:
    """The datatype as it is, unless the block clearly has the other sign."""
    used = _values(block, datatype)
    if np.mean(np.abs(used) > 0.5) < _MIN_RUN_SHARE:  # As for most files, and then no rule can hold
        return datatype
    other = _values(block, other_sign(datatype))
    quiet = _share_of_runs_in_corners(used) > max(_MIN_RUN_SHARE, _share_of_runs_in_corners(other))
    if quiet or _is_silence_at_the_cut(used) or _other_is_round(used, other) or _other_is_clipped(used):
        return other_sign(datatype)
    return datatype
