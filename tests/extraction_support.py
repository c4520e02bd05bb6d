"""Signals that are made up, a stand-in sensor that tells of them, and packets for real decoders."""

import numpy as np
import pmt
from gnuradio import gr, specsense
from gnuradio.specsense.core.records import Signal
from gnuradio.specsense.runtime.sinks import publish_signal

from support import RATE, source_of

TUNED_HZ = 100e6


def signal(id, start, end, offset_hz, width_hz, phase="end", **others):
    rate_hz, tuned_hz = others.get("rate_hz", RATE), others.get("tuned_hz", TUNED_HZ)
    keys = {
        "time": None,
        "elapsed_s": start / rate_hz,
        "duration_s": (end - start) / rate_hz,
        "step_s": 0.0,
        "sample_start": start,
        "sample_count": end - start,
        "low_hz": tuned_hz + offset_hz - width_hz / 2,
        "high_hz": tuned_hz + offset_hz + width_hz / 2,
        "center_hz": tuned_hz + offset_hz,
        "bandwidth_hz": float(width_hz),
        "power_db": -20.0,
        "snr_db": 20.0,
        "peak_snr_db": 20.0,
        "tuned_hz": tuned_hz,
        "rate_hz": rate_hz,
    }
    return Signal(id=id, phase=phase, **keys | others)


class teller(gr.sync_block):
    """Reads the stream as a sensor does, and sends each (sample, signal) once it has read that far."""

    def __init__(self, news):
        super().__init__("teller", [np.complex64], None)
        self._news = sorted(news, key=lambda each: each[0])
        self.message_port_register_out(pmt.intern("signals"))

    def work(self, inputs, _):
        while self._news and self._news[0][0] <= self.nitems_read(0) + len(inputs[0]):
            publish_signal(self, pmt.intern("signals"), self._news.pop(0)[1])
        return len(inputs[0])


class burst_sink(gr.basic_block):
    """Keeps each PDU's metadata, with its samples as `iq`."""

    def __init__(self):
        super().__init__("burst_sink", None, None)
        self.bursts = []
        self.message_port_register_in(pmt.intern("in"))
        self.set_msg_handler(pmt.intern("in"), self.take)

    def take(self, pdu):
        assert pmt.is_c32vector(pmt.cdr(pdu))
        iq = np.array(pmt.c32vector_elements(pmt.cdr(pdu)), np.complex64)
        self.bursts.append(pmt.to_python(pmt.car(pdu)) | {"iq": iq})


def run_extractor(source, sensor, extractor):
    top, sink = gr.top_block(), burst_sink()
    top.connect(source, sensor)
    top.connect(source, extractor)
    top.msg_connect(sensor, "signals", extractor, "signals")
    top.msg_connect(extractor, "bursts", sink, "in")
    top.run()
    assert extractor.error is None
    return sink.bursts


def extract(iq, news, tags=(), **options):
    """A signal that comes with no sample is told at its end."""
    news = [each if isinstance(each, tuple) else (each.sample_end, each) for each in news]
    return run_extractor(source_of(iq, tags), teller(news), specsense.burst_extractor(RATE, **options))


def baseband(iq, first, count, decimation, offset):
    """What a burst should hold of a signal that lies wholly in its passband, at `offset` cycles a sample."""
    places = decimation * np.arange(count)
    return iq[first + places] * np.exp(-2j * np.pi * offset * places)


def error_db(got, wanted):
    return 10 * np.log10(np.mean(np.abs(got - wanted) ** 2) / np.mean(np.abs(wanted) ** 2))
