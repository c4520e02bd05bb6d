"""The block that runs a model on batches of frames."""

import os
import time

import numpy as np

from ..runtime.errors import ReportsErrors, ends_run_on_error
from ..runtime.internals import float_block
from ..specsense_python import CONTEXT_SIZE
from .model import DEFAULT_PROVIDER, Model, load_model

# A larger batch no longer fits the processor's cache, and runs slower.
BATCH_BINS = 1 << 14
# Live, inference may take this share of real time, and run ahead of it by this much.
LIVE_SHARE, LIVE_CREDIT_S = 0.8, 0.25


class detector(ReportsErrors, float_block):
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
        self._planes_shape = (-1, len(self.model.planes), fft_size)
        self._batch_frames = max(1, BATCH_BINS // fft_size)
        self._frame_s = live_frame_time
        self._credit_s = LIVE_CREDIT_S
        super().__init__("specsense_detector", [len(self.model.planes) * fft_size, CONTEXT_SIZE], [fft_size])
        self.set_min_output_buffer(0, 8 * self._batch_frames)

    @ends_run_on_error
    def work(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> int:
        count = min(len(outputs[0]), self._batch_frames)
        planes, context, scores = inputs[0][:count], inputs[1][:count], outputs[0][:count]
        try:
            if self._frame_s:
                self._score_in_time(planes, context, scores)
            else:
                self._score(planes, context, scores)
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise RuntimeError(f"model {self.model.name!r} failed: {error}") from error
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
