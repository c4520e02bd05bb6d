"""The block that runs a model on batches of frames."""

import os
import time
from typing import Any

import numpy as np
from gnuradio import gr

from ..specsense_python import CONTEXT_SIZE, floats_at, keep_thread_state
from .model import DEFAULT_PROVIDER, Model, load_model

WORK_DONE = -1
# A larger batch no longer fits the processor's cache, and runs slower.
BATCH_BINS = 1 << 14
# Live, inference may take this share of real time, and run ahead of it by this much.
LIVE_SHARE, LIVE_CREDIT_S = 0.8, 0.25


class detector(gr.sync_block):
    """Scores every bin of every frame. Inputs: planes, context. Output: score.

    With `live_frame_time`, the seconds that a frame lasts, frames for which there is no
    time are skipped: their scores are NaN, which `decide` reports as dropped.
    """

    def __init__(
        self,
        fft_size: int = 1024,
        model: Model | str | os.PathLike[str] | None = None,
        provider: str = DEFAULT_PROVIDER,
        live_frame_time: float = 0,
    ) -> None:
        self.model = load_model(model, provider)
        self.model.check_fft_size(fft_size)
        self.error: str | None = None
        self._planes_shape = (-1, len(self.model.planes), fft_size)
        self._batch_frames = max(1, BATCH_BINS // fft_size)
        self._frame_s = live_frame_time
        self._credit_s = LIVE_CREDIT_S
        super().__init__(
            "specsense_detector",
            in_sig=[(np.float32, len(self.model.planes) * fft_size), (np.float32, CONTEXT_SIZE)],
            out_sig=[(np.float32, fft_size)],
        )
        self.set_min_output_buffer(0, 8 * self._batch_frames)

    def handle_general_work(self, frames: int, _: Any, inputs: list[Any], outputs: list[Any]) -> int:
        """GNU Radio's own defines a class for each array, and collecting those stalls every thread."""
        keep_thread_state()
        _, planes, bins = self._planes_shape
        count = self.work(
            [floats_at(inputs[0], frames, planes * bins), floats_at(inputs[1], frames, CONTEXT_SIZE)],
            [floats_at(outputs[0], frames, bins)],
        )
        self.gateway.consume_each(max(count, 0))
        return count

    def work(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> int:
        count = min(len(outputs[0]), self._batch_frames)
        planes, context, scores = inputs[0][:count], inputs[1][:count], outputs[0][:count]
        try:
            if self._frame_s:
                self._score_in_time(planes, context, scores)
            else:
                self._score(planes, context, scores)
        except Exception as error:  # Raised, it would end this thread alone and hang the rest
            self.error = f"model {self.model.name!r} failed: {error}"
            self.logger.error(self.error)
            return WORK_DONE
        return count

    def _score(self, planes: np.ndarray, context: np.ndarray, scores: np.ndarray) -> None:
        unobserved = np.isnan(context[:, 0])
        rows = ~unobserved if unobserved.any() else slice(None)
        scores[unobserved] = np.nan
        if not unobserved.all():
            result = self.model.score(planes[rows].reshape(self._planes_shape), context[rows])
            if result.shape[1:] != scores.shape[1:] or not np.isfinite(result).all():
                raise ValueError("it did not give one finite score for each bin")
            scores[rows] = result

    def _score_in_time(self, planes: np.ndarray, context: np.ndarray, scores: np.ndarray) -> None:
        self._credit_s = min(self._credit_s + LIVE_SHARE * self._frame_s * len(scores), LIVE_CREDIT_S)
        if self._credit_s < 0:
            scores[:] = np.nan
            return
        started = time.perf_counter()
        self._score(planes, context, scores)
        self._credit_s -= time.perf_counter() - started
