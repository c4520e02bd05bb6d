"""The example that decodes packets on frequencies which it is not told."""

import threading

import numpy as np
import pmt
import pytest
from gnuradio import blocks, gr
from live_support import PATIENCE_S, run_until

PACKETS, SLOT_SAMPLES = 200, 40_000


class payload_sink(gr.basic_block):
    def __init__(self):
        super().__init__("payload_sink", None, None)
        self.payloads, self.done = [], threading.Event()
        self.message_port_register_in(pmt.intern("in"))
        self.set_msg_handler(pmt.intern("in"), self.take)

    def take(self, pdu):
        self.payloads.append(bytes(pmt.u8vector_elements(pmt.cdr(pdu))))
        if self.payloads[-1] > b"packet %08d." % (PACKETS + 2):
            self.done.set()


def test_at_15_db_98_percent_of_200_packets_are_decoded(build, compiled_examples):
    top, sink = build(compiled_examples, "packet_receiver"), payload_sink()
    top.throttle.set_sample_rate(1e9)
    top.msg_disconnect(top.decoded, "pdus", top.printer, "print")
    top.msg_connect(top.decoded, "pdus", sink, "in")
    top.start()
    finished = sink.done.wait(PATIENCE_S)
    top.stop()
    top.wait()
    right = {b"packet %08d." % number for number in range(PACKETS)} & set(sink.payloads)
    print(f"{len(right)} of {PACKETS} packets are right")
    assert finished and len(right) >= 0.98 * PACKETS
    assert len(sink.payloads) == len(set(sink.payloads))


def test_the_snr_is_that_in_the_band_of_99_percent_of_the_power(build, compiled_examples):
    top = build(compiled_examples, "packet_receiver")
    signal, noise = blocks.vector_sink_c(), blocks.vector_sink_c()
    top.connect(top.mixer, signal)
    top.connect(top.noise, noise)
    run_until(top, top.sensor, lambda records: len(records) == 50)
    slots = np.array(signal.data()[: 10 * SLOT_SAMPLES]).reshape(10, -1)
    widths = []
    for slot in slots:
        share = np.cumsum(np.fft.fftshift(np.abs(np.fft.fft(slot)) ** 2))
        widths.append(np.ptp(np.searchsorted(share, share[-1] * np.array([0.005, 0.995]))) / SLOT_SAMPLES)
    power = np.mean(np.abs(slots[slots != 0]) ** 2)
    assert 10 * np.log10(power / (np.var(noise.data()) * np.mean(widths))) == pytest.approx(15, abs=0.2)
