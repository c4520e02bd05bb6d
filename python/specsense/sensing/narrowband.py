"""A detector for one channel, whose network reads IQ in place of a spectrum."""

import math
import os
from collections.abc import Iterator
from typing import Any

import numpy as np
import pmt
from gnuradio import gr

from .. import BUSY, FREE, UNKNOWN
from ..specsense_python import pdu_from_record, publish_paced
from .inference import WORK_DONE
from .model import DEFAULT_PROVIDER, model_path, open_model_file, read_calibration

KIND = "iq"
BATCH_FRAMES = 256
FEWEST_QUIET_FRAMES = 200  # They give the noise level to 2%, and the false-alarm rate to about 30%.
LOUDEST_POWER = 10.0  # Over the noise. Louder frames are turned down to this, which every model has seen.
LEAST_SNR = 1e-3  # Under this there is no excess over the noise to measure.
EARLIEST_UTC_S = 1e9  # A radio's clock below this counts from its start, not from 1970.
LARGEST_SAMPLE = 1e30  # Beyond this, the filter's sums could overflow.


class ChannelFilter:
    """Cuts a network's window from each frame, filtered with that frame's samples alone."""

    def __init__(self, taps: list[float], window_samples: int) -> None:
        self.frame_samples = window_samples + len(taps) - 1
        rows = [np.convolve(impulse, taps) for impulse in np.eye(window_samples)]
        self._matrix = np.array(rows, np.complex64).T

    def __call__(self, frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Complex windows, and their mean powers."""
        windows = frames @ self._matrix
        return windows, np.mean(np.square(np.abs(windows), dtype=float), axis=1)


def network_input(windows: np.ndarray, power: np.ndarray, noise_power: float) -> np.ndarray:
    """[frames, samples, I/Q], in units of the noise, so that the receiver's gain drops out."""
    scaled = windows / np.sqrt(np.maximum(noise_power, power / LOUDEST_POWER))[:, None]
    return np.stack([scaled.real, scaled.imag], axis=-1).astype(np.float32)


class narrowband_detector(gr.sync_block):
    """IQ in; one `occupancy` message a frame out, for the one band at the centre of the span.

    The shipped model's band is 0.135 of the sample rate: that of QPSK at ten samples a symbol.
    It must know the noise level. Give either `noise_db`, the noise power within the band in dBFS,
    or `quiet_time`, the seconds at the start of the stream in which the band is known to be free.
    Behind a frequency shift, the radio's `rx_freq` tags are wrong: turn `follow_tags` off.
    """

    def __init__(
        self,
        samp_rate: float,
        center_freq: float = 0,
        noise_db: float | None = None,
        quiet_time: float | None = None,
        pfa: float = 1e-3,
        model: str | os.PathLike[str] | None = None,
        provider: str = DEFAULT_PROVIDER,
        follow_tags: bool = True,
    ) -> None:
        if not 0 < samp_rate <= 1e12:
            raise ValueError(f"the sample rate is {samp_rate}: give a positive number of Hz")
        if (noise_db is None) == (quiet_time is None):
            raise ValueError("the detector must know the noise level: give noise_db or quiet_time, not both")
        model = model or "narrowband"
        self._session, metadata = open_model_file(model, KIND, provider)
        try:
            self._filter = ChannelFilter(metadata["channel_taps"], metadata["window_samples"])
            self._scale = read_calibration(metadata).at(1, 1, 1, 1)
            self.bandwidth_hz = metadata["bandwidth"] * samp_rate
        except (ValueError, KeyError, TypeError) as error:
            raise ValueError(f"{model_path(model)} has damaged metadata ({error}): export it again") from None
        super().__init__("specsense_narrowband_detector", in_sig=[np.complex64], out_sig=None)
        self.frame_samples = self._filter.frame_samples
        self.error: str | None = None
        self._rate_hz, self._follow_tags = float(samp_rate), follow_tags
        self._time_tag: tuple[int, int, float] | None = None  # Its sample, seconds and fraction
        self._gain_db: float | None = None
        self._noise = _NoiseLevel()
        self.set_center_freq(center_freq)
        self.set_pfa(pfa)
        if noise_db is not None:
            self.set_noise_db(noise_db)
        if quiet_time is not None:
            self.learn_noise(quiet_time)
        self._port = pmt.intern("occupancy")
        self.message_port_register_out(self._port)
        self.set_output_multiple(self.frame_samples)
        # In place of the flowgraph's limit: under one of less than a frame, the block would wait for ever.
        self.set_max_noutput_items(BATCH_FRAMES * self.frame_samples)

    def set_center_freq(self, center_freq: float) -> None:
        if not math.isfinite(center_freq):
            raise ValueError(f"center_freq is {center_freq}: give a number of Hz")
        self._center_hz = float(center_freq)

    def set_pfa(self, pfa: float) -> None:
        if not 0 < pfa <= 0.5:
            raise ValueError(f"pfa is {pfa}: give a rate above 0 and at most 0.5")
        self._threshold = self._scale.threshold(pfa)

    def set_noise_db(self, noise_db: float) -> None:
        if not abs(noise_db) <= 300:
            raise ValueError(f"noise_db is {noise_db}: give the noise power within the band, in dBFS")
        self._noise = _NoiseLevel(power=10 ** (noise_db / 10))

    def learn_noise(self, quiet_time: float) -> None:
        """Take the next `quiet_time` seconds as noise, as after a change of gain. They are unknown."""
        least_s = FEWEST_QUIET_FRAMES * self.frame_samples / self._rate_hz
        if not least_s <= quiet_time < math.inf:
            raise ValueError(
                f"quiet_time is {quiet_time}: to show the noise level, give {1.005 * least_s:.3g} s or more"
            )
        self._noise = _NoiseLevel(frames_wanted=round(quiet_time * self._rate_hz) // self.frame_samples)

    def work(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> int:
        count = min(len(inputs[0]) // self.frame_samples, BATCH_FRAMES)
        try:
            for record in self._records(inputs[0][: count * self.frame_samples].reshape(count, -1)):
                publish_paced(self.to_basic_block(), self._port, pdu_from_record(record))
        except Exception as error:  # Raised, it would end this thread alone and hang the rest
            self.error = f"the narrowband detector failed: {error}"
            self.logger.error(self.error)
            return WORK_DONE
        return count * self.frame_samples

    def _records(self, frames: np.ndarray) -> Iterator[dict[str, Any]]:
        noise = self._noise  # A setter may replace it meanwhile
        reasons = np.full(len(frames), "", object)
        reasons[np.all(frames == frames[:, :1], axis=1)] = "dead_input"
        reasons[~(np.abs(frames.view(np.float32)) < LARGEST_SAMPLE).all(axis=1)] = "not_finite"
        windows, power = self._filter(np.where((reasons == "")[:, None], frames, 0))
        reasons[noise.learn(power, reasons == "")] = "learning"
        scores = self._session.run(["score"], {"iq": network_input(windows, power, noise.power)})[0]
        if not np.isfinite(scores).all():
            raise ValueError("its model gave a score that is not finite")
        snr = power / noise.power - 1
        snr[snr < LEAST_SNR] = np.nan
        levels_db = 10 * np.log10(np.maximum([power, snr], 1e-300))
        measures = np.array([self._scale.probability(scores), *levels_db], np.float32).T

        first_sample = self.nitems_read(0)
        tags = sorted(self.get_tags_in_window(0, 0, frames.size), key=lambda tag: -tag.offset)
        for index, reason in enumerate(reasons):
            start = first_sample + index * self.frame_samples
            while tags and tags[-1].offset <= start:
                self._follow(tags.pop())
            time = self._time_at(start)
            while tags and tags[-1].offset < start + self.frame_samples:
                if self._follow(tags.pop()):
                    reason = "cut_short"
            state = UNKNOWN if reason else BUSY if scores[index] > self._threshold else FREE
            measured = np.full(3, np.nan, np.float32) if reason else measures[index]
            record = self._record(start, time, state, measured)
            yield record | {"unknown_reason": reason, "reason": [reason]} if reason else record

    def _follow(self, tag: Any) -> bool:
        """Take a source's frequency, gain or time from a tag. True if it marks a retune or lost samples."""
        key = pmt.write_string(tag.key)
        if key == "rx_freq" and self._follow_tags and (center_hz := _number(tag.value)) is not None:
            retuned, self._center_hz = center_hz != self._center_hz, float(center_hz)
            return retuned
        if key == "rx_gain" and (gain_db := _number(tag.value)) is not None:
            self._gain_db = float(gain_db)
        if key == "rx_time" and pmt.is_tuple(tag.value) and pmt.length(tag.value) == 2:
            seconds, fraction = (_number(pmt.tuple_ref(tag.value, index)) for index in range(2))
            if seconds is not None and fraction is not None:
                return self._stamp(tag.offset, int(seconds), fraction)
        return False

    def _stamp(self, sample: int, seconds: int, fraction: float) -> bool:
        """Set the clock. True if it jumped."""
        before, self._time_tag = self._time_tag, (sample, seconds, fraction)
        if before is None:
            return False
        jump_s = (seconds - before[1]) + (fraction - before[2]) - (sample - before[0]) / self._rate_hz
        return abs(jump_s) > 1.5 * max(1 / self._rate_hz, 1e-6)  # As the sensor: less is rounding.

    def _time_at(self, start: int) -> tuple[int, float] | None:
        if self._time_tag is None or self._time_tag[1] <= EARLIEST_UTC_S:
            return None
        sample, seconds, fraction = self._time_tag
        whole, fraction = divmod(fraction + (start - sample) / self._rate_hz, 1)
        return seconds + int(whole), fraction

    def _record(
        self, start: int, time: tuple[int, float] | None, state: int, measures: np.ndarray
    ) -> dict[str, Any]:
        return {
            "sample_start": start,
            "sample_count": self.frame_samples,
            "time": time,
            "clock": "stream" if time else None,
            "elapsed_s": start / self._rate_hz,
            "center_hz": self._center_hz,
            "rate_hz": self._rate_hz,
            "low_hz": np.array([self._center_hz - self.bandwidth_hz / 2]),
            "high_hz": np.array([self._center_hz + self.bandwidth_hz / 2]),
            "state": np.array([state], np.uint8),
            "airtime": np.array([np.nan if state == UNKNOWN else state == BUSY], np.float32),
            "probability": measures[0:1],
            "power_db": measures[1:2],
            "snr_db": measures[2:3],
            "gain_db": self._gain_db,
            "floor_source": "baseline",
        }


def _number(value: Any) -> float | None:
    """A tag's value, if it is a finite real number."""
    number = pmt.to_python(value) if pmt.is_number(value) else None
    return number if isinstance(number, int | float) and math.isfinite(number) else None


class _NoiseLevel:
    """The noise power within the band: as given, or the mean of some frames yet to come."""

    def __init__(self, power: float = 1.0, frames_wanted: int = 0) -> None:
        self.power = power
        self._frames_wanted, self._frames, self._sum = frames_wanted, 0, 0.0

    def learn(self, power: np.ndarray, observed: np.ndarray) -> np.ndarray:
        """Take as many of the observed frames as are still wanted, and give their indices."""
        taken = np.flatnonzero(observed)[: self._frames_wanted - self._frames]
        if len(taken):
            self._frames += len(taken)
            self._sum += power[taken].sum()
            self.power = self._sum / self._frames
        return taken
