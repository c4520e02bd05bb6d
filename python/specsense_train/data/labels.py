"""The truth of a scene, for each bin of each frame."""

import numpy as np

from ..simulation.framing import Framing
from ..simulation.physics import Link, ReceiverModel, linear
from ..simulation.scene import Scene

# In rising order, so that a band's label is the highest of its bins'. NEARBY is free, but just
# beside or after a signal. COVERED holds no transmitter of its own, but another's skirts.
# BURST is busy, with a signal that comes or goes.
FREE, NEARBY, COVERED, UNSURE, BURST, BUSY = range(6)
NEARBY_FRAMES, FRAMES_AFTER_STRONG = 2, 40
SIDELOBES = 10**-2.5  # A modulation's own, over its main lobe, as far out as its width
COVERING_POWER = linear(-15)  # Over the noise; less than this, no frame can show
# A short burst is widened by this many cycles over its length, on either side.
KEYING_CYCLES, MOST_KEYING_BINS = 3, 20
PLAIN_SIGMAS = 10  # A part of a burst that stands this far out must be found


def occupied_bins(low: float, high: float, fft_size: int) -> slice:
    """The bins of a signal between those shares of the sample rate. A line takes two."""
    middle, half = (low + high) / 2 * fft_size + fft_size // 2, max((high - low) / 2 * fft_size, 1)
    return slice(max(0, int(np.ceil(middle - half))), max(0, int(np.floor(middle + half)) + 1))


def _masked(links: list[Link], on: np.ndarray) -> np.ndarray:
    """[link, frame]: where another signal's skirts hide this one."""
    centers = np.array([link.center for link in links])
    interference = np.zeros((len(links), len(links)))
    for index, link in enumerate(links):
        if link.snr_db > 10:
            reach = 0.6 if link.is_filtered else 1.2
            sidelobes = SIDELOBES * (np.abs(centers - link.center) < reach * link.width)
            interference[:, index] = linear(link.snr_db) * (link.width * link.skirts(centers) + sidelobes)
    np.fill_diagonal(interference, 0)
    return interference @ on > np.array([[linear(link.snr_db)] for link in links])


def _presence(link: Link, scene: Scene, framing: Framing) -> tuple[np.ndarray, np.ndarray, float]:
    """The frames that may show it, those that must, and the samples in one of its bursts."""
    row_edges_s = framing.row_edges_s(scene)
    rows = link.on_share(row_edges_s).reshape(-1, len(framing.row_weights))
    burst = float(np.diff(link.bursts).mean() * scene.rate_hz) if len(link.bursts) else np.inf
    # The window across a frame's start counts only what the frame before did not see.
    before = np.append(np.inf, rows[:-1, -1])
    on = (link.on_share(framing.edges_s(scene)) > 1e-6) | (rows[:, 0] > 0.7 * before)
    rows[:, 0] *= rows[:, 0] > 5 * before
    seen = (rows * np.diff(row_edges_s[: rows.shape[1] + 1])).sum(axis=1) * scene.rate_hz
    bins = max(link.width * framing.fft_size, 2)
    sigmas = linear(link.snr_db) * (rows @ framing.row_weights) * np.sqrt(framing.averages * bins / 2)
    return on, (seen > min(0.7 * burst, 0.5 * framing.samples)) | (sigmas > PLAIN_SIGMAS), burst


def label_bins(
    scene: Scene, links: list[Link], framing: Framing, signal_over_noise: np.ndarray | None = None
) -> np.ndarray:
    labels = np.full((framing.frames_in(scene), framing.fft_size), FREE, np.int8)
    if not links:
        return labels
    if signal_over_noise is not None:
        labels[signal_over_noise > COVERING_POWER] = COVERED

    def mark(label: int, frames: np.ndarray, bins: slice, margin: int = 0) -> None:
        part = labels[:, max(0, bins.start - margin) : bins.stop + margin]
        np.maximum(part, (label * frames).astype(np.int8)[:, None], out=part)

    shares = np.array([link.on_share(framing.edges_s(scene)) for link in links])
    for link, masked in zip(links, _masked(links, shares), strict=True):
        bins = occupied_bins(link.center - link.width / 2, link.center + link.width / 2, framing.fft_size)
        on, clearly, burst = _presence(link, scene, framing)
        after = FRAMES_AFTER_STRONG if link.snr_db > 0 else NEARBY_FRAMES
        lately = np.convolve(on, np.ones(after + 1))[: len(on)] > 0
        mark(NEARBY, lately, bins)
        mark(NEARBY, on, bins, margin=12 if link.snr_db < 20 else 32)
        keying_bins = min(KEYING_CYCLES * framing.fft_size / burst, MOST_KEYING_BINS)
        mark(UNSURE, on, bins, margin=1 + int(keying_bins))
        mark(BUSY if on.all() else BURST, on & clearly & ~masked, bins)
    receiver = ReceiverModel(scene)
    # Deep in the stop band, a wide signal is as good as absent.
    stop_band = receiver.response(framing.frequencies) < 0.03 * receiver.converter_noise
    labels[:, stop_band] = np.minimum(labels[:, stop_band], UNSURE)
    return labels
