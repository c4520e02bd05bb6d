"""What the tunings of a sweep, or of a look around, tell each other of the floor."""

from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest
from gnuradio import specsense
from gnuradio.specsense import BUSY, FREE, UNKNOWN
from gnuradio.specsense.core.records import record_of
from gnuradio.specsense.sensing.sweep.airtime import Part, SplitAirtimes
from gnuradio.specsense.sensing.sweep.hops import HopPlan
from gnuradio.specsense.sensing.sweep.look import centers_beside, look_around
from gnuradio.specsense.sources.radios.profiles import profile_of, profiles
from live_support import FAST_SIM, busy_mhz, chain, run_until
from modelled_radio import Station, modelled_radio
from msgspec.structs import replace

TV = {"channel_width": 8e6, "channel_anchor": 474e6}


def sweep(radio, low_hz, high_hz, sweeps=3, **options):
    """The records after the first."""
    sensor = specsense.sweep_sensor(radio.rate_hz, low_hz, high_hz, radio=radio, live=False, **options)
    return run_until(chain(radio, sensor), sensor, lambda records: len(records) > sweeps)[1:]


def watch(radio, frames=120, **options):
    sensor = specsense.sensor(radio.rate_hz, radio.center_hz, radio=radio, **options)
    return run_until(chain(radio, sensor), sensor, lambda records: len(records) == frames)


def share(records, state, bands=slice(None)):
    return np.mean([record["state"][bands] == state for record in records])


@pytest.mark.parametrize("rate_hz", [1e6, 2.4e6, 10e6, 20e6])
def test_television_has_its_true_snr_at_any_rate(rate_hz):
    snr_db = {482e6: 20, 498e6: 6, 506e6: 25, 522e6: 12}
    radio = modelled_radio(rate_hz, stations=[Station(hz, 7.61e6, db) for hz, db in snr_db.items()])
    for record in sweep(radio, 470e6, 534e6, 2, pfa=1e-6, integration=0.004, **TV):
        assert busy_mhz(record) == [482, 498, 506, 522] and share([record], FREE) == 0.5
        assert record["snr_db"][record["state"] == BUSY] == pytest.approx(list(snr_db.values()), abs=1.3)


@pytest.mark.parametrize("seed", [9, 16, 34])  # Their noise once put the floor beside the edge 6 dB too low
def test_a_stations_edge_does_not_sink_the_floor_beside_it(seed):
    radio = modelled_radio(2.4e6, stations=[Station(522e6, 7.61e6, 12)], seed=seed)
    for record in sweep(radio, 502e6, 534e6, pfa=1e-6, integration=0.004, **TV):
        assert record["state"][-1] == FREE and not record["snr_db"][-1] > -17


@pytest.mark.parametrize("edge_share", [-0.45, -0.41, 0.2, 0.41, 0.43, 0.45, 0.48])
def test_a_station_is_busy_throughout_wherever_in_a_hops_span_its_edge_lies(edge_share):
    radio = modelled_radio(2.4e6)
    options = {"tune": radio.retune, "settling": radio.timing.settling_s, "channel_width": 150e3, "pfa": 1e-5}
    sensor = specsense.sweep_sensor(radio.rate_hz, 500e6, 512e6, live=False, **options)
    center_hz = sensor.hops.centers_hz[4] + edge_share * radio.rate_hz - np.sign(edge_share) * 2.2e6
    radio.stations = [Station(center_hz, 4.4e6, 15)]
    for record in run_until(chain(radio, sensor), sensor, lambda records: len(records) == 3)[1:]:
        apart_hz = abs((record["low_hz"] + record["high_hz"]) / 2 - center_hz)
        assert (record["state"][apart_hz < 2.1e6] == BUSY).all()
        assert record["snr_db"][apart_hz < 2.1e6] == pytest.approx(15, abs=2)
        assert (record["state"][apart_hz > 2.35e6] == FREE).all()


def test_a_range_within_a_station_is_busy():
    records = sweep(modelled_radio(2.4e6, stations=[Station(506e6, 7.61e6, 8)]), 504e6, 508e6)
    assert share(records, BUSY) == 1


def test_a_hop_that_the_first_sweep_missed_is_not_free():
    radio = modelled_radio(2.4e6, stations=[Station(506e6, 7.61e6, 20)])
    radio.fails = lambda count, hz: abs(hz - 506e6) < 1e6 and radio.tunings.count(hz) == 1
    assert not share(sweep(radio, 503e6, 509e6), FREE)


def test_a_guard_gap_shows_the_floor_of_a_full_band():
    radio = modelled_radio(2.4e6, stations=[Station(hz, 7.61e6, 15) for hz in np.arange(474e6, 550e6, 8e6)])
    assert share(sweep(radio, 494e6, 518e6, **TV), BUSY) == 1


@pytest.mark.parametrize("step_db", [-12, -4, 2, 4, 8, 12])
@pytest.mark.parametrize("rate_hz", [2.4e6, 10e6])
def test_a_step_in_the_receivers_floor_is_no_signal(step_db, rate_hz):
    stations = [Station(243.5e6, 150e3, 15), Station(256.5e6, 150e3, 15)]
    radio = modelled_radio(rate_hz, stations=stations, step_db=lambda hz: step_db * (hz > 250e6))
    for record in sweep(radio, 240e6, 260e6, bands=20, pfa=1e-6, integration=0.004):
        assert busy_mhz(record) == [243.5, 256.5] and share([record], FREE) == 0.9


@pytest.mark.parametrize("step_hz", [496e6, 502e6, 506e6])
@pytest.mark.parametrize("step_db", [-8, 8])
def test_a_station_beside_or_across_a_step_is_still_found(step_hz, step_db):
    radio = modelled_radio(2.4e6, 500e6, [Station(506e6, 7.61e6, 10)], lambda hz: step_db * (hz > step_hz))
    record = sweep(radio, 486e6, 526e6, 2, pfa=1e-6, integration=0.004, channel_width=1e6)[-1]
    assert busy_mhz(record) == list(range(502, 511)) and not share([record], UNKNOWN)


def hump_db(height_db):
    return lambda hz: height_db * np.exp(-(((hz - 1090e6) / 4e6) ** 2))


def test_a_gentle_hump_is_floor_if_it_is_low_and_unknown_if_it_is_high():
    low, high = (
        sweep(modelled_radio(2.4e6, hump_db=hump_db(db)), 1080e6, 1100e6, bands=20) for db in (4, 14)
    )
    assert share(low, FREE) > 0.97
    assert share(high, BUSY) < 0.03 and share(high, UNKNOWN, slice(9, 11)) == 1
    assert high[-1]["reason"][10] == "plateau"


@pytest.mark.parametrize("rate_hz", [0.25e6, 2.4e6, 20e6])
@pytest.mark.parametrize("ffts", [1, 4, 40])
def test_noise_is_not_taken_for_a_wide_signal_however_short_the_frames(rate_hz, ffts):
    options = {"fft_size": 1024, "integration": (ffts + 1) * 512 / rate_hz, "pfa": 0.01}
    records = sweep(modelled_radio(rate_hz), 400e6, 400e6 + 4 * rate_hz, 40, **options)
    assert share(records, BUSY) < 0.02 and share(records, UNKNOWN) < 0.02


@pytest.mark.parametrize(("duty", "snr_db"), [(0.1, 20), (0.4, 20), (0.4, 8), (0.85, 10)])
def test_a_channel_over_several_hops_has_its_true_duty_cycle(duty, snr_db):
    radio = modelled_radio(2.4e6, stations=[Station(2437e6, 8.3e6, snr_db, duty, burst_s=0.02)])
    records = sweep(radio, 2432e6, 2442e6, 150, bands=1, integration=0.003)
    assert np.nanmean([record["airtime"] for record in records]) == pytest.approx(duty, abs=0.07)
    assert share(records, UNKNOWN) < 0.05


def test_a_narrow_transmitter_in_a_wide_channel_is_not_averaged_away():
    radio = modelled_radio(2.4e6, stations=[Station(2436.4e6, 200e3, 20, 0.6, burst_s=0.02)])
    records = sweep(radio, 2432e6, 2442e6, 300, bands=1, integration=0.003)
    assert np.mean([record["airtime"] for record in records]) == pytest.approx(0.6, abs=0.12)


def mean_split_airtime(duties):
    airtimes, random = SplitAirtimes(), np.random.default_rng(0)
    visits = (random.random((4000, len(duties))) < duties).tolist()
    sweeps = [[Part(hop, float(on), on, on) for hop, on in enumerate(each)] for each in visits]
    return np.mean([airtimes.airtime(number, 0, parts) for number, parts in enumerate(sweeps)])


@pytest.mark.parametrize("parts", [2, 5, 12])
@pytest.mark.parametrize("duty", [0.2, 0.5, 0.7, 0.85, 0.95])
def test_the_parts_of_one_transmitter_give_its_duty_cycle_and_a_carrier_under_it_gives_its_own(parts, duty):
    assert mean_split_airtime([duty] * parts) == pytest.approx(duty, abs=0.015)
    assert mean_split_airtime([1] + [duty] * (parts - 1)) > 0.99


@pytest.mark.parametrize(("rate_hz", "offset_hz"), [(2.4e6, 0), (2.4e6, 2.6e6), (1e6, 0), (6e6, 0.2e6)])
@pytest.mark.parametrize("snr_db", [5, 25])
def test_a_station_that_fills_a_fixed_span_is_busy_from_the_first_frame(rate_hz, offset_hz, snr_db):
    radio = modelled_radio(rate_hz, 506e6 + offset_hz, [Station(506e6, 7.61e6, snr_db)])
    records = watch(radio, integration=0.01)
    assert radio.center_hz == 506e6 + offset_hz
    assert share(records, BUSY, slice(1, -1)) == 1
    assert np.mean([each["snr_db"][2:-2] for each in records]) == pytest.approx(snr_db, abs=1)


def test_at_a_low_rate_it_is_at_least_not_free():
    assert not share(watch(modelled_radio(0.25e6, 506e6, [Station(506e6, 7.61e6, 12)])), FREE)


@pytest.mark.parametrize("step_db", [0, 8, -8])
def test_an_empty_span_beside_a_station_or_a_step_is_free(step_db):
    radio = modelled_radio(2.4e6, 514e6, [Station(506e6, 7.61e6, 25)], lambda hz: step_db * (hz > 515e6))
    assert share(watch(radio), FREE, slice(1, -1)) > 0.99


def test_what_lies_outside_the_filter_is_unknown():
    records = watch(modelled_radio(2.4e6, usable_share=0.75, stations=[Station(101.1e6, 50e3, 30)]), 20)
    assert records[-1]["reason"] == ["out_of_span"] * 2 + [None] * 12 + ["out_of_span"] * 2
    assert not any(record.get("signals") for record in records)


@pytest.mark.parametrize("filter_share", [0.38, 0.64, 0.73])
def test_a_filter_that_the_radio_does_not_tell_of_is_measured(filter_share):
    stations = [Station(hz, 150e3, 10) for hz in np.arange(88.5e6, 98e6, 0.8e6)]
    radio = modelled_radio(2.4e6, 93e6, stations, filter_share=filter_share)
    assert 0.85 * filter_share < look_around(radio).usable_share < filter_share
    record = sweep(radio, 88e6, 98e6, 1, channel_width=200e3, channel_anchor=100e3, pfa=1e-6)[-1]
    assert busy_mhz(record) == [round(each.center_hz / 1e6, 1) for each in stations]
    assert not share([record], UNKNOWN)


@pytest.mark.parametrize("width_hz", [1.536e6, 5e6, 7.61e6])
def test_a_centred_signal_is_not_taken_for_the_filter(width_hz):
    radio = modelled_radio(10e6, 506e6, [Station(hz, width_hz, 20) for hz in (498e6, 506e6)])
    assert look_around(radio).usable_share == radio.usable_share


def test_a_look_outlasts_failed_retunes_and_keeps_within_the_tuners_range():
    radio = modelled_radio(2.4e6, 27e6, fails=lambda count, hz: count in (1, 3, 9))
    assert share(watch(radio, 20), FREE, slice(1, -1)) > 0.99
    assert min(radio.tunings) > 24e6 and radio.center_hz == 27e6


def test_a_look_whose_retunes_failed_is_taken_again():
    radio = modelled_radio(2.4e6, 506e6, [Station(506e6, 7.61e6, 20)], fails=lambda count, hz: 1 < count < 13)
    assert share(watch(radio, 20), BUSY, slice(1, -1)) == 1


def test_an_rtl_power_file_leaves_out_what_lies_outside_the_filter(tmp_path):
    with closing(specsense.outputs.RtlPower(tmp_path / "power.csv")) as output:
        output.open(SimpleNamespace(notify=print))
        for record in watch(modelled_radio(2.4e6, usable_share=0.75), 3, spectrum_bins=64):
            output.write(record_of(record))
    fields = (tmp_path / "power.csv").read_text().split(",")
    assert [float(each) for each in fields[2:5]] == [99.1e6, 100.9e6, 37500]


def test_many_distant_channels_take_a_bounded_look():
    assert len(centers_beside(HopPlan([100e6], 1.92e6))) == 10
    assert len(centers_beside(HopPlan(list(np.arange(100e6, 900e6, 20e6)), 1.92e6))) == 80


def test_a_radio_source_tells_its_filter_by_a_tag(monkeypatch):
    """So a sensor that is only connected to it calls nothing free outside, at one tuning or in a sweep."""
    narrow = replace(profile_of("specsense_sim"), usable_share=0.5, tune_can_throw=True)
    monkeypatch.setitem(profiles(), "specsense_sim", narrow)
    radio, sensor = specsense.radio_source(FAST_SIM, 2.4e6, 200e6), specsense.sensor(2.4e6, 200e6, pfa=1e-6)
    for record in run_until(chain(radio, sensor), sensor, lambda records: len(records) == 3):
        assert record["state"].tolist() == [UNKNOWN] * 4 + [FREE] * 8 + [UNKNOWN] * 4
    radio, sensor = specsense.radio_source(FAST_SIM, 2.4e6), specsense.sweep_sensor(2.4e6, 200e6, 203.2e6, 32)
    top = chain(radio, sensor)
    top.msg_connect(sensor, "command", radio, "command")
    record = run_until(top, sensor, lambda records: len(records) == 2)[-1]
    assert (record["state"] == UNKNOWN).tolist() == 2 * ([True] * 2 + [False] * 12 + [True] * 2)
