"""A radio as a pipeline's source."""

from typing import Any

from gnuradio import gr

from ..core.files import readable
from ..core.settings import Settings
from ..core.sweep_settings import SweepSettings
from ..sensing.sensor import sensor
from ..sensing.sweep.sensor import sweep_sensor
from ..sources.radios.radio import StallWatch, radio_source
from .feeds import NO_STALL_LIMIT, Feed


class RadioFeed(Feed):
    def __init__(self, radio: radio_source) -> None:
        if not isinstance(radio, radio_source):
            raise TypeError("a source is a file's name, what open_recording gives, or a radio_source")
        self._radio, self.live, self.rate_hz = radio, True, radio.rate_hz

    def make_sensor(self, settings: Settings) -> Any:
        radio = self._radio
        keywords: dict[str, Any] = dict(vars(settings), live=True, stall_limit=NO_STALL_LIMIT)
        sensing: Any
        if isinstance(settings, SweepSettings):
            first, *others = ranges = keywords.pop("sweep")
            for low_hz, high_hz in ranges:
                radio.check_frequency(
                    (low_hz + high_hz) / 2
                )  # First, since 88:108 is better explained by this
            sensing = sweep_sensor(radio.rate_hz, *first, other_ranges=others, radio=radio, **keywords)
            self._sweeps = True
        else:
            sensing = sensor(radio.rate_hz, radio.center_hz, radio=radio, **keywords)
        sensing.describe(device=readable(radio.device))
        return sensing

    def connect(self, top: gr.top_block, sensing: Any, taps: list[Any]) -> list[Any]:
        for block in (sensing, *taps):
            top.connect(self._radio, block)
        self._stalls = StallWatch(self._radio)
        return []

    def check(self) -> None:
        self._stalls.check()
