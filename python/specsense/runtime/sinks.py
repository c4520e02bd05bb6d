"""Blocks that hand occupancy messages to plain functions."""

from collections.abc import Callable
from typing import Any

import pmt
from gnuradio import gr

from ..core.records import Frame, Keys, Record, Signal, keys_of, record_of, signal_of, stated_keys
from ..specsense_python import keep_thread_state, pdu_from_record, publish_paced, record_from_pdu
from .errors import ReportsErrors
from .internals import finish


class record_sink(ReportsErrors, gr.basic_block):
    """Calls each function with every record that arrives on `in`, as a dict.

    If one raises, the block keeps the exception as `error`, and ends the run.
    """

    def __init__(self, *consumers: Callable[[Any], object], name: str = "specsense_record_sink") -> None:
        super().__init__(name, in_sig=None, out_sig=None)
        self.consumers = consumers
        self.message_port_register_in(pmt.intern("in"))
        self.set_msg_handler(pmt.intern("in"), self.handle)

    def handle(self, message: Any) -> None:
        keep_thread_state()
        if self.error:
            return
        if not pmt.is_pdu(message):
            self.logger.warn("ignored a message that is not a PDU")
            return
        try:
            record = self._read(record_from_pdu(message))
            for consume in self.consumers:
                consume(record)
        except Exception as error:
            self.end_run(error)

    def end_run(self, error: Exception) -> None:
        self.fail(error)
        finish(self)

    def _read(self, keys: Keys) -> Any:
        return keys


class typed_sink(record_sink):
    """The same with typed records."""

    takes_summaries = False

    def _read(self, keys: Keys) -> Record:
        record = record_of(keys)
        if not (self.takes_summaries or isinstance(record, Frame)):
            raise ValueError(f"{self.name()} takes no summaries: connect it to a sensor's occupancy port")
        return record


class signal_sink(record_sink):
    """The same for a sensor's `signals` port, with typed signals."""

    def _read(self, keys: Keys) -> Signal:
        return signal_of(keys)


def publish_signal(block: gr.basic_block, port: Any, signal: Signal, live: bool = False) -> bool:
    return publish_paced(block.to_basic_block(), port, pdu_from_record(stated_keys(signal)), live)


def publish(block: gr.basic_block, port: Any, record: Record, live: bool = False) -> bool:
    """Sends a record as a PDU, and tells whether every subscriber had room for it."""
    return publish_paced(block.to_basic_block(), port, pdu_from_record(keys_of(record)), live)
