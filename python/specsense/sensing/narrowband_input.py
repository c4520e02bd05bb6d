"""What a narrowband network is given: one channel's samples, in units of its noise."""

import numpy as np

LOUDEST_POWER = 10.0  # Over the noise. Louder frames are turned down to this, which every model has seen.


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
