"""A short look to either side of a radio's tunings, which shows its floor and the width of its filter."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from gnuradio import gr

from ...runtime.running import run_flowgraph
from ...specsense_python import HEADER_BYTES, FrameHeader, Look, psd
from .controller import sweep_controller
from .hops import HopPlan, hop_share
from .passband import narrower_share
from .settling import Retuning

if TYPE_CHECKING:
    from ...sources.radios.radio import radio_source

# The widest steady signals are LTE's 20 MHz, and the most usual is television's 8 MHz.
WANTED_REACH_HZ, LEAST_REACH_HZ = 9.5e6, 4.5e6
MOST_A_SIDE, WANTED_IN_ALL = 5, 60  # Tunings, of which each takes about 50 ms
# 31 FFTs give the floor to 0.2 dB.
FFT_SIZE, FFT_COUNT = 1024, 31
SILENCE_S, FIRST_SAMPLE_S, TICK_S = 1.0, 10.0, 0.005
TUNING_TRIES = 3


@dataclass(frozen=True)
class Surroundings:
    looks: list[Look]
    usable_share: float  # Of the sample rate: what lies inside the filter, as told and as measured


def retuning_of(radio: "radio_source", settling_s: float | None = None) -> Retuning:
    settling_s = radio.timing.settling_s if settling_s is None else settling_s
    return Retuning(settling_s, radio.timing.queue_s, radio.retune, reads_back=True)


def centers_beside(hops: HopPlan) -> list[float]:
    """Tunings that go on from both ends of each run of hops. They overlap if a few can reach far enough."""
    centers_hz, width_hz = np.array(hops.centers_hz), hops.width_hz
    is_last = np.append(np.diff(centers_hz) > 1.5 * width_hz, True)
    ends = [(hz, 1) for hz in centers_hz[is_last]] + [(hz, -1) for hz in centers_hz[np.roll(is_last, 1)]]
    count = max(1, min(math.ceil(WANTED_REACH_HZ / width_hz), MOST_A_SIDE, WANTED_IN_ALL // len(ends)))
    step_hz = max(width_hz, LEAST_REACH_HZ / count)
    beside: list[float] = []
    for index in range(1, count + 1):
        for end_hz, direction in ends:
            center_hz = float(end_hz + direction * index * step_hz)
            if np.abs(np.append(centers_hz, beside) - center_hz).min() > width_hz / 2:
                beside.append(center_hz)
    return sorted(beside)


class _Collector(gr.sync_block):
    def __init__(self, width_hz: float, gain_db: float) -> None:
        super().__init__("specsense_look", [(np.float32, FFT_SIZE), (np.uint8, HEADER_BYTES)], None)
        self.looks: list[Look] = []
        self.is_done = False
        self._width_hz, self._gain_db = width_hz, gain_db
        self._deadline_s = time.monotonic() + FIRST_SAMPLE_S

    def work(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> int:
        self._deadline_s = time.monotonic() + SILENCE_S
        for spectrum, item in zip(*inputs, strict=False):
            header = FrameHeader(item.tobytes())
            self.is_done |= header.sweep > 0
            if not (header.flags or self.is_done):
                tuning = header.center_hz, header.rate_hz, self._width_hz, self._gain_db
                self.looks.append(Look(*tuning, header.averages, spectrum.tolist()))
        return min(map(len, inputs))

    def is_over(self) -> bool:
        return self.is_done or time.monotonic() > self._deadline_s


def _visit(radio: "radio_source", hops: HopPlan, retuning: Retuning) -> tuple[list[Look], list[float]]:
    """The looks, and the centres that it failed to reach.

    A radio that falls silent ends the look early. The run that follows reports it.
    """
    spectra = psd(radio.rate_hz, hops.centers_hz[0], FFT_SIZE, averages=FFT_COUNT, settling=0, correct=True)
    controller = sweep_controller(hops, radio.rate_hz, spectra.frame_samples(), retuning)
    collector, top = _Collector(hops.width_hz, radio.gain_db), gr.top_block()
    top.connect(radio, controller, spectra, collector)
    top.connect((spectra, 1), (collector, 1))
    if not run_flowgraph(top, controller, tick=collector.is_over, tick_s=TICK_S):
        raise RuntimeError("the radio has given no samples, and does not stop: check its cable and power")
    top.disconnect_all()
    return collector.looks, [hops.centers_hz[hop] for sweep, hop in controller.failed_visits if not sweep]


def _return_to(radio: "radio_source", center_hz: float) -> None:
    for tries_left in reversed(range(TUNING_TRIES)):
        try:
            radio.retune(center_hz)
            return
        except RuntimeError:
            if not tries_left:
                raise


def look_beside(
    radio: "radio_source", hops_for: Callable[[float], HopPlan], usable_share: float, retuning: Retuning
) -> Surroundings:
    """`hops_for` gives the tunings that a usable share calls for. The radio must not be running."""

    def look(hops: HopPlan) -> list[Look]:
        centers_hz = [hops.centers_hz[0], *filter(radio.can_tune, centers_beside(hops))]
        looks: list[Look] = []
        for _ in range(TUNING_TRIES):
            more, centers_hz = _visit(radio, HopPlan(centers_hz, hops.width_hz), retuning)
            looks += more
            if not centers_hz:
                break
        return looks

    looks = look(hops_for(usable_share))
    if measured_share := narrower_share(np.array([each.spectrum for each in looks]), usable_share):
        return Surroundings(look(hops_for(measured_share)), measured_share)
    return Surroundings(looks, usable_share)


def look_around(radio: "radio_source") -> Surroundings:
    """Looks beside the radio's own tuning, and goes back to it."""
    home_hz = radio.center_hz
    seen = look_beside(
        radio,
        lambda share: HopPlan([home_hz], hop_share(share) * radio.rate_hz),
        radio.usable_share,
        retuning_of(radio),
    )
    _return_to(radio, home_hz)
    return seen
