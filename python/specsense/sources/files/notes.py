"""What the user should know of a recording: what was inferred, and what is amiss."""

import logging
from collections.abc import Iterator

_log = logging.getLogger(__name__)


class Notes:
    """Sentences in the order of their first mention."""

    def __init__(self) -> None:
        self._texts: dict[str, None] = {}
        self._logging = False

    def add(self, text: str) -> None:
        if self._logging and text not in self._texts:
            _log.warning("%s", text)
        self._texts[text] = None

    def log_from_now_on(self) -> None:
        """Callers read the notes once, but a pipe or a compressed file shows its faults as it is played."""
        self._logging = True

    def __iter__(self) -> Iterator[str]:
        return iter(list(self._texts))
