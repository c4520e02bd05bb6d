"""The channels of a log, and the sums of its bins over them."""

import math

import numpy as np

from ...core.plans import DEFAULT_BANDS
from ...core.settings import Settings
from ...core.units import format_hz
from ...specsense_python import MAX_BANDS, Channel
from ..sweep.hops import sweep_channels
from .bins import SweepBins

# With no band option, a band is a sixteenth of a hop as in a live sweep, within these limits.
FEWEST_DEFAULT_BINS, MOST_DEFAULT_BANDS = 4, 1024
# The writers round their edges, and state them half a bin off. So much of a channel may lie beyond one.
EDGE_SLACK_BINS = 0.51
# Edges are rounded, and a channel of exactly one bin must still be judged.
WIDTH_TOLERANCE = 1e-3


def _default_bands(bins: SweepBins) -> list[Channel]:
    ranges_hz = bins.ranges_hz.copy()
    ranges_hz[0, 0], ranges_hz[-1, 1] = bins.span_hz
    least_hz = max(FEWEST_DEFAULT_BINS * bins.bin_hz, np.diff(ranges_hz).sum() / MOST_DEFAULT_BANDS)
    width_hz = max(bins.hop_hz / DEFAULT_BANDS, least_hz)
    return [
        channel
        for low_hz, high_hz in ranges_hz.tolist()
        for channel in sweep_channels(low_hz, high_hz, 0, max(1, round((high_hz - low_hz) / width_hz)))
    ]


def _listed(bins: SweepBins, settings: Settings, ranges_hz: np.ndarray) -> list[Channel]:
    if not settings.names_bands:
        return _default_bands(bins)
    plan = settings.band_plan()
    if settings.bands:
        ranges_hz = np.array([bins.span_hz])
    if settings.plan:
        return plan.channels
    return [each for low, high in ranges_hz.tolist() for each in plan.bands_at((low + high) / 2, high - low)]


class LogChannels:
    """Those that lie wholly in the span, and of which the log has some part."""

    def __init__(self, bins: SweepBins, settings: Settings) -> None:
        slack_hz = EDGE_SLACK_BINS * bins.bin_hz
        ranges_hz = bins.ranges_hz + np.array([-slack_hz, slack_hz])
        listed = _listed(bins, settings, ranges_hz)
        edges_hz = np.array([(each.low_hz, each.high_hz) for each in listed]).reshape(-1, 2)
        # The first range that reaches into each channel, if any does.
        of_range = np.minimum(
            np.searchsorted(bins.ranges_hz[:, 1], edges_hz[:, 0] + slack_hz), len(ranges_hz) - 1
        )
        is_whole = (edges_hz[:, 0] >= ranges_hz[of_range, 0]) & (edges_hz[:, 1] <= ranges_hz[of_range, 1])
        in_span = (edges_hz[:, 0] >= ranges_hz[0, 0]) & (edges_hz[:, 1] <= ranges_hz[-1, 1])
        kept = is_whole | (in_span & (edges_hz[:, 1] > bins.ranges_hz[of_range, 0] + slack_hz))
        if kept.sum() > MAX_BANDS:
            raise ValueError(f"{kept.sum()} channels are too many: the limit is {MAX_BANDS}")
        self.low_hz, self.high_hz = np.ascontiguousarray(edges_hz[kept].T)
        names = [each.name for each, is_kept in zip(listed, kept, strict=True) if is_kept]
        self.names = names if any(names) else None
        self.is_partial = ~is_whole[kept]
        self.is_too_narrow = self.high_hz - self.low_hz < bins.bin_hz * (1 - WIDTH_TOLERANCE)
        self.places = _at_least_one_bin(bins.place_of(edges_hz[kept]), bins)
        self._bins = bins

    def check(self) -> None:
        """Raises ValueError if none could be judged."""
        low_hz, high_hz = self._bins.span_hz
        if not len(self.low_hz):
            raise ValueError(
                f"no whole channel lies between {format_hz(low_hz)} and {format_hz(high_hz)}, "
                "where the log was made: choose other channels"
            )
        if self.is_too_narrow.all():
            least_hz = math.ceil(self._bins.bin_hz - 1e-6)
            raise ValueError(
                f"the channels are narrower than the log's bins: use {format_hz(least_hz)} or more, "
                "or make a log with narrower bins"
            )


def _at_least_one_bin(places: np.ndarray, bins: SweepBins) -> np.ndarray:
    """Where two hops meet, a channel that is as wide as a bin may get a little less than one."""
    short = np.maximum(1 - np.diff(places), 0)
    low = np.clip(places[:, :1] - short / 2, bins.places[0], bins.places[-1])
    return np.hstack([low, np.maximum(places[:, 1:], low + 1)])


def sums_between(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    """By sweep and pair of places, with a share of each bin that an edge cuts."""
    running = np.zeros((len(values), values.shape[1] + 1))
    np.cumsum(values, axis=1, dtype=float, out=running[:, 1:])
    whole = np.minimum(places.astype(int), values.shape[1] - 1)
    at_edges = running[:, whole] + (places - whole) * values[:, whole]
    return at_edges[..., 1] - at_edges[..., 0]
