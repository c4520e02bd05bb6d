import time

import numpy as np
import pytest
from gnuradio import blocks, gr, specsense
from gnuradio.specsense import BUSY, FREE, UNKNOWN
from gnuradio.specsense.runtime.running import run_flowgraph
from gnuradio.specsense.sensing.sweep.hops import center_for, plan_hops, sweep_channels
from gnuradio.specsense.sensing.sweep.sensor import sweep_sensor
from gnuradio.specsense.sources.radios.radio import radio_source
from gnuradio.specsense.specsense_python import LagMeter
from hypothesis import given, settings
from hypothesis import strategies as st
from live_support import FAST_SIM, FM_STATIONS_MHZ, SIM, busy_mhz, chain, run_until
from modelled_radio import Station, modelled_radio

RATE = 2.4e6
FM = {"channel_width": 200e3, "channel_anchor": 100e3}


class blocking_sink(gr.sync_block):
    """Holds the source up at some samples, as a busy machine does."""

    def __init__(self, at_seconds):
        super().__init__("blocking_sink", [np.complex64], [])
        self.marks = [RATE * each for each in at_seconds]

    def work(self, inputs, outputs):
        if self.marks and self.nitems_read(0) > self.marks[0]:
            self.marks.pop(0)
            time.sleep(0.35)  # The radio fills its queue meanwhile, in real time
        return len(inputs[0])


def sweep(device, low_hz, high_hz, sweeps=2, beside=None, **options):
    radio = radio_source(device, RATE)
    sensor = sweep_sensor(RATE, low_hz, high_hz, pfa=1e-6, **options)
    top = chain(radio, sensor)
    if beside:
        top.connect(radio, beside)
    top.msg_connect(sensor, "command", radio, "command")
    return run_until(top, sensor, lambda records: len(records) == sweeps)


@pytest.mark.parametrize("tags", ["none", "before stale samples"])
def test_the_fm_band_shows_each_station_and_no_ghost(tags):
    # An overflow makes every gr-soapy tag the retune; the gate hides the tags of any.
    gate = blocks.tag_gate(gr.sizeof_gr_complex, tags != "none")
    seen = blocks.tag_debug(gr.sizeof_gr_complex, "", "rx_freq")
    seen.set_display(False)
    seen.set_save_all(True)
    radio = radio_source(f"{FAST_SIM},stale=0.07,overflow_on_tune=true,time=true", RATE)
    sensor = sweep_sensor(RATE, 88e6, 108e6, pfa=1e-6, **FM)
    top = chain(radio, gate, sensor)
    top.connect(gate, seen)
    top.msg_connect(sensor, "command", radio, "command")
    first, *others = run_until(top, sensor, lambda records: len(records) == 3)
    assert (len(seen.current_tags()) > 30) == (tags != "none")
    assert first["unknown_reason"] == "learning" and (first["state"] == UNKNOWN).all()
    for record in others:
        assert busy_mhz(record) == FM_STATIONS_MHZ
        assert (record["state"] == FREE).sum() == 100 - len(FM_STATIONS_MHZ)
        assert record["floor_source"] == "sweep"
    assert others[0]["sample_start"] == first["sample_count"]
    assert first["revisit_s"] == pytest.approx(others[0]["elapsed_s"])
    assert others[0]["dwell_s"] == pytest.approx(0.01, rel=0.02)


def test_too_little_settling_does_make_ghosts():
    """So the radio's stale samples are real, and the test above shows something."""
    # The sweep must outlast them: samples that are one whole sweep old are from the right hop.
    record = sweep(f"{FAST_SIM},stale=0.2", 88e6, 108e6, settling=0, **FM)[-1]
    assert not set(busy_mhz(record)) <= set(FM_STATIONS_MHZ)


def test_samples_queued_in_the_driver_are_waited_out():
    records = sweep(f"{SIM},stale=0.005", 94e6, 99e6, 5, blocking_sink([0.5, 1.1]), settling=0.02, **FM)
    assert [busy_mhz(record) for record in records[1:]] == [[94.9, 97.3]] * 4


def test_television_channels_that_fill_whole_hops_are_busy():
    record = sweep(
        f"{FAST_SIM},stale=0.01", 470e6, 534e6, channel_width=8e6, channel_anchor=474e6, settling=0.02
    )[-1]
    assert busy_mhz(record) == [482, 498, 506, 522]
    assert (record["state"] == FREE).sum() == 4
    assert record["snr_db"][record["state"] == BUSY] == pytest.approx([20, 12, 25, 15], abs=2)


def test_the_joined_spectrum_has_no_dips_between_hops_and_no_dc_spikes():
    record = sweep(FAST_SIM, 200e6, 208e6, spectrum_bins=128, bands=8)[-1]
    assert (record["center_hz"], record["span_hz"]) == (204e6, 8e6)
    spectrum_db = record["spectrum_db"]
    assert np.ptp(spectrum_db) < 2 and np.ptp(record["power_db"]) < 1
    assert np.median(spectrum_db) + 10 * np.log10(len(spectrum_db) / 8) == pytest.approx(
        record["power_db"].min(), abs=1
    )
    assert (record["state"] == FREE).all(), "neither DC nor roll-off is a signal"


def test_a_retune_that_fails_is_unknown_and_not_a_ghost():
    record = sweep(f"{FAST_SIM},locks_below=95.4e6,overflow_on_tune=true", 94e6, 99e6, **FM)[-1]
    assert busy_mhz(record) == [94.9]
    assert (record["state"][record["low_hz"] >= 95.6e6] == UNKNOWN).all()


def test_a_source_with_no_command_port_is_tuned_by_a_function():
    radio = radio_source(FAST_SIM, RATE)
    sensor = sweep_sensor(RATE, 94e6, 99e6, pfa=1e-6, tune=radio.set_center_freq, **FM)
    records = run_until(chain(radio, sensor), sensor, lambda records: len(records) == 2)
    assert busy_mhz(records[-1]) == [94.9, 97.3]


def sweep_modelled(radio, sweeps, **options):
    sensor = sweep_sensor(RATE, 94e6, 99e6, pfa=1e-6, radio=radio, live=False, **FM, **options)
    return sensor, run_until(chain(radio, sensor), sensor, lambda records: len(records) == sweeps)


def test_a_retune_that_raises_leaves_its_visit_unknown_and_is_tried_again():
    radio = modelled_radio(RATE, stations=[Station(94.9e6, 150e3, 20), Station(97.3e6, 150e3, 20)])
    radio.fails = lambda count, hz: hz == 98e6 and radio.tunings.count(hz) == 3
    sensor, records = sweep_modelled(radio, 4)
    assert [busy_mhz(record) for record in records[1:]] == [[94.9, 97.3], [94.9], [94.9, 97.3]]
    assert records[2]["reason"].count("retune_failed") == (records[2]["state"] == UNKNOWN).sum() == 8
    assert sensor.controller.failed_retunes == 1


def test_a_radio_that_never_tunes_ends_the_run():
    radio = modelled_radio(RATE, fails=lambda count, hz: True)
    sensor = sweep_sensor(RATE, 94e6, 99e6, radio=radio)
    with pytest.raises(RuntimeError, match="cannot retune the radio: the tuner did not answer"):
        run_flowgraph(chain(radio, sensor), sensor)


def test_several_ranges_share_a_sweep():
    stations = [Station(hz, 100e3, 20) for hz in (94.9e6, 99.3e6, 433.9e6, 868.3e6)]
    others = [(868e6, 868.6e6), (433e6, 434e6), (433.6e6, 435e6)]
    radio = modelled_radio(RATE, stations=stations)
    sensor, records = sweep_modelled(radio, 3, other_ranges=others, spectrum_bins=256)
    record = records[-1]
    assert len(sensor.hops.centers_hz) == 4 + 2 + 1 and len(record["state"]) == 25 + 10 + 3
    assert busy_mhz(record) == [94.9, 433.9, 868.3] and UNKNOWN not in record["state"]
    assert [round(each["center_hz"] / 1e6, 1) for each in records[1]["signals"]] == [94.9, 433.9, 868.3]
    assert records[0]["run"]["sweep"] == [[94e6, 99e6], [433e6, 435e6], [868e6, 868.6e6]]
    spectrum_db = record["spectrum_db"]
    hz = 94e6 + (np.arange(len(spectrum_db)) + 0.5) * record["span_hz"] / len(spectrum_db)
    assert np.isnan(spectrum_db[(hz > 101e6) & (hz < 432e6)]).all()
    second = (hz > 433e6) & (hz < 435e6)
    assert second.sum() > 100 and abs(hz[second][spectrum_db[second].argmax()] - 433.9e6) < 60e3


def test_a_sweep_that_can_retune_nothing_ends_the_run():
    radio, sensor = radio_source(FAST_SIM, RATE), sweep_sensor(RATE, 88e6, 108e6)
    chain(radio, sensor).run()
    assert "connect the sweep's command port" in str(sensor.error)


def test_a_range_within_one_hop_is_watched_without_a_break():
    record = sweep(FAST_SIM, 99.2e6, 99.8e6, sweeps=3, **FM)[-1]
    assert busy_mhz(record) == [99.5]
    assert record["dwell_s"] == pytest.approx(record["revisit_s"])


@pytest.mark.parametrize(
    ("arguments", "options", "cause"),
    [
        ((108e6, 88e6), {}, "low edge first"),
        ((88e6, 89e6), {"channel_width": 8e6}, "no whole channel"),
        ((1e6, 60e9), {}, "over 4096 hops"),
        ((88e6, 108e6), {"dwell_frames": 0}, "1 to 1000"),
        ((88e6, 108e6), {"baseline": "floor.json"}, "one tuning"),
    ],
)
def test_bad_sweeps_are_refused(arguments, options, cause):
    with pytest.raises(ValueError, match=cause):
        sweep_sensor(RATE, *arguments, **options)


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.floats(30e6, 6e9), st.floats(5e3, 9e6), st.integers(2, 200), st.floats(1e6, 20e6))
def test_hops_cover_every_channel_away_from_their_edges(low_hz, width_hz, count, rate_hz):
    channels = sweep_channels(low_hz, low_hz + count * width_hz, rate_hz, bands=count)
    hops = plan_hops(channels, rate_hz)
    centers_hz = np.array(hops.centers_hz)
    assert len(channels) == count and hops.width_hz <= 0.7001 * rate_hz
    assert np.diff(centers_hz) == pytest.approx(hops.width_hz)
    assert centers_hz[0] - hops.width_hz / 2 < low_hz + 1
    assert centers_hz[-1] + hops.width_hz / 2 > channels[-1].high_hz - 1
    if width_hz < 0.17 * rate_hz:
        place = (centers_hz - low_hz) / width_hz
        assert place == pytest.approx(np.round(place), abs=1e-3), "DC lies between channels"


@settings(derandomize=True, deadline=None, max_examples=100)
@given(
    st.lists(st.tuples(st.floats(30e6, 90e6), st.floats(5e3, 5e6)), min_size=1, max_size=12),
    st.floats(0.3, 0.8),
)
def test_hops_of_any_list_of_channels_cover_each_frequency_once(bands, share):
    hops = plan_hops(
        [specsense.Channel(low_hz, low_hz + width_hz) for low_hz, width_hz in bands], RATE, share
    )
    assert hops.width_hz < 1.0001 * share * RATE and (np.diff(hops.centers_hz) > 0.9999 * hops.width_hz).all()
    for low_hz, width_hz in bands:
        offsets_hz = np.linspace(low_hz, low_hz + width_hz, 20)[:, None] - hops.centers_hz
        assert np.abs(offsets_hz).min(axis=1).max() < hops.width_hz / 2 + 1


def test_hops_that_hold_no_channel_are_skipped():
    channels = [specsense.Channel(hz, hz + 25e3) for hz in (145e6, 145.025e6, 145.05e6, 446e6)]
    assert len(plan_hops(channels, RATE).centers_hz) == 2


@pytest.mark.parametrize(
    ("keeping_up", "wander_s", "left_s"), [(True, 0, 0), (False, 0, 0.5), (True, 0.02, 0.52)]
)
def test_a_delay_is_forgotten_only_if_it_is_steady_and_the_reader_keeps_up(keeping_up, wander_s, left_s):
    backlog = LagMeter()
    backlog.measure_s(0, 100, True)
    delays_s = [backlog.measure_s(t, 100.5 + t + t % 2 * wander_s, keeping_up) for t in range(2, 10)]
    assert (delays_s[0], delays_s[-1]) == pytest.approx((0.5, left_s))


def test_a_lone_channel_is_not_tuned_onto_dc():
    assert 0.1e6 < abs(center_for([specsense.Channel(144.79e6, 144.81e6)], RATE) - 144.8e6) < 0.35 * RATE
    assert center_for(sweep_channels(88e6, 108e6, RATE), RATE) == pytest.approx(98e6)
