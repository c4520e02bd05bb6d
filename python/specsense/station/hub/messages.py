"""The messages that a hub takes, with the type and the range of every key. Other keys are ignored."""

from typing import Annotated, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct

from ...core.records import Signal
from ...core.settings import DEFAULT_PFA
from ...core.times import NS, parse_time_ns
from ...outputs.jsonl.lines import MAX_DB, MAX_HZ, is_possible_signal
from ...outputs.mqtt.summary import MOST_BINS, MOST_SIGNALS
from ..store.periods import DAY_S
from ..store.rows import Alert

# A summary takes up to about 240 bytes a channel, so the most channels fit the largest message.
MOST_BYTES, MOST_CHANNELS = 8_000_000, 32_768
MOST_SPECTRA, MOST_WATCHES = 16, 256
MOST_NAME_CHARACTERS = 256
MOST_COUNT = 2**53  # What any reader of JSON can hold
EARLIEST_S = 946_684_800  # The year 2000. An earlier time is that of a clock that was never set
# A recording that is dated now, and scanned at full speed, runs ahead of the clock.
MOST_AHEAD_S = DAY_S

Name = Annotated[str, Meta(max_length=MOST_NAME_CHARACTERS)]
Sentence = Annotated[str, Meta(max_length=2000)]
Time = Annotated[str, Meta(max_length=64)]
Count = Annotated[int, Meta(ge=0, le=MOST_COUNT)]
Hz = Annotated[float, Meta(gt=-MAX_HZ, lt=MAX_HZ)]
Level = Annotated[float, Meta(gt=-MAX_DB, lt=MAX_DB)]
Share = Annotated[float, Meta(ge=0, le=1)]
Seconds = Annotated[float, Meta(ge=0, le=2 * DAY_S)]
Length = Annotated[float, Meta(ge=1e-9, le=2 * DAY_S)]  # A period of a day ends with its last frame
BandNumbers = Annotated[list[Annotated[int, Meta(ge=0, lt=MOST_CHANNELS)]], Meta(max_length=MOST_CHANNELS)]
Column = list[float | None] | float | None  # One number stands for a list in which all are the same
Bins = Annotated[list[Level | None], Meta(min_length=1, max_length=MOST_BINS)]


class Malformed(ValueError):
    """Each of these is counted under the name of its `counter`."""

    counter = "malformed"


class Oversized(Malformed):
    counter = "oversized"


class Undated(Malformed):
    counter = "undated"


def check_time(time_s: float, now_s: float) -> None:
    if not EARLIEST_S <= time_s <= now_s + MOST_AHEAD_S:
        raise Malformed("it has a time before 2000, or more than a day ahead: check the clocks")


def parsed_time(text: str | None, now_s: float) -> tuple[int, float]:
    """The time of arrival cannot stand in for a missing one: a backlog or a recording comes all at once."""
    if text is None:
        raise Undated("it is undated: use --start-time with a recording, or --live with a pipe")
    try:
        seconds, rest_ns = divmod(parse_time_ns(text), NS)
    except ValueError as error:
        raise Malformed(str(error)) from None
    check_time(seconds, now_s)
    return seconds, rest_ns / NS


class ToldSignal(Signal, kw_only=True):
    id: Count
    time: Time | None  # type: ignore[assignment]
    step_s: Seconds
    tuned_hz: Hz
    channels: Annotated[list[Name], Meta(max_length=MOST_CHANNELS)] = []  # noqa: RUF012 (msgspec copies it)
    gain_db: Level | None = None

    def checked(self, now_s: float) -> Signal:
        keys = msgspec.structs.asdict(self)
        keys["time"] = parsed_time(self.time, now_s)
        signal = Signal(**keys)
        if not is_possible_signal(signal):
            raise Malformed(f"the figures of its signal {signal.id} are impossible")
        check_time(signal.end_s, now_s)
        return signal


class Message(Struct, kw_only=True):
    version: Literal[1]
    sensor: Name
    run: Name | Count
    watch: Name = ""


class Signals(Message, kw_only=True):
    sequence: Count
    signals: Annotated[list[ToldSignal], Meta(max_length=MOST_SIGNALS)]


class ToldBand(Struct, kw_only=True, gc=False):
    low_hz: Hz
    high_hz: Hz
    name: Name | None = None
    state: Literal["free", "busy", "unknown"]
    duty_cycle: Share | None
    observed_s: Seconds
    power_dbm: Level | None = None
    field_dbuv_m: Level | None = None


class ToldRuns(Struct):
    band: BandNumbers
    start_s: Column
    end_s: Column
    share: Column


class ToldActivity(Struct):
    step_s: Seconds
    observed: ToldRuns
    clear: ToldRuns
    faint: ToldRuns


class Spectrum(Struct, omit_defaults=True):
    low_hz: Hz
    high_hz: Hz
    observed_s: Seconds
    power_db: Bins
    peak_power_db: Bins
    power_dbm: Bins | None = None
    peak_power_dbm: Bins | None = None


class Detail(Struct, kw_only=True):
    duration_s: Length
    frames: Annotated[int, Meta(ge=1, le=10**12)]
    clipped_frames: Count
    shortest_frame_s: Length | None
    longest_frame_s: Length | None
    gain_db: Level | None
    pfa: Share = DEFAULT_PFA
    clear_bands: BandNumbers
    figures: Annotated[dict[Name, Column], Meta(max_length=64)]
    spectra: Annotated[list[Spectrum], Meta(max_length=MOST_SPECTRA)] = []
    activity: ToldActivity | None = None


class ToldSummary(Message, kw_only=True):
    time: Time | None
    sequence: Count | None = None
    period_s: Length
    frame_s: Length
    dropped_frames: Count = 0
    gaps: Count = 0
    bands: list[ToldBand]
    open_signals: Annotated[list[ToldSignal], Meta(max_length=MOST_SIGNALS)] | None = None
    detail: Detail | None = None


class ToldAlert(Alert, kw_only=True):
    key: Name
    kind: Annotated[str, Meta(pattern=r"\A[a-z_]{1,32}\Z")]
    text: Sentence
    watch: Name | None = None  # type: ignore[assignment]
    center_hz: Hz | None = None
    bandwidth_hz: Annotated[float, Meta(ge=0, lt=MAX_HZ)] | None = None
    level_db: Level | None = None
    level_unit: Name | None = None
    recording: Name | None = None


class Alerts(Message, kw_only=True):
    sequence: Count
    alert: ToldAlert


class WatchFacts(Struct):
    name: Name
    low_hz: Hz
    high_hz: Hz
    is_swept: bool
    share: Annotated[float, Meta(ge=0)] = 1.0


class ToldFacts(Struct):
    """Those that a station knows of itself. The hub adds `connection` and `lost_messages`."""

    place: Sentence | None = None
    latitude: Annotated[float, Meta(ge=-90, le=90)] | None = None
    longitude: Annotated[float, Meta(ge=-180, le=180)] | None = None
    device: Sentence | None = None
    trouble: Sentence | None = None
    reopenings: Count | None = None
    learning_left_s: Annotated[float, Meta(ge=0, le=1e9)] | None = None
    watches: Annotated[list[WatchFacts], Meta(max_length=MOST_WATCHES)] | None = None


class Facts(Message, kw_only=True):
    facts: ToldFacts


Kind = TypeVar("Kind", bound=Message)


def decoded(payload: bytes, kind: type[Kind], sensor: str) -> Kind:
    """`sensor` is the name in its topic, to which a broker can hold each user."""
    try:
        message = msgspec.json.decode(payload, type=kind)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise Malformed(str(error)) from None
    except RecursionError:
        raise Malformed("it is nested too deeply") from None
    if message.sensor != sensor:
        raise Malformed("its sensor is not the one in its topic")
    return message
