"""Every kind of record, and its one conversion to and from plain keys. docs/formats.md explains each key.

A field that is added here is carried by PDUs and logs with no other change. One whose default is None is
left out while it is None. Keys that are no field travel in `extra`.
"""

from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, Literal, get_type_hints

import msgspec
import numpy as np

from .. import BUSY, UNKNOWN
from .units import linear

Keys = dict[str, Any]
Band = tuple[float, float, str]  # Low edge and high edge in Hz, and name

# These follow from the plan and the tuning. Every other reason for a band to be unknown is a trouble.
UNWATCHED_REASONS = ("ignored", "out_of_span")
# Products of clipping are then some 35 dB under the signal, and can pass for transmitters.
NOTABLE_CLIPPED_FRACTION = 0.01
# The levels that an offset and an antenna factor give. Each is a key of frames, signals and summaries.
CALIBRATED_KEYS = ("power_dbm", "field_dbuv_m")
# A sensor restates each open signal at least this often.
RESTATED_S = 10.0


@dataclass(frozen=True)
class Numbers:
    """Marks an array, and says how a log rounds it."""

    decimals: int | None = None
    per_band: bool = True


PerBand = Annotated[np.ndarray, Numbers()]
Decibels = Annotated[np.ndarray, Numbers(decimals=2)]
Calibrated = Annotated[np.ndarray | None, Numbers(decimals=2)]  # Only with a level offset
Spectrum = Annotated[np.ndarray | None, Numbers(decimals=1, per_band=False)]
Share = Annotated[np.ndarray, Numbers(decimals=4)]
Figure = Annotated[np.ndarray, Numbers(decimals=7)]


class Signal(msgspec.Struct, kw_only=True):
    """One transmission, as far as it has been measured. A later one with the same `id` replaces it."""

    id: int
    phase: Literal["begin", "update", "end", "merged"]  # One that is merged was part of another
    time: tuple[int, float] | None
    elapsed_s: float
    duration_s: float
    step_s: float  # How finely its start and end are known
    sample_start: int
    sample_count: int
    low_hz: float  # The edges of 99% of its power
    high_hz: float
    center_hz: float
    bandwidth_hz: float
    power_db: float | None  # The mean while it was on
    snr_db: float | None
    peak_snr_db: float | None
    tuned_hz: float  # The receiver's centre and sample rate
    rate_hz: float
    channels: list[str] = []
    gain_db: float | None = None
    power_dbm: float | None = None
    field_dbuv_m: float | None = None

    @property
    def is_open(self) -> bool:
        return self.phase in ("begin", "update")

    @property
    def start_s(self) -> float:
        """UTC, or if it is undated the time since the first sample."""
        return self.time[0] + self.time[1] if self.time else self.elapsed_s

    @property
    def end_s(self) -> float:
        return self.start_s + self.duration_s

    @property
    def sample_end(self) -> int:
        return self.sample_start + self.sample_count


class Record(msgspec.Struct, kw_only=True, eq=False):
    time: tuple[int, float] | None  # UTC, in whole seconds and a fraction
    low_hz: PerBand
    high_hz: PerBand
    name: list[str] | None = None
    sensor: str | None = None
    run: Keys | None = None  # How this record and those after it were made
    signals: list[Signal] | None = None  # Those of which there is news
    extra: Keys = msgspec.field(default_factory=dict)

    @property
    def bands(self) -> list[Band]:
        names = self.name or [""] * len(self.low_hz)
        return list(zip(self.low_hz.tolist(), self.high_hz.tolist(), names, strict=True))

    def has_bands_of(self, other: "Record") -> bool:
        return np.array_equal(self.low_hz, other.low_hz) and np.array_equal(self.high_hz, other.high_hz)


class Frame(Record, kw_only=True):
    """One decision for each band."""

    sample_start: int
    sample_count: int
    clock: str | None
    elapsed_s: float
    center_hz: float
    rate_hz: float
    state: PerBand
    airtime: Share
    probability: Share
    power_db: Decibels
    snr_db: Decibels
    gain_db: float | None
    usable_hz: float | None = None  # The width that the radio's filter passes, if that is less than the rate
    floor_source: str = "estimated"
    clipped_fraction: float = 0.0
    gaps: int = 0
    dropped_frames: int = 0
    reason: list[str | None] | None = None
    unknown_reason: str | None = None
    spectrum_db: Spectrum = None
    power_dbm: Calibrated = None
    field_dbuv_m: Calibrated = None
    spectrum_dbm: Spectrum = None

    @property
    def start_s(self) -> float:
        """UTC, or for an undated record the time since the first sample."""
        return self.time[0] + self.time[1] if self.time else self.elapsed_s

    @property
    def length_s(self) -> float:
        """The time that the record stands for."""
        return self.sample_count / self.rate_hz

    @property
    def elapsed_end_s(self) -> float:
        return self.elapsed_s + self.length_s

    @property
    def edges_hz(self) -> tuple[float, float]:
        """Of the span, which `spectrum_db` covers."""
        return self.center_hz - self.rate_hz / 2, self.center_hz + self.rate_hz / 2

    @property
    def power(self) -> np.ndarray:
        """Linear, with full scale at 1; 0 where unknown."""
        return linear(self.power_db)

    @property
    def noise(self) -> np.ndarray:
        """The noise's part of `power`. A band without an SNR holds nothing else."""
        return self.power / (1 + linear(self.snr_db))

    @property
    def unjudged(self) -> np.ndarray | bool:
        """The bands that are unknown although the frame was observed."""
        if self.reason is None or self.unknown_reason:
            return False
        return self.state == UNKNOWN

    @property
    def clipping_matters(self) -> bool:
        if not self.clipped_fraction:
            return False
        return self.clipped_fraction >= NOTABLE_CLIPPED_FRACTION or "overload" in (self.reason or ())


class HopFrame(Frame, kw_only=True):
    """A frame of one hop of a sweep, with the parts of channels that lie in that hop."""

    sweep: int
    hop: int
    channel: PerBand  # Each band's index in the sweep's plan
    coverage: PerBand  # Its share of that channel


class Sweep(Frame, kw_only=True):
    """One decision for each channel of a whole sweep."""

    sweep: int
    span_hz: float
    revisit_s: float
    dwell_s: PerBand

    @property
    def length_s(self) -> float:
        return self.revisit_s

    @property
    def edges_hz(self) -> tuple[float, float]:
        return self.center_hz - self.span_hz / 2, self.center_hz + self.span_hz / 2


class Summary(Record, kw_only=True):
    """Each band's figures over one period."""

    kind: Literal["summary"] = "summary"
    elapsed_s: float | None
    duration_s: float
    period_s: float | None
    frames: int
    clipped_frames: int
    frame_s: float | None
    shortest_frame_s: float | None
    mean_duty_cycle: float | None
    duty_cycle: Figure
    observed_s: Figure
    watched_s: Figure
    visits: Figure
    on_count: Figure
    off_count: Figure
    longest_on_s: Figure
    longest_off_s: Figure
    power_db: Decibels
    peak_power_db: Decibels
    snr_db: Decibels
    peak_snr_db: Decibels
    air_s: Figure
    busy_s: Figure
    snr_measured_s: Figure
    unjudged_s: Figure
    spectra: list[Keys] | None = None
    gain_db: float | None = None
    power_dbm: Calibrated = None
    peak_power_dbm: Calibrated = None
    field_dbuv_m: Calibrated = None
    peak_field_dbuv_m: Calibrated = None

    @property
    def start_s(self) -> float:
        return self.time[0] + self.time[1] if self.time else self.elapsed_s or 0.0

    @property
    def length_s(self) -> float:
        return self.duration_s


def level_setting(record: Frame | Summary) -> tuple[float | None, bool, bool]:
    """Records whose levels are summed in one go agree in this."""
    return record.gain_db, record.power_dbm is None, record.field_dbuv_m is None


@cache
def arrays_of(kind: type[Record]) -> dict[str, Numbers]:
    hints = get_type_hints(kind, include_extras=True)
    return {key: hint.__metadata__[0] for key, hint in hints.items() if hasattr(hint, "__metadata__")}


@cache
def _optional_keys(kind: type[Record | Signal]) -> list[str]:
    return [field.name for field in msgspec.structs.fields(kind) if field.default is None]


def kind_of(keys: Keys) -> type[Frame] | type[Summary]:
    if keys.get("kind") == "summary":
        return Summary
    if "hop" in keys:
        return HopFrame
    return Sweep if "revisit_s" in keys else Frame


def _completed(keys: Keys, kind: type[Record]) -> Keys:
    """Records that version 0.1.0 stored lack some keys. They counted whole frames, each with an SNR."""
    if kind is Summary:
        air_s = keys.get("air_s", np.nan_to_num(keys["duty_cycle"]) * keys["observed_s"])
        return {"air_s": air_s, "busy_s": air_s, "snr_measured_s": air_s, "unjudged_s": 0 * air_s} | keys
    keys = {"clock": None, "gain_db": None} | keys
    if "airtime" not in keys:
        keys["airtime"] = np.where(keys["state"] == UNKNOWN, np.nan, keys["state"] == BUSY).astype(np.float32)
    return keys


def record_of(keys: Keys) -> Frame | Summary:
    """From the keys of a PDU, with NumPy arrays for lists of numbers. Raises ValueError if they are none."""
    kind = kind_of(keys)
    try:
        record = msgspec.convert(_completed(keys, kind), kind)
    except KeyError as error:
        raise ValueError(f"this is not an occupancy record: it lacks {error}") from None
    except (msgspec.ValidationError, TypeError) as error:
        raise ValueError(f"this is not an occupancy record: {error}") from None
    for key, numbers in arrays_of(kind).items():
        values = getattr(record, key)
        if numbers.per_band and values is not None and values.shape != (record.low_hz.size,):
            raise ValueError(f"this is not an occupancy record: {key} does not have one value for each band")
    if others := keys.keys() - kind.__struct_fields__:
        record.extra = {key: keys[key] for key in sorted(others)}
    return record


def stated_keys(item: Record | Signal) -> Keys:
    """Its fields, without the optional ones that it lacks."""
    keys = msgspec.structs.asdict(item)
    for key in _optional_keys(type(item)):
        if keys[key] is None:
            del keys[key]
    return keys


def keys_of(record: Record) -> Keys:
    keys = stated_keys(record)
    if record.signals is not None:
        keys["signals"] = list(map(stated_keys, record.signals))
    keys.update(keys.pop("extra"))
    return keys


def signal_of(keys: Keys) -> Signal:
    """From the keys of a PDU. Raises ValueError if they are no signal's."""
    try:
        return msgspec.convert(keys, Signal)
    except msgspec.ValidationError as error:
        raise ValueError(f"this is not a message from a sensor's signals port: {error}") from None
