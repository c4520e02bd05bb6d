"""Runs the transmit gate in a flowgraph, with a clock that moves only while the gate waits."""

from dataclasses import dataclass

import numpy as np
import pmt
from gnuradio import blocks
from gnuradio.specsense.access import gate as gate_module
from gnuradio.specsense.access import grants as grants_module
from gnuradio.specsense.runtime.internals import finish
from live_support import chain
from pytest import MonkeyPatch

from support import source_of, tag

RATE_HZ, RAMP = 1e5, 128
GRANT = {"transmit": True, "freq": 100.01e6, "from_s": 0.0, "length_s": 0.02, "age_s": 0.0}
REFUSAL = GRANT | {"transmit": False, "length_s": 0.0}


def grants(count, every_s=0.05, **changes):
    """Pairs of a time and a message."""
    starts_s = [index * every_s for index in range(count)]
    return [(at_s, GRANT | {"from_s": at_s, "next_s": at_s + every_s} | changes) for at_s in starts_s]


def length_tags(lengths, key="packet_len"):
    starts = np.cumsum([0, *lengths[:-1]])
    return [tag(int(start), key, length) for start, length in zip(starts, lengths, strict=True)]


class ScriptedPicker:
    """Stands in for the module `time`. It starts when the gate has read ahead, and ends after its script."""

    def __init__(self, gate, script, read_ahead):
        self.gate, self.script, self.read_ahead = gate, list(script), read_ahead
        self.now_s, self.written_before = 0.0, []

    def monotonic(self):
        return self.now_s

    def sleep(self, seconds):
        if self.gate.nitems_read(0) < self.read_ahead:
            return
        if not self.script:
            finish(self.gate)
        if not self.script or self.script[0][0] > self.now_s + 1e-9:
            self.now_s += seconds
        while self.script and self.script[0][0] <= self.now_s + 1e-9:
            self.written_before.append(self.gate.nitems_written(0))
            self.gate.handle_grant(pmt.to_pmt(self.script.pop(0)[1]))


@dataclass
class Sent:
    iq: np.ndarray
    tags: list
    error: Exception | None
    per_grant: np.ndarray

    def offsets(self, key):
        return [offset for offset, name, _ in self.tags if name == key]

    def values(self, key):
        return [value for _, name, value in self.tags if name == key]

    def bursts(self):
        edges = zip(self.offsets("tx_sob"), self.offsets("tx_eob"), strict=True)
        return [self.iq[first : last + 1] for first, last in edges]

    def payload(self):
        return np.concatenate([burst[RAMP:-RAMP] for burst in self.bursts()])


def gated(iq, script, tags=(), also_to=None, on_write=None, **options):
    gate, sink = gate_module.transmit_gate(RATE_HZ, **options), blocks.vector_sink_c()
    if options.get("shared_clock"):  # The sensor answers as soon as the gate waits for it
        script = [(index * gate_module.POLL_S, message) for index, (_, message) in enumerate(script)]
    picker = ScriptedPicker(gate, script, min(len(iq), gate_module.READ_AHEAD_S * RATE_HZ))
    top = chain(source_of(iq, tags), gate, sink)
    if also_to:
        top.connect(gate, also_to)
    if on_write:
        gate.set_max_noutput_items(200)
        work = gate.general_work

        def watched_work(*buffers):
            on_write(gate, picker)
            return work(*buffers)

        gate.general_work = watched_work
    with MonkeyPatch.context() as patch:
        patch.setattr(gate_module, "time", picker)
        patch.setattr(grants_module, "time", picker)
        top.run()
    output = np.array(sink.data(), np.complex64)
    found = [(each.offset, str(each.key), pmt.to_python(each.value)) for each in sink.tags()]
    return Sent(output, found, gate.error, np.diff([*picker.written_before, len(output)]))
