"""What a store holds, as programs get it. Times are UTC, in seconds since 1970."""

from typing import Any

from msgspec import Struct

from ...core.records import Signal


class Sensor(Struct, kw_only=True):
    name: str
    first_seen_s: float | None  # Of its readings
    last_seen_s: float | None
    facts: dict[str, Any]  # As `Store.describe` was told them


class Emitter(Struct, kw_only=True):
    """A frequency in use. Its centre and width are means over its time on the air."""

    id: int
    center_hz: float
    bandwidth_hz: float
    first_seen_s: float
    last_seen_s: float
    count: int  # Of events, with those that have since been dropped
    airtime_s: float
    peak_snr_db: float | None
    # These are of its latest event, at the sensor that heard it best.
    sensor: str
    snr_db: float | None
    power_db: float | None
    power_dbm: float | None
    channels: list[str]


class Hearing(Struct):
    sensor: str
    signal: Signal


class Event(Struct, kw_only=True):
    """One transmission, with what each sensor heard of it. The one with the best SNR comes first."""

    id: int
    emitter: int
    start_s: float
    end_s: float
    center_hz: float
    bandwidth_hz: float
    is_open: bool
    hearings: list[Hearing]

    @property
    def sensors(self) -> list[str]:
        return [each.sensor for each in self.hearings]


class Alert(Struct, kw_only=True):
    key: str  # One with the same sensor and key replaces it, and so is not raised again
    sensor: str
    kind: str
    time_s: float
    text: str  # A whole sentence
    watch: str = ""
    center_hz: float | None = None
    bandwidth_hz: float | None = None
    level_db: float | None = None
    level_unit: str | None = None
    recording: str | None = None  # The name of a SigMF recording, without its suffix


class Usage(Struct):
    used_bytes: int
    limit_bytes: float
    oldest_s: dict[str, float | None]  # For each kind of data that is dropped in time
