"""Opening the radio, and making each watch's sensor for it."""

import math
import os
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from ...core.levels import level_scale
from ...core.settings import Settings, values_for
from ...core.units import counted, format_hz
from ...sensing.sensor import sensor
from ...sensing.sweep.hops import MAX_HOPS, HopPlan, center_for, hop_share, plan_hops
from ...sensing.sweep.look import look_around
from ...sensing.sweep.sensor import sweep_sensor
from ...sensing.sweep.settling import is_elsewhere
from ...sources.radios import devices, opening, soapy_library, usb
from ...sources.radios.radio import radio_source
from ...specsense_python import Channel
from ..feeds import NO_STALL_LIMIT
from ..keys import named
from .station_file import Station
from .watch_keys import Watch

SPECTRUM_BINS = 1024  # As fine as a page can show


@dataclass(eq=False, kw_only=True)
class Post:
    """A watch as this radio keeps it."""

    watch: Watch
    sensor: Any
    rate_hz: float
    gain_db: float
    gain_text: str
    usable_hz: float
    center_hz: float = math.nan  # Of a fixed tuning
    hops: HopPlan | None = None  # Of a sweep
    failed_visits: deque[tuple[int, int]] = field(default_factory=deque)  # Sweep and hop

    def __str__(self) -> str:
        low, high = map(format_hz, self.watch.range_hz)
        how = f"swept in {counted(len(self.hops.centers_hz), 'hop')}" if self.hops else "at a fixed tuning"
        return (
            f"{self.watch.name}: {low} to {high}, {how}, at a rate of {format_hz(self.rate_hz)} and "
            f"a gain of {self.gain_text}, for {self.watch.share:.0%} of the time."
        )


def open_radio(station: Station) -> radio_source:
    """Raises ValueError if the file or the installation is at fault, and RuntimeError if it is away."""
    if "SOAPY_SDR_LOG_LEVEL" not in os.environ:
        with suppress(ImportError):  # A USRP needs no gr-soapy
            soapy_library.set_log_level(soapy_library.LOG_WARNING)
    wanted = station.radio
    # A stage that is set by name may be forgotten when the stream stops. The relay of commands restores it.
    names_stages = any(isinstance(each.gain, dict) for each in station.watches)
    with named("radio.device"):
        try:
            radio = radio_source(wanted.device, ppm=wanted.ppm, takes_commands=names_stages)
        except RuntimeError:
            drivers = [each.driver for each in usb.plugged_in()]
            if wanted.device:
                drivers = [devices.parse_device(wanted.device)["driver"]]
            if drivers and all(missing := [opening.missing_driver(each) for each in drivers]):
                raise ValueError(missing[0]) from None
            raise
    if wanted.antenna:
        with named("radio.antenna"):
            radio.set_antenna(wanted.antenna)
    return radio


def center_within(channels: list[Channel], rate_hz: float, usable_hz: float) -> float | None:
    """One tuning whose usable span holds them all, if there is one."""
    low_hz, high_hz = min(each.low_hz for each in channels), max(each.high_hz for each in channels)
    if high_hz - low_hz > usable_hz + 1:
        return None
    return min(max(center_for(channels, rate_hz), high_hz - usable_hz / 2), low_hz + usable_hz / 2)


def _usual_rate_hz(radio: radio_source, watches: list[Watch]) -> float:
    """One for all that name none, since a change of rate restarts the stream."""
    radio.set_samp_rate(radio.best_rate_hz(for_sweep=False))
    widths_hz = [each.range_hz[1] - each.range_hz[0] for each in watches if not each.rate_hz]
    return radio.best_rate_hz(for_sweep=all(each > radio.usable_share * radio.rate_hz for each in widths_hz))


def _set_for(radio: radio_source, watch: Watch, usual_rate_hz: float) -> list[Channel]:
    with named(watch.key("rate")):
        radio.set_samp_rate(watch.rate_hz or usual_rate_hz)
    with named(watch.key("gain")):
        radio.set_gain(watch.gain)
    with named(watch.key("level_offset")):
        level_scale(watch.settings.get("level_offset")).set_gain(radio.gain_db)
    channels, reach_hz = watch.channels(radio.rate_hz), radio.usable_share * radio.rate_hz / 2
    with named(watch.key("range")):
        for edge_hz in (channels[0].low_hz, max(each.high_hz for each in channels)):
            if not (radio.can_tune(edge_hz - reach_hz) or radio.can_tune(edge_hz + reach_hz)):
                radio.check_frequency(edge_hz)
    return channels


def _fixed_sensor(
    radio: radio_source, watch: Watch, channels: list[Channel], keywords: dict[str, Any]
) -> sensor | None:
    """None if they do not fit the span, which the look around may find narrower than the driver says."""
    usable_share = radio.usable_share
    while (center_hz := center_within(channels, radio.rate_hz, usable_share * radio.rate_hz)) is not None:
        with named(watch.key("range")):
            radio.set_center_freq(center_hz)
            if is_elsewhere(radio.center_hz, center_hz, radio.rate_hz):
                raise ValueError(
                    f"told to tune to {format_hz(center_hz)}, the radio reached {format_hz(radio.center_hz)}"
                )
        seen = look_around(radio)
        if seen.usable_share < usable_share:
            usable_share = seen.usable_share
            continue
        settings = values_for(
            Settings, watch.settings | {"plan": channels, "bands": None, "channel_width": None}
        )
        with named(_resolution_key(watch)):
            return sensor(
                radio.rate_hz,
                radio.center_hz,
                gain=radio.gain_db,
                usable_share=usable_share,
                looks=seen.looks,
                **settings,
                **keywords,
            )
    return None


def _resolution_key(watch: Watch) -> str:
    """Which key a sensor's refusal is most likely about."""
    given = [key for key in ("fft_size", "integration") if key in watch.own_keys]
    return " or ".join(map(watch.key, given)) or watch.channel_key


def _post(radio: radio_source, watch: Watch, channels: list[Channel], settling_s: float | None) -> Post:
    keywords: dict[str, Any] = {"live": True, "stall_limit": NO_STALL_LIMIT, "spectrum_bins": SPECTRUM_BINS}
    post = Post(
        watch=watch,
        sensor=_fixed_sensor(radio, watch, channels, keywords),
        rate_hz=radio.rate_hz,
        gain_db=radio.gain_db,
        gain_text=radio.gain_text,
        usable_hz=radio.usable_share * radio.rate_hz,
        failed_visits=deque(maxlen=2 * MAX_HOPS),
    )
    if post.sensor:
        post.center_hz = radio.center_hz
        return post
    low_hz, high_hz = watch.range_hz
    with named(watch.key("range")):  # So that the look around cannot begin with another watch's samples
        radio.set_center_freq(plan_hops(channels, radio.rate_hz, hop_share(radio.usable_share)).centers_hz[0])
    with named(_resolution_key(watch)):
        post.sensor = sweep_sensor(
            radio.rate_hz,
            low_hz,
            high_hz,
            radio=radio,
            settling=settling_s,
            failed_visits=post.failed_visits,
            most_spectrum_bins=SPECTRUM_BINS,
            **watch.settings,
            **keywords,
        )
    post.hops = post.sensor.hops
    return post


def make_posts(radio: radio_source, station: Station) -> list[Post]:
    """Each takes its look around now, and keeps its floors for as long as the radio is open."""
    rate_hz = _usual_rate_hz(radio, station.watches)
    for watch in station.watches:  # So that a refusal waits for no look
        _set_for(radio, watch, rate_hz)
    return [
        _post(radio, each, _set_for(radio, each, rate_hz), station.radio.settling_s)
        for each in station.watches
    ]
