"""How psd follows a radio: tags, setters, commands, gaps and clocks."""

import threading
import time

import numpy as np
import pmt
import pytest
from gnuradio import blocks, gr, specsense
from gnuradio.specsense import BUSY, UNKNOWN
from gnuradio.specsense.sensing.sweep.controller import freq_command
from gnuradio.specsense.sources.radios.radio import radio_source
from live_support import FAST_SIM, FM_STATIONS_MHZ, SIM, busy_mhz, chain, run_until

from support import FRAME, RATE, band_signal, column, noise, records_of, rx_time, sense, source_of, tag

UTC = 1_750_000_000
FM_RASTER = {"channel_width": 200e3, "channel_anchor": 100e3, "pfa": 1e-7}


def observed(records):
    return [record for record in records if "unknown_reason" not in record]


def assert_tiled(records):
    starts, counts = column(records, "sample_start"), column(records, "sample_count")
    assert starts.tolist() == [0, *np.cumsum(counts)[:-1]]


def test_a_tag_before_stale_samples_leaves_no_ghost():
    retune, stale = 6 * FRAME + 1000, 4 * FRAME
    iq = noise(20 * FRAME)
    iq[: retune + stale] += band_signal(retune + stale, 4, 20)
    records = sense(iq, [tag(retune, "rx_freq", 200e6)], center_freq=100e6, pfa=1e-6)
    assert_tiled(records)
    before, after = ([r for r in observed(records) if r["center_hz"] == hz] for hz in (100e6, 200e6))
    assert len(before) == 6 and (column(before)[:, 4] == BUSY).all()
    assert len(after) >= 6 and (column(after) != BUSY).all()
    assert (records[6]["unknown_reason"], records[6]["sample_count"]) == ("cut_short", 1000)
    assert records[7]["unknown_reason"] == "settling" and (records[7]["state"] == UNKNOWN).all()


def test_one_tunings_floor_is_not_used_for_another():
    iq = noise(16 * FRAME)
    iq[8 * FRAME :] *= 10
    tags = [tag(8 * FRAME, "rx_freq", 5.8e9 + 1)]
    records = sense(iq, tags, center_freq=100e6, settling=0, fixed_gain=True, pfa=1e-6)
    assert (column(records) != BUSY).all()
    assert records[-1]["center_hz"] == 5.8e9 + 1, "past 32 bits, and exact"


def test_a_frequency_read_back_a_little_off_is_no_retune():
    tags = [tag(3 * FRAME, "rx_freq", 100e6 + 2), tag(0, "rx_time", rx_time(5))]
    tags.append(tag(3 * FRAME, "rx_time", rx_time(5, 3 * FRAME / RATE)))
    records = sense(noise(6 * FRAME), tags, center_freq=100e6)
    assert len(observed(records)) == 6 and records[-1]["gaps"] == 0


def test_a_rate_tag_changes_the_bands_unless_tags_are_ignored():
    tags = [tag(0, "rx_rate", 2 * RATE), tag(0, "rx_freq", 433e6)]
    followed, ignored = (sense(noise(4 * FRAME), tags, follow_tags=each)[0] for each in (True, False))
    assert (followed["rate_hz"], followed["low_hz"][0]) == (2 * RATE, 433e6 - RATE)
    assert (ignored["rate_hz"], ignored["center_hz"]) == (RATE, 0)


def test_lost_samples_advance_the_time_and_not_the_count():
    gap_at = 2 * FRAME + 100
    tags = [tag(0, "rx_time", rx_time(UTC)), tag(gap_at, "rx_time", rx_time(UTC + 1, gap_at / RATE))]
    records = sense(noise(6 * FRAME), tags)
    assert_tiled(records)
    assert records[2]["unknown_reason"] == "cut_short"
    assert (records[3]["sample_start"], records[3]["gaps"], records[3]["clock"]) == (gap_at, 1, "stream")
    assert records[3]["time"] == (UTC + 1, pytest.approx(gap_at / RATE))


def test_repeated_tags_without_a_time_mark_a_gap():
    tags = [tag(at, "rx_freq", 100e6) for at in (0, FRAME + 5)]
    assert column(sense(noise(4 * FRAME), tags), "gaps").tolist() == [0, 0, 1, 1]


def test_a_clock_that_counts_from_zero_is_not_utc():
    tags = [tag(0, "rx_time", rx_time(3, 0.5))]
    assert sense(noise(2 * FRAME), tags)[0]["time"] is None
    started = time.time()
    record = sense(noise(2 * FRAME), tags, live=True)[0]
    assert record["clock"] == "host" and started - 1 < sum(record["time"]) <= time.time()


def test_malformed_tags_are_passed_over():
    keys = ("rx_freq", "rx_rate", "rx_time", "rx_gain", "specsense_hop")
    tags = [tag(FRAME, key, value) for key in keys for value in ("text", float("nan"))]
    assert len(observed(sense(noise(3 * FRAME), tags))) == 3


def test_an_unannounced_gain_step_does_not_flood_the_bands():
    iq = noise(40 * FRAME)
    iq[20 * FRAME :] *= 10
    assert (column(sense(iq, pfa=1e-5))[21:] == BUSY).mean() < 0.02


@pytest.mark.parametrize("way", ["setter", "dict", "pair"])
def test_a_radio_that_sends_no_tag_is_followed_without_ghosts(way):
    # As an RTL-SDR is by default: transfers of 55 ms, of which one is stale.
    radio = radio_source(SIM + ",transfer=131072,stale=0.005", 2.4e6, 100e6)
    untagged = blocks.tag_gate(gr.sizeof_gr_complex)
    sensor = specsense.sensor(2.4e6, 100e6, live=True, **FM_RASTER)
    command = freq_command(95e6) if way == "dict" else pmt.cons(pmt.intern("freq"), pmt.from_long(95_000_000))

    def retune_then_wait(records):
        if len(records) == 10:
            radio.set_center_freq(95e6)
            if way == "setter":
                sensor.set_center_freq(95e6)
            else:
                sensor.psd._post(pmt.intern("command"), command)
        return sum(record["center_hz"] == 95e6 for record in observed(records)) >= 10

    top = chain(radio, sensor) if way == "setter" else chain(radio, untagged, sensor)
    records = observed(run_until(top, sensor, retune_then_wait))
    assert all(set(busy_mhz(record)) <= set(FM_STATIONS_MHZ) for record in records)
    assert (busy_mhz(records[5]), busy_mhz(records[-1])) == ([99.5, 100.7], [94.9])


@pytest.mark.parametrize("has_time", ["true", "false"])
def test_overflows_are_counted_and_time_never_goes_back(has_time):
    radio = radio_source(f"{FAST_SIM},overflow_every=0.1,time={has_time}", 1e6)
    sensor = specsense.sensor(1e6, 100e6, live=True)
    records = run_until(chain(radio, sensor), sensor, lambda records: records[-1]["gaps"] >= 3)
    assert_tiled(records)
    assert (np.diff([sum(record["time"]) for record in records]) > 0).all()
    if has_time == "true":
        lost_s = records[-1]["elapsed_s"] - records[-1]["sample_start"] / 1e6
        assert lost_s == pytest.approx(3 * 0.05, abs=1e-4)


def test_behind_a_slow_consumer_a_live_run_drops_and_counts():
    sensor = specsense.sensor(RATE, integration=FRAME / RATE, live=True)
    release = threading.Event()
    stuck = specsense.record_sink(lambda record: release.wait(60))
    top = chain(blocks.vector_source_c(noise(4 * FRAME).tolist(), True), sensor)
    top.msg_connect(sensor, "occupancy", stuck, "in")
    backlogs = []

    def has_dropped(records):
        backlogs.append(stuck.to_basic_block().nmsgs(pmt.intern("in")))
        if records[-1]["dropped_frames"] >= 100:
            release.set()
        return release.is_set()

    run_until(top, sensor, has_dropped)
    assert max(backlogs) <= 256


@pytest.mark.parametrize("live", [True, False])
def test_a_model_that_is_too_slow_skips_frames_live_and_never_on_a_file(live, monkeypatch):
    ticks = iter(range(10**6))
    monkeypatch.setattr("gnuradio.specsense.sensing.inference.time.perf_counter", lambda: next(ticks))
    sensor = specsense.sensor(RATE, integration=FRAME / RATE, live=live)
    records = records_of(source_of(noise(60 * FRAME)), sensor)
    dropped = [record for record in records if record.get("unknown_reason") == "dropped"]
    assert len(records) == 60 and bool(dropped) == live
    assert records[-1]["dropped_frames"] == len(dropped) and (column(dropped) == UNKNOWN).all()


def test_sliders_for_gain_and_rate_settle_and_start_a_new_floor():
    radio = radio_source(SIM, 1e6, 200e6, gain=20)
    sensor = specsense.sensor(1e6, 200e6, pfa=1e-7, live=True, fixed_gain=True)

    def slide(records):
        seen = len(observed(records)) if "unknown_reason" not in records[-1] else None
        for block in (radio, sensor):
            if seen == 5:
                block.set_gain(40)
            elif seen == 25:
                block.set_samp_rate(2e6)
        return sum(record["rate_hz"] == 2e6 for record in observed(records)) == 5

    records = run_until(chain(radio, sensor), sensor, slide)
    assert_tiled(records)
    assert (column(records) != BUSY).all()
    powers_db = column(observed(records), "power_db")[:, 4]
    assert powers_db[-1] - powers_db[0] == pytest.approx(23, abs=1)


def test_samples_lost_without_notice_do_not_leave_the_time_behind():
    half_speed = blocks.throttle(gr.sizeof_gr_complex, 50e3)
    sensor = specsense.sensor(100e3, live=True)
    top = chain(blocks.vector_source_c(noise(4096).tolist(), True), half_speed, sensor)
    records = run_until(top, sensor, lambda records: records[-1]["gaps"] > 0)
    assert records[-1]["elapsed_s"] - records[-1]["sample_start"] / 100e3 > 0.25
    assert (np.diff([sum(record["time"]) for record in records]) > 0).all()
