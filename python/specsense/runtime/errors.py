"""The one way in which a block reports an error: it keeps it as `error`, and ends the run.

An exception that left a block would end only that block's thread, and leave the rest waiting.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any

WORK_DONE, WORK_CALLED_PRODUCE = -1, -2

Work = Callable[..., int]


class ReportsErrors:
    """A base for Python blocks. `error_report.h` does the same for those in C++."""

    error: Exception | None = None
    logger: Any

    def fail(self, error: Exception) -> None:
        self.error = self.error or error
        self.logger.error(str(error))


def ends_run_on_error(work: Work) -> Work:
    """For the `work` method of a block that reports errors."""

    @wraps(work)
    def guarded(block: ReportsErrors, *buffers: Any) -> int:
        try:
            return work(block, *buffers)
        except Exception as error:
            block.fail(error)
            return WORK_DONE

    return guarded


def first_error(*blocks: Any) -> Exception | None:
    return next((block.error for block in blocks if block.error), None)
