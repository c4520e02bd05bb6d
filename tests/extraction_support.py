"""Signals that are made up, a stand-in sensor that tells of them, and packets for real decoders."""

import numpy as np
import pmt
from gnuradio import gr, specsense
from gnuradio.specsense.core.records import Signal
from gnuradio.specsense.runtime.sinks import publish_signal

from support import RATE, flat_signal, keyed, noise, source_of, tone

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


def packets(count, spans, offset_hz, width_hz, snr_db, seed=1):
    """Flat bursts, at that SNR over `noise`."""
    edges = ((offset_hz + side * width_hz / 2) / RATE for side in (-1, 1))
    return flat_signal(count, *edges, snr_db, seed) * keyed(count, spans, 64)


def _crc8(data):
    """With the polynomial 0x31."""
    crc = 0
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = (crc << 1 ^ 0x31 * (crc >> 7)) & 0xFF
    return crc


def lacrosse_fsk(rate_hz, sensor_id, celsius, deviation_hz=60e3):
    """A LaCrosse TX29IT's packet: 17,241 bits a second."""
    bcd = int(f"{round(10 * (celsius + 40)):03d}", 16)
    data = (9 << 28 | sensor_id << 22 | bcd << 8 | 0x6A).to_bytes(4, "big")
    bits = np.unpackbits(np.frombuffer(b"\xaa\xaa\xaa\x2d\xd4" + data + bytes([_crc8(data), 0x55]), np.uint8))
    steps = 2.0 * bits[(np.arange(int(len(bits) * rate_hz / 17_241)) * 17_241 / rate_hz).astype(int)] - 1
    return np.exp(2j * np.pi * np.cumsum(steps) * deviation_hz / rate_hz)


def nexus_ook(rate_hz, sensor_id, celsius, humidity):
    """A Nexus thermometer's 12 rows of 0.5 ms pulses. Pauses of 1, 2 and 4 ms are 0, 1 and a row's end."""
    row = f"{sensor_id:08b}1000{round(10 * celsius):012b}1111{humidity:08b}"
    pauses_ms = [4, *[1 + int(bit) for bit in row]] * 12 + [4]
    halves = np.concatenate([[1] + [0] * (2 * pause) for pause in pauses_ms])
    return np.repeat(halves, round(rate_hz / 2000)).astype(complex)


def capture_of(packet, rate_hz, offset_hz, level_db, noise_db, seed=0):
    """As an RTL-SDR gives it, with 0.3 s of noise on each side. Levels are in dBFS."""
    iq = 10 ** (level_db / 20) * np.pad(packet, round(0.3 * rate_hz))
    iq = iq * tone(len(iq), offset_hz / rate_hz) + 10 ** (noise_db / 20) * noise(len(iq), seed)
    return np.clip(np.rint(128 * iq.view(float) + 127.5), 0, 255).astype(np.uint8)
