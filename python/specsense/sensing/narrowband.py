"""A detector for one channel, whose network reads IQ in place of a spectrum."""

import math
import os

import numpy as np
import pmt

from .. import BUSY, FREE, UNKNOWN, __version__
from ..core.files import shown_name
from ..core.records import Keys
from ..core.settings import DEFAULT_PFA
from ..runtime.counting import SampleCount
from ..runtime.errors import ReportsErrors, ends_run_on_error
from ..runtime.internals import byte_sink
from ..specsense_python import ChannelFrames, HostTime, StreamFollower
from .model import DEFAULT_PROVIDER, model_path, model_sha256, open_model_file, read_calibration
from .narrowband_input import ChannelFilter, NoiseLevel, network_input

KIND = "iq"
BATCH_FRAMES = 256
FEWEST_QUIET_FRAMES = 200  # They give the noise level to 2%, and the false-alarm rate to about 30%.
LEAST_SNR = 1e-3  # Under this there is no excess over the noise to measure.


class narrowband_detector(ReportsErrors, byte_sink):
    """IQ in; one `occupancy` message a frame out, for the one band at the centre of the span.

    The shipped model's band is 0.135 of the sample rate: that of QPSK at ten samples a symbol.
    It must know the noise level. Give either `noise_db`, the noise power within the band in dBFS,
    or `quiet_time`, the seconds at the start of the stream in which the band is known to be free.
    Behind a frequency shift, the radio's `rx_freq` tags are wrong: turn `follow_tags` off.
    With `live`, the host dates the frames if the radio does not, and no receiver of messages is waited for.
    """

    def __init__(
        self,
        samp_rate: float,
        center_freq: float = 0,
        noise_db: float | None = None,
        quiet_time: float | None = None,
        pfa: float = DEFAULT_PFA,
        model: str | os.PathLike[str] | None = None,
        provider: str = DEFAULT_PROVIDER,
        follow_tags: bool = True,
        live: bool = False,
    ) -> None:
        if not 0 < samp_rate <= 1e12:
            raise ValueError(f"the sample rate is {samp_rate}: give a positive number of Hz")
        if (noise_db is None) == (quiet_time is None):
            raise ValueError(
                "the detector must know the noise level: give exactly one of noise_db and quiet_time"
            )
        model = model or "narrowband"
        self._session, metadata = open_model_file(model, KIND, provider)
        try:
            self._filter = ChannelFilter(metadata["channel_taps"], metadata["window_samples"])
            self._scale = read_calibration(metadata).at(1, 1, 1, 1)
            self.bandwidth_hz = metadata["bandwidth"] * samp_rate
        except (ValueError, KeyError, TypeError) as error:
            raise ValueError(f"{model_path(model)} has damaged metadata ({error}): export it again") from None
        super().__init__("specsense_narrowband_detector", np.dtype(np.complex64).itemsize)
        self.frame_samples = self._filter.frame_samples
        self._frames = ChannelFrames(self.bandwidth_hz, self.frame_samples, live)
        self._rate_hz, self._live = float(samp_rate), live
        self._stream = StreamFollower(samp_rate, center_freq, self.frame_samples, follow_tags)
        self._noise, self._count = NoiseLevel(), SampleCount()
        self._run: Keys = {
            "version": __version__,
            "model": shown_name(model),
            "model_sha256": model_sha256(model),
        }
        self._stated_run: Keys | None = None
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
        self._ask_for_large_buffer()

    @property
    def dropped_frames(self) -> int:
        return self._frames.dropped_frames

    def set_center_freq(self, center_freq: float) -> None:
        if not math.isfinite(center_freq):
            raise ValueError(f"center_freq is {center_freq}: give a number of Hz")
        self._stream.request_center(center_freq)

    def set_pfa(self, pfa: float) -> None:
        if not 0 < pfa <= 0.5:
            raise ValueError(f"pfa is {pfa}: give a rate above 0 and at most 0.5")
        self._threshold = self._scale.threshold(pfa)
        self._run = self._run | {"pfa": float(pfa)}

    def set_noise_db(self, noise_db: float) -> None:
        if not abs(noise_db) <= 300:
            raise ValueError(f"noise_db is {noise_db}: give the noise power within the band, in dBFS")
        self._noise = NoiseLevel(power=10 ** (noise_db / 10))

    def learn_noise(self, quiet_time: float) -> None:
        """Take the next `quiet_time` seconds as noise, as after a change of gain. They are unknown."""
        least_s = FEWEST_QUIET_FRAMES * self.frame_samples / self._rate_hz
        if not least_s <= quiet_time < math.inf:
            raise ValueError(
                f"quiet_time is {quiet_time}: to measure the noise level, give {1.005 * least_s:.3g} s or "
                "more"
            )
        self._noise = NoiseLevel(frames_wanted=round(quiet_time * self._rate_hz) // self.frame_samples)

    def _ask_for_large_buffer(self) -> None:
        """GNU Radio sizes an input buffer by the block's decimation. The default holds only 37 frames."""
        self.set_relative_rate(1 / BATCH_FRAMES)

    def start(self) -> bool:
        self.set_relative_rate(1.0)  # The buffer is made, and a single frame must not wait for a batch
        self._stream.start()
        return True

    def stop(self) -> bool:
        self._ask_for_large_buffer()
        return True

    @ends_run_on_error
    def work(self, data: np.ndarray) -> int:
        samples = data.view(np.complex64)
        position, waiting = self._count.position, len(samples)
        now = HostTime.now() if self._live else None
        self._stream.arrive(position, position + waiting, self._count.tags(self, waiting), now)
        count = min(waiting // self.frame_samples, BATCH_FRAMES) * self.frame_samples
        if count:
            self._report(position, samples[:count].reshape(-1, self.frame_samples))
        self._count.position += count
        return count

    def _report(self, position: int, samples: np.ndarray) -> None:
        observed = self._frames.take(self._stream, position, samples)
        if not observed.all():
            samples = np.where(observed[:, None], samples, 0)
        noise, run = self._noise, self._run  # A setter may replace them meanwhile
        windows, power = self._filter(samples)
        observed[noise.learn(power, observed)] = False
        states, measures = self._judge(windows, power, noise.power)
        states[~observed], measures[~observed] = UNKNOWN, np.nan
        if run is not self._stated_run:
            self._frames.set_run(run)
            self._stated_run = run
        self._frames.publish(self.to_basic_block(), self._port, states, measures)

    def _judge(
        self, windows: np.ndarray, power: np.ndarray, noise_power: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """For each frame, its state, and a row of its probability, power in dB and SNR in dB."""
        scores = self._session.run(["score"], {"iq": network_input(windows, power, noise_power)})[0]
        if not np.isfinite(scores).all():
            raise RuntimeError("the narrowband detector's model gave a score that is not finite")
        snr = power / noise_power - 1
        snr[snr < LEAST_SNR] = np.nan
        levels_db = 10 * np.log10(np.maximum([power, snr], 1e-300))
        measures = np.array([self._scale.probability(scores), *levels_db], np.float32).T
        return np.where(scores > self._threshold, BUSY, FREE), measures
