"""A flowgraph that is unlocked or started again goes on where it left off."""

import queue
from itertools import pairwise

import pytest
from gnuradio import analog, specsense
from live_support import FAST_SIM, PATIENCE_S, busy_mhz, chain

from support import FRAME, RATE


def unlock(top):
    top.lock()
    top.unlock()


def restart(top):
    top.stop()
    top.wait()
    top.start()


def interrupted(top, sensor, interrupt, count, port="occupancy"):
    """At least `count` records from before, and as many from after."""
    arrived = queue.Queue()
    sink = specsense.record_sink(arrived.put)
    top.msg_connect(sensor, port, sink, "in")
    top.start()
    try:
        records = [arrived.get(timeout=PATIENCE_S) for _ in range(count)]
        interrupt(top)
        return records + [arrived.get(timeout=PATIENCE_S) for _ in range(arrived.qsize() + count)]
    finally:
        top.stop()
        top.wait()


pytestmark = pytest.mark.parametrize("interrupt", [unlock, restart])


def test_a_sweep_goes_on(interrupt):
    radio = specsense.radio_source(FAST_SIM)
    sweep = specsense.sweep_sensor(
        radio.rate_hz, 98e6, 102e6, pfa=1e-7, channel_width=2e5, channel_anchor=1e5, live=False
    )
    top = chain(radio, sweep)
    top.msg_connect(sweep, "command", radio, "command")
    records = interrupted(top, sweep, interrupt, 4)
    assert busy_mhz(records[-1]) == [99.5, 100.7]


@pytest.mark.parametrize("attempt", range(3))
def test_the_sensor_sends_no_old_frame_again_and_counts_a_gap(interrupt, attempt):
    sensor = specsense.sensor(RATE, integration=FRAME / RATE)
    top = chain(analog.fastnoise_source_c(analog.GR_GAUSSIAN, 1), sensor)
    records = interrupted(top, sensor, interrupt, 100)
    assert all(a["sample_start"] < b["sample_start"] for a, b in pairwise(records))
    assert (records[0]["gaps"], records[-1]["gaps"]) == (0, 1)


def test_the_narrowband_detector_counts_on(interrupt):
    detector = specsense.narrowband_detector(RATE, noise_db=0)
    top = chain(analog.fastnoise_source_c(analog.GR_GAUSSIAN, 1), detector)
    starts = [record["sample_start"] for record in interrupted(top, detector, interrupt, 600)]
    assert all(a < b for a, b in pairwise(starts))


def test_statistics_carry_their_period_on(interrupt):
    sensor, statistics = (
        specsense.sensor(RATE, integration=FRAME / RATE),
        specsense.statistics(20 * FRAME / RATE),
    )
    top = chain(analog.fastnoise_source_c(analog.GR_GAUSSIAN, 1), sensor)
    top.msg_connect(sensor, "occupancy", statistics, "in")
    summaries = interrupted(top, statistics, interrupt, 20, "statistics")
    periods = [(each["elapsed_s"] * RATE + FRAME / 2) // (20 * FRAME) for each in summaries]
    assert all(a < b for a, b in pairwise(periods)), "no period is sent twice"
