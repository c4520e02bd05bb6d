"""What a narrowband network is given: one channel's samples, in units of its noise."""

import numpy as np

from ..specsense_python import filter_frames

LOUDEST_POWER = 10.0  # Over the noise. Louder frames are turned down to this, which every model has seen.


class ChannelFilter:
    """Cuts a network's window from each frame, filtered with that frame's samples alone."""

    def __init__(self, taps: list[float], window_samples: int) -> None:
        if not (len(taps) and window_samples > 0):
            raise ValueError("it needs taps and a window")
        self.frame_samples = window_samples + len(taps) - 1
        self._taps = [float(tap) for tap in taps]

    def __call__(self, frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Windows, as [frames, samples, I/Q], and their mean powers."""
        windows = filter_frames(frames, self._taps)
        values = windows.view(np.float32).astype(float)
        power = np.einsum("fv,fv->f", values, values) / windows.shape[1]
        return values.reshape(*windows.shape, 2), power


def network_input(windows: np.ndarray, power: np.ndarray, noise_power: float) -> np.ndarray:
    """In units of the noise, so that the receiver's gain drops out."""
    scale = np.maximum(noise_power, power / LOUDEST_POWER) ** -0.5
    return (windows * scale[:, None, None]).astype(np.float32)


class NoiseLevel:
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
