"""Where a channel's edges lie, given the frequency that a radio is tuned to and its mode."""

import math
from functools import cache
from pathlib import Path

import msgspec
import tomli

from .cells import bare

AIRBAND_HZ = (118e6, 137e6)
AIRBAND_WIDTH_HZ = 25e3
NARROW_AIRBAND_WIDTH_HZ = AIRBAND_WIDTH_HZ / 3
# For each name of an 8.33 kHz channel, then for its frequency: how far it is above a multiple of 25 kHz.
_NARROW_AIRBAND_OFFSETS_HZ = {5e3: 0.0, 10e3: NARROW_AIRBAND_WIDTH_HZ, 15e3: 2 * NARROW_AIRBAND_WIDTH_HZ}


class _Mode(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    names: frozenset[str]
    width_hz: float
    between_hz: tuple[float, float] = (-math.inf, math.inf)
    sideband: int = 0


class _Modes(msgspec.Struct):
    modes: list[_Mode]
    width_words: dict[str, str]


@cache
def _known() -> _Modes:
    return msgspec.convert(tomli.loads(Path(__file__).with_suffix(".toml").read_text("utf-8")), _Modes)


def width_words() -> dict[str, str]:
    return _known().width_words


def _mode_at(name: str, frequency_hz: float) -> _Mode | None:
    key = bare(name)
    for mode in _known().modes:
        if key in mode.names and mode.between_hz[0] <= frequency_hz <= mode.between_hz[1]:
            return mode
    return None


def _is_in_airband(frequency_hz: float) -> bool:
    return AIRBAND_HZ[0] <= frequency_hz < AIRBAND_HZ[1]


def mode_width_hz(name: str, frequency_hz: float) -> float:
    mode = _mode_at(name, frequency_hz)
    if not mode:
        cause = f"its mode {name!r} does not imply one" if name else "no mode"
        raise ValueError(
            f"the channel has no width, and {cause}: give --channel-width, or add a column with the heading "
            "width"
        )
    if "am" in mode.names and _is_in_airband(frequency_hz) and frequency_hz % AIRBAND_WIDTH_HZ:
        return NARROW_AIRBAND_WIDTH_HZ
    return mode.width_hz


def center_hz(name: str, dial_hz: float, width_hz: float) -> float:
    """The middle of the channel that a radio receives when it shows that frequency in that mode."""
    mode = _mode_at(name, dial_hz)
    if mode and mode.sideband:
        return dial_hz + mode.sideband * width_hz / 2
    # Lists give 8.33 kHz channels by their names, which are up to 5 kHz off.
    if _is_in_airband(dial_hz) and math.isclose(width_hz, NARROW_AIRBAND_WIDTH_HZ, rel_tol=0.05):
        above_hz = dial_hz % AIRBAND_WIDTH_HZ
        return dial_hz - above_hz + _NARROW_AIRBAND_OFFSETS_HZ.get(above_hz, above_hz)
    return dial_hz
