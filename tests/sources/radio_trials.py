"""What test_real_drivers.py does with a radio_source, in a process that has the stand-ins.

python radio_trials.py FUNCTION DRIVER ARGUMENT...   prints what the function returns, as JSON
"""

import itertools
import json
import sys
import threading
from pathlib import Path

import numpy as np
import pmt
from gnuradio import blocks, gr, specsense
from gnuradio.specsense.runtime.running import run_flowgraph
from gnuradio.specsense.sources.radios.radio import StallWatch

FFT_SIZE, COUNT = 8192, 1 << 18
SETTLING_S = 0.2


def capture(radio):
    """In a flowgraph of its own."""
    top, sink = gr.top_block(), blocks.vector_sink_c()
    settled = blocks.skiphead(gr.sizeof_gr_complex, round(SETTLING_S * radio.rate_hz))
    top.connect(radio, settled, blocks.head(gr.sizeof_gr_complex, COUNT), sink)
    run_flowgraph(top, tick=StallWatch(radio).check)
    top.disconnect_all()
    return np.array(sink.data())


def spectrum(samples):
    rows = (samples - samples.mean()).reshape(-1, FFT_SIZE) * np.hanning(FFT_SIZE)
    return np.mean(np.abs(np.fft.fft(rows)) ** 2, axis=0)


def strongest_hz(radio):
    """The middle of the strongest station."""
    power = spectrum(capture(radio))
    hz = radio.center_hz + np.fft.fftfreq(FFT_SIZE, 1 / radio.rate_hz)
    station = hz[(np.abs(hz - hz[power.argmax()]) < 200e3) & (power > power.max() / 10)]
    return (station.min() + station.max()) / 2


class tag_watch(gr.sync_block):
    """Sends commands one at a time, and ends at a tag for `last_hz`."""

    def __init__(self, commands, last_hz):
        super().__init__("tag_watch", [np.complex64], None)
        self.commands, self.last_hz, self.tagged_hz = list(commands), last_hz, []
        self.message_port_register_out(pmt.intern("command"))

    def work(self, inputs, outputs):
        for tag in self.get_tags_in_window(0, 0, len(inputs[0]), pmt.intern("rx_freq")):
            self.tagged_hz.append(pmt.to_double(tag.value))
        if self.commands:
            self.message_port_pub(pmt.intern("command"), pmt.to_pmt(self.commands.pop(0)))
        return -1 if self.tagged_hz and abs(self.tagged_hz[-1] - self.last_hz) < 1e3 else len(inputs[0])


def tags_after(radio, commands):
    """Each frequency that the stream is tagged with, without repeats."""
    top, watch = gr.top_block(), tag_watch(commands, commands[-1]["freq"])
    top.connect(radio, watch)
    top.msg_connect(watch, "command", radio, "command")
    run_flowgraph(top, tick=StallWatch(radio).check)
    top.msg_disconnect(watch, "command", radio, "command")
    top.disconnect_all()
    return [hz for hz, _ in itertools.groupby(watch.tagged_hz)]


def run_twice(driver):
    radio, found_hz = specsense.radio_source(driver, for_sweep=True), []
    for center_hz in (95.2e6, 487.5e6):
        assert radio.retune(center_hz) == center_hz
        found_hz.append(strongest_hz(radio))
    return {"rate_hz": radio.rate_hz, "usable_share": radio.usable_share, "strongest_hz": found_hz}


def noise_db(radio):
    return 10 * np.log10(spectrum(capture(radio))[10 : FFT_SIZE // 8].mean())


def noise_at_gains(driver, *gains):
    radio, results = specsense.radio_source(driver, center_freq=300e6), []
    for gain in gains:
        radio.set_gain(gain)
        results.append((radio.gain_db, noise_db(radio)))
    return results


def noise_in_two_runs(driver, gain):
    radio = specsense.radio_source(driver, center_freq=300e6, gain=gain, takes_commands=False)
    return [noise_db(radio), noise_db(radio)]


def counts_given(driver):
    """Behind a reader that is slower than the radio."""
    radio, top, counts = specsense.radio_source(driver, takes_commands=False), gr.top_block(), []
    top.connect(radio, blocks.throttle(gr.sizeof_gr_complex, 1e6), blocks.null_sink(gr.sizeof_gr_complex))
    run_flowgraph(top, tick=lambda: counts.append(radio.samples_given()) or len(set(counts)) > 4, tick_s=0.02)
    return counts


def corrected(driver, ppm):
    radio = specsense.radio_source(driver, center_freq=95.2e6, ppm=float(ppm))
    first_hz, tagged_hz = strongest_hz(radio), tags_after(radio, [{"freq": 94.5e6}])
    return {"strongest_hz": [first_hz, strongest_hz(radio)], "tagged_hz": tagged_hz}


def failed_retune(driver):
    radio, result = specsense.radio_source(driver), {}
    top, watch = gr.top_block(), StallWatch(radio)
    top.connect(radio, blocks.null_sink(gr.sizeof_gr_complex))

    def tick():
        watch.check()
        if not result and radio.samples_given():
            try:
                radio.retune(95.2e6)
            except RuntimeError as error:
                result.update(error=str(error), center_hz=radio.center_hz, given=radio.samples_given())
        return bool(result) and radio.samples_given() > result["given"] + COUNT

    run_flowgraph(top, tick=tick)
    top.disconnect_all()
    radio.retune(95.2e6)
    return result | {"strongest_hz": strongest_hz(radio)}


def commanded(driver, commands):
    radio = specsense.radio_source(driver)
    return {"tagged_hz": tags_after(radio, json.loads(commands)), "gain_db": radio.gain_db}


def swept(driver):
    sys.path.append(str(Path(__file__).parents[1]))
    from live_support import busy_mhz, chain, run_until

    radio = specsense.radio_source(driver)
    sensor = specsense.sweep_sensor(
        radio.rate_hz, 94e6, 99e6, pfa=1e-6, channel_width=2e5, channel_anchor=1e5
    )
    top = chain(radio, sensor)
    top.msg_connect(sensor, "command", radio, "command")
    records = run_until(top, sensor, lambda records: len(records) == 4)
    return {"failed_retunes": sensor.controller.failed_retunes, "busy_mhz": list(map(busy_mhz, records))}


def turns_during_retune(driver):
    """Python is kept from switching threads by itself, so the other thread runs only if the tune lets it."""
    radio, go, turns = specsense.radio_source(driver), threading.Event(), []
    threading.Thread(target=lambda: go.wait() and turns.append(1), daemon=True).start()
    sys.setswitchinterval(1000)
    go.set()
    for _ in range(20):  # Gives a loaded machine time to wake it
        radio.retune(95e6)
    return len(turns)


if __name__ == "__main__":
    print("\n" + json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
