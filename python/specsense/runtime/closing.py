"""A message sink for writers that must be closed."""

from typing import Any

from .sinks import record_sink


class closing_sink(record_sink):
    """Calls the writer with every record, and closes it when the flowgraph stops."""

    def __init__(self, writer: Any, name: str) -> None:
        super().__init__(writer, name=name)
        self._writer = writer

    def stop(self) -> bool:
        try:
            self._writer.close()
        except Exception as error:  # GNU Radio calls this from a destructor
            self.error = self.error or error
            self.logger.error(str(error))
        return True
