"""Carries out a radio's commands so that none ends the run, and keeps its tags and its gain true."""

from typing import Any

import numpy as np
import pmt
from gnuradio import gr

from .tuner import Tuner

BUFFER_SAMPLES = 1 << 17  # A HackRF's transfer. With less, the calls into Python cost more than the copy

_COMMAND, _OTHERS, _RX_FREQ = map(pmt.intern, ("command", "others", "rx_freq"))
_USABLE = pmt.intern("specsense_usable_hz")


class command_relay(gr.basic_block):
    """gr-soapy's own handler ends the source's thread when a retune throws.

    The samples pass through this block so that, as at a source, none leaves while a command is carried
    out. A sweep relies on that. Keys other than `freq`, `gain` and `rate` go on to the source.
    """

    def __init__(self, source: Any, tuner: Tuner, radio: Any) -> None:
        super().__init__("specsense_command_relay", in_sig=[np.complex64], out_sig=[np.complex64])
        self._source, self._tuner, self._radio = source, tuner, radio
        # A declared decimation enlarges the buffer before us. A minimum size would hold for one run only.
        self.set_relative_rate(1, BUFFER_SAMPLES // 2)
        self.set_tag_propagation_policy(gr.TPP_DONT)
        self.message_port_register_in(_COMMAND)
        self.message_port_register_out(_OTHERS)
        self.set_msg_handler(_COMMAND, self.handle)

    def start(self) -> bool:
        self._radio.restore_gain()
        self._told_usable_hz = 0.0
        return True

    def forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        return [1]

    def general_work(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> int:
        count = min(len(inputs[0]), len(outputs[0]))
        if (usable_hz := self._radio.usable_share * self._radio.rate_hz) != self._told_usable_hz:
            self.add_item_tag(0, self.nitems_written(0), _USABLE, pmt.from_double(usable_hz))
            self._told_usable_hz = usable_hz
        for tag in self.get_tags_in_window(0, 0, count):
            value = tag.value
            if pmt.eq(tag.key, _RX_FREQ):
                value = pmt.from_double(self._tuner.scale * pmt.to_double(value))
            self.add_item_tag(0, tag.offset, tag.key, value)
        outputs[0][:count] = inputs[0][:count]
        self.consume(0, count)
        return count

    def handle(self, message: Any) -> None:
        if pmt.is_pair(message) and pmt.is_symbol(pmt.car(message)):  # As from a click on a Qt sink
            message = pmt.dict_add(pmt.make_dict(), pmt.car(message), pmt.cdr(message))
        if not pmt.is_dict(message):
            self.logger.warn("ignored a command that is not a dict")
            return
        setters = {"rate": self._radio.set_samp_rate, "freq": self._tune, "gain": self._radio.set_gain}
        for name, setter in setters.items():
            key = pmt.intern(name)
            if pmt.dict_has_key(message, key):
                try:
                    setter(pmt.to_python(pmt.dict_ref(message, key, pmt.PMT_NIL)))
                except (RuntimeError, TypeError, ValueError) as error:
                    self.logger.warn(f"the command {name} was not carried out: {error}")
                message = pmt.dict_delete(message, key)
        if not pmt.is_null(message):
            self.message_port_pub(_OTHERS, message)

    def _tune(self, center_hz: float) -> None:
        try:
            self._tuner.tune(center_hz, quietly=True)
        finally:
            # After a failure, this tells the sensor that the radio is still where it was.
            reached = pmt.from_double(self._tuner.center_hz)
            self.add_item_tag(0, self._source.nitems_written(0), _RX_FREQ, reached)
