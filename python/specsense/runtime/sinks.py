"""Occupancy messages as Python dicts, handed to plain functions."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pmt
from gnuradio import gr

from .. import BUSY, UNKNOWN
from ..specsense_python import keep_thread_state, record_from_pdu

Record = dict[str, Any]

# These follow from the plan and the tuning. Every other reason for a band to be unknown is a trouble.
UNWATCHED_REASONS = ("ignored", "out_of_span")


def airtime_of(record: Record) -> np.ndarray:
    """Each band's share of the frame on the air; NaN if unknown. Without `airtime`, whole frames count."""
    if "airtime" in record:
        return record["airtime"]
    return np.where(record["state"] == UNKNOWN, np.nan, record["state"] == BUSY).astype(np.float32)


class record_sink(gr.basic_block):
    """Calls each function with every record that arrives on `in`.

    If one raises, the block keeps the exception as `error`, and ends the run.
    """

    def __init__(self, *consumers: Callable[[Record], object], name: str = "specsense_record_sink") -> None:
        super().__init__(name, in_sig=None, out_sig=None)
        self.consumers = consumers
        self.error: Exception | None = None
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
            record = record_from_pdu(message)
            for consume in self.consumers:
                consume(record)
        except Exception as error:  # Raised, it would end this thread alone and hang the rest
            self.error = error
            self.logger.error(str(error))
            self.to_basic_block()._post(pmt.intern("system"), pmt.cons(pmt.intern("done"), pmt.from_long(1)))
