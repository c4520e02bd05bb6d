"""The truth of a scene, for each bin of each frame."""

import numpy as np

from ..simulation.physics import Link, ReceiverModel, linear
from ..simulation.scene import Scene
from ..simulation.spectra import Framing

# In rising order, so that a band's label is the highest of its bins'. NEARBY is free, but
# just beside or after a signal. BURST is busy, with a signal that comes or goes.
FREE, NEARBY, UNSURE, BURST, BUSY = range(5)
NEARBY_FRAMES, FRAMES_AFTER_STRONG = 2, 40
SIDELOBES = 10**-2.5  # A modulation's own, over its main lobe, as far out as its width


def occupied_bins(low: float, high: float, fft_size: int) -> slice:
    """The bins of a signal between those shares of the sample rate. A line takes two."""
    middle, half = (low + high) / 2 * fft_size + fft_size // 2, max((high - low) / 2 * fft_size, 1)
    return slice(max(0, int(np.ceil(middle - half))), max(0, int(np.floor(middle + half)) + 1))


def _masked(scene: Scene, links: list[Link], on: np.ndarray) -> np.ndarray:
    """[link, frame]: where another signal's skirts or image hide this one."""
    centers = np.array([link.center for link in links])
    interference = np.zeros((len(links), len(links)))
    for index, link in enumerate(links):
        if link.snr_db > 10:
            sidelobes = SIDELOBES * (np.abs(centers - link.center) < 1.2 * link.width)
            image = linear(scene.receiver.image_db) * (np.abs(centers + link.center) < 0.6 * link.width)
            interference[:, index] = linear(link.snr_db) * (
                link.width * link.skirts(centers) + sidelobes + image
            )
    np.fill_diagonal(interference, 0)
    return interference @ on > np.array([[linear(link.snr_db)] for link in links])


def label_bins(scene: Scene, links: list[Link], framing: Framing) -> np.ndarray:
    edges_s = framing.edges_s(scene)
    labels = np.full((len(edges_s) - 1, framing.fft_size), FREE, np.int8)
    if not links:
        return labels

    def mark(label: int, frames: np.ndarray, bins: slice, margin: int = 0) -> None:
        part = labels[:, max(0, bins.start - margin) : bins.stop + margin]
        np.maximum(part, (label * frames).astype(np.int8)[:, None], out=part)

    shares = np.array([link.on_share(edges_s) for link in links])
    for link, share, masked in zip(links, shares, _masked(scene, links, shares), strict=True):
        bins = occupied_bins(link.center - link.width / 2, link.center + link.width / 2, framing.fft_size)
        on = share > 1e-6
        after = FRAMES_AFTER_STRONG if link.snr_db > 0 else NEARBY_FRAMES
        lately = np.convolve(on, np.ones(after + 1))[: len(on)] > 0
        mark(NEARBY, lately, bins)
        mark(NEARBY, on, bins, margin=12 if link.snr_db < 20 else 32)
        mark(UNSURE, on, bins, margin=1)
        # The windows taper, so the frame's first and last moments count for little.
        clearly = share > min(0.9, max(0.15 if link.snr_db > 10 else 0.5, 0.8 / framing.fft_count))
        mark(BUSY if on.all() else BURST, clearly & ~masked, bins)
    receiver = ReceiverModel(scene)
    # Deep in the stop band, a wide signal is as good as absent.
    stop_band = receiver.response(framing.frequencies) < 0.03 * receiver.converter_noise
    labels[:, stop_band] = np.minimum(labels[:, stop_band], UNSURE)
    return labels
