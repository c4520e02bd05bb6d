"""Running flowgraphs that never end by themselves."""

import json
import threading

from gnuradio import gr, specsense

from support import cli

SIM = "driver=specsense_sim"
FAST_SIM = SIM + ",paced=false"
FM_STATIONS_MHZ = [88.5, 91.1, 94.9, 97.3, 99.5, 100.7, 104.3, 107.7]
PATIENCE_S = 60


def run_until(top, sensor, is_done, port="occupancy"):
    """Start the flowgraph, and return the sensor's records once `is_done(records)`."""
    records, done = [], threading.Event()

    def take(record):
        if not done.is_set():
            records.append(record)
            if is_done(records):
                done.set()

    sink = specsense.record_sink(take)
    top.msg_connect(sensor, port, sink, "in")
    top.start()
    finished = done.wait(PATIENCE_S)
    top.stop()
    top.wait()
    assert finished, sink.error or getattr(sensor, "error", None) or "it never finished"
    return records


def chain(*blocks):
    top = gr.top_block()
    top.connect(*blocks)
    return top


def busy_mhz(record):
    bands = zip(record["low_hz"], record["high_hz"], record["state"], strict=True)
    return [round((low + high) / 2e6, 4) for low, high, state in bands if state in (specsense.BUSY, "busy")]


def live(device, *arguments):
    done = cli("live", "--device", device, *arguments, "--jsonl", "-", timeout=PATIENCE_S)
    return done, [json.loads(line) for line in done.stdout.splitlines()]
