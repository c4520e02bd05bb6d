"""A base for hierarchical blocks that do not outlive their last reference."""

from contextlib import suppress
from typing import Any

from gnuradio import gr


class hier_block(gr.hier_block2):
    """Undoes its connections when it is dropped.

    GNU Radio's own holds itself alive through them, with every buffer inside it, and a
    program that makes a few hundred would run the machine out of shared memory.
    """

    def msg_connect(self, source: Any, output: str, target: Any, input: str) -> None:
        edge = source.to_basic_block(), output, target.to_basic_block(), input
        self._impl.primitive_msg_connect(*edge)
        self.__dict__.setdefault("_message_edges", []).append(edge)

    def __del__(self) -> None:
        for edge in vars(self).get("_message_edges", ()):
            # For the block's own port it removes the edge, and then fails to find a subscription.
            with suppress(RuntimeError):
                self._impl.primitive_msg_disconnect(*edge)
        if "_impl" in vars(self):
            self._impl.disconnect_all()
