"""Runs a pipeline as a command does: with Ctrl-C, and with failures on standard error."""

from collections.abc import Callable, Iterable
from typing import Any

from gnuradio.specsense.outputs import Output
from gnuradio.specsense.runtime.running import on_stop_signal
from gnuradio.specsense.station.delivery import OutputError
from gnuradio.specsense.station.pipeline import Pipeline

from . import failures


def report_failure(_: Output, error: Exception) -> None:
    failures.report(error)


def conclusion(error: OutputError, outputs: Iterable[Output]) -> Exception:
    """Each failure has been reported already, but perhaps hours ago."""
    if all(error.failures.include(output) or output.is_view for output in outputs):
        return failures.AlreadyReported()
    return RuntimeError(
        f"not complete: {', '.join(str(output) for output, _ in error.failures)}; the other outputs are "
        "complete"
    )


def run_pipeline(pipeline: Pipeline, conclude: Callable[[], object], **options: Any) -> None:
    """`conclude` shows what was sensed. It is called after a failure too, if there is anything to show."""
    warned = False

    def on_signal() -> None:
        """Sits out one signal while the outputs are finished, since a day's report would be lost to it."""
        nonlocal warned
        if not pipeline.is_finishing:
            pipeline.stop()
        elif warned:
            raise KeyboardInterrupt
        else:
            warned = True
            failures.tell("Finishing the outputs. Press Ctrl-C again to abandon them.")

    try:
        with on_stop_signal(on_signal):
            pipeline.run(**options)
    except RuntimeError as error:
        screen_failed = isinstance(error, OutputError) and any(each.is_view for each, _ in error.failures)
        if pipeline.totals.frames and not pipeline.was_given_up and not screen_failed:
            conclude()
        raise conclusion(error, pipeline.outputs) if isinstance(error, OutputError) else error from None
    conclude()
