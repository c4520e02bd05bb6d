"""What is found in logs of known air, and what is not."""

import re
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest
from gnuradio.specsense import BUSY, FREE, UNKNOWN
from gnuradio.specsense.sensing.logged_sweeps.averages import averages_across_frequency, averages_across_time
from gnuradio.specsense.sensing.logged_sweeps.noise import noise_mean
from gnuradio.specsense.sources.sweep_logs import lines
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sweep_log_support import START, Log, Station, ended_signals, hackrf_log, sensed, share

RASTER = {"channel_width": 400e3, "channel_anchor": 200e3}
MEGAHERTZ = {"channel_width": 1e6, "channel_anchor": 500e3}
STATION = Station(445e6, 300e3, 15)


def hops(low_mhz, high_mhz, step_mhz=2):
    return 1e6 * np.arange(low_mhz, high_mhz, step_mhz)


def assert_only(records, *stations, most_idle=0.002):
    """The stations' channels are busy, and those that none of them touches are free."""
    busy, free = share(records, BUSY), share(records, FREE)
    half_hz = (records[0].high_hz[0] - records[0].low_hz[0]) / 2
    held = [hz for hz in busy if any(abs(hz - each.center_hz) < each.width_hz / 2 for each in stations)]
    assert np.mean([busy[hz] for hz in held]) > 0.97 and np.mean([free[hz] for hz in held]) < 0.002
    idle = [hz for hz in busy if all(abs(hz - s.center_hz) >= s.width_hz / 2 + half_hz for s in stations)]
    assert np.mean([busy[hz] for hz in idle]) <= most_idle
    assert np.mean([free[hz] for hz in idle]) > 0.98


@given(st.sampled_from([1, 4, 16, 200, 2000]), st.floats(0, 0.7), st.integers(0, 1000))
def test_the_noise_is_found_among_strong_signals(averages, filled, seed):
    rng = np.random.default_rng(seed)
    power = rng.gamma(averages, 1 / averages, 2000)
    power[: int(2000 * filled)] += 100
    assert noise_mean(power, averages)[0] == pytest.approx(1, abs=0.01 + 0.2 / np.sqrt(averages))


@given(st.sampled_from([1, 4, 16, 200, 2000]), st.integers(0, 1000))
def test_the_averages_are_measured(averages, seed):
    power = np.random.default_rng(seed).gamma(averages, 1 / averages, (16, 4000))
    assert averages_across_time(power * np.geomspace(1, 100, 4000)) == pytest.approx(averages, rel=0.1)
    assert 0.6 * averages < averages_across_frequency(power[0]) < 1.2 * averages


@pytest.mark.parametrize("bins", [5, 16, 50, 1000])
@pytest.mark.parametrize("averages", [1, 16, 200])
def test_the_false_alarm_rate_holds_and_a_station_is_found(tmp_path, averages, bins):
    width_hz = 5 * 2e6 / bins
    station = Station(400e6 + 7.5 * width_hz, width_hz, 22 if averages == 1 else 8)
    window = np.hanning if averages < 200 else None
    log = Log(hops(400, 400 + 2 * max(4, 400 // bins)), 2e6, bins, averages, 40, [station], window=window)
    records = sensed(tmp_path, log, pfa=0.01, channel_width=width_hz, channel_anchor=station.center_hz)
    assert_only(records, station, most_idle=0.01)


def test_levels_and_times_are_the_logs_own(tmp_path):
    keyed = Station(433.4e6, 200e3, 20, lambda sweep: sweep in (5, 6, 7, 9))
    log = Log(stations=[STATION, keyed], shape_db=np.zeros_like)
    plan = [
        (433.2e6, 433.6e6, "keyed"),
        (440e6, 440.4e6, "empty"),
        (444.85e6, 445.15e6, "on"),
        (1e6, 2e6, "far"),
    ]
    records = sensed(tmp_path, log, plan=plan, level_offset=-30)
    assert [each.start_s - START.timestamp() for each in records] == list(range(0, 300, 10))
    assert records[0].name == ["keyed", "empty", "on"] and records[0].run["input"] == "log.csv"
    last = records[-1]
    assert last.revisit_s == 10 and (last.dwell_s == 1).all()
    assert last.power_db[1] == pytest.approx(-50 + 10, abs=0.3)  # Ten bins of noise
    assert last.power_dbm[1] == pytest.approx(last.power_db[1] - 30) and last.snr_db[2] == pytest.approx(
        15, abs=1
    )
    found = sorted(ended_signals(records), key=lambda each: each.elapsed_s)
    assert [(each.channels, each.elapsed_s, each.duration_s) for each in found] == [
        (["on"], 0, 300),
        (["keyed"], 50, 30),
        (["keyed"], 90, 10),
    ]
    assert found[1].start_s == START.timestamp() + 50
    assert (found[1].center_hz, found[1].bandwidth_hz) == pytest.approx((433.4e6, 200e3), abs=45e3)
    assert (found[1].power_db, found[1].power_dbm) == pytest.approx((-23, -53), abs=0.7)  # Five bins at 20 dB


@pytest.mark.parametrize("sweeps", [1, 30])
@pytest.mark.parametrize(
    ("lows_hz", "centers_mhz", "snr_db"),
    [
        (hops(470, 510), [490], 25),
        (hops(470, 510), [490], 5),
        (hops(478, 490), [482], 8),  # At the end of the range
        (hops(477, 487), [482], 20),  # It leaves no hop empty
        (hops(470, 530), [482, 490, 498, 506, 514], 10),
    ],
)
def test_television_over_several_hops_is_busy(tmp_path, sweeps, lows_hz, centers_mhz, snr_db):
    stations = [Station(each * 1e6, 7.6e6, snr_db) for each in centers_mhz]
    records = sensed(tmp_path, Log(lows_hz, stations=stations, sweeps=sweeps), **RASTER)
    assert_only(records, *stations)
    found = ended_signals(records)
    assert sum(each.bandwidth_hz for each in found) == pytest.approx(7.6e6 * len(stations), rel=0.05)


def _bin_wide_channels(bins):
    width_hz = 2e6 / min(bins, 16)
    return {"channel_width": width_hz, "channel_anchor": 400e6 + width_hz / 2}


@pytest.mark.parametrize("count", [1, 2, 4, 6])
@pytest.mark.parametrize(("bins", "averages"), [(5, 16), (16, 1), (16, 16), (64, 1)])
def test_a_deep_roll_off_is_no_signal_while_the_floor_rests_on_few_ffts(tmp_path, count, bins, averages):
    log = Log(hops(400, 400 + 2 * count), 2e6, bins, averages, 50, shape_db=lambda offset: -12 * offset**6)
    records = sensed(tmp_path, log, pfa=0.01, **_bin_wide_channels(bins))
    assert np.mean([each.state == BUSY for each in records]) <= 0.01
    assert np.mean([each.state == FREE for each in records[16:]]) > 0.95


@pytest.mark.parametrize("count", [2, 3, 4, 5])
@pytest.mark.parametrize("snr_db", [8, 25])
def test_the_noise_beside_a_signal_that_nearly_fills_a_hop_is_no_dip_in_the_others(tmp_path, count, snr_db):
    station = Station(400.9e6, 1.8e6, snr_db)
    log = Log(hops(400, 400 + 2 * count), bins=250, stations=[station])
    assert_only(sensed(tmp_path, log, channel_width=200e3, channel_anchor=100e3), station)


@pytest.mark.parametrize(("bins", "snr_db"), [(8, 20), (16, 8), (16, 20), (64, 8)])
def test_a_signal_over_most_of_a_lone_hop_is_not_its_filter(tmp_path, bins, snr_db):
    station = Station(401e6, 1.5e6, snr_db)
    log = Log([400e6], bins=bins, stations=[station])
    records = sensed(tmp_path, log, **_bin_wide_channels(bins))
    assert_only(records[8:], station)
    assert not any(free for hz, free in share(records, FREE).items() if abs(hz - 401e6) < 750e3)


@pytest.mark.parametrize("bins", [32, 64, 256])
@pytest.mark.parametrize("center_hz", [400.9e6, 400.97e6, 401.12e6])
def test_a_weak_signal_off_the_middle_of_a_lone_hop_is_not_its_filter(tmp_path, bins, center_hz):
    station = Station(center_hz, 1.28e6, 6)
    records = sensed(tmp_path, Log([400e6], bins=bins, stations=[station]), **_bin_wide_channels(bins))
    assert not any(free for hz, free in share(records, FREE).items() if abs(hz - center_hz) < 570e3)


@pytest.mark.parametrize("seed", range(3))
def test_a_signal_over_the_end_of_one_hop_and_most_of_the_next_is_not_in_their_shape(tmp_path, seed):
    station = Station(402.68e6, 2.25e6, 10)
    log = Log(hops(400, 404), 2e6, 256, 4, 20, [station], shape_db=lambda offset: -12 * offset**2, seed=seed)
    assert_only(sensed(tmp_path, log, channel_width=250e3, channel_anchor=125e3), station, most_idle=0.01)


def test_a_steady_signal_that_fades_in_one_fft_is_not_free(tmp_path):
    records = sensed(
        tmp_path, hackrf_log(460, 520, sweeps=80, stations=[Station(482e6, 8e6, 12)]), **MEGAHERTZ
    )
    free = share(records[16:], FREE)
    assert np.mean([free[hz] for hz in free if abs(hz - 482e6) < 4e6]) < 0.01  # It fades in 6%


def _rippled(sweep, low_hz):
    return np.random.default_rng(int(low_hz)).normal(0, 0.7)


RECEIVERS = {
    "step up": {"floor_db": lambda sweep, low_hz: 6 * (low_hz >= 440e6)},
    "step down": {"floor_db": lambda sweep, low_hz: -6 * (low_hz >= 440e6)},
    "hump": {
        "lows_hz": hops(400, 500),
        "floor_db": lambda sweep, low_hz: 3 * np.cos((low_hz - 450e6) / 15e6),
    },
    "uneven hops": {"lows_hz": hops(400, 460), "bins": 16, "averages": 2500, "floor_db": _rippled},
    "drift": {"sweeps": 200, "floor_db": lambda sweep, low_hz: sweep / 25},
    "wander": {"averages": 2000, "floor_db": lambda sweep, low_hz: _rippled(0, low_hz + sweep) / 2},
    "fall of gain": {"floor_db": lambda sweep, low_hz: -10 * (sweep >= 15)},
    "spurs": {"shape_db": lambda offset: -7 * offset**6 + 15 * (abs(offset - 0.42) < 0.01)},
    "many spurs": {"shape_db": lambda offset: 12.0 * (np.arange(len(offset)) % 7 == 3)},
    "notch": {"shape_db": lambda offset: -12 * offset**2 - 8 * (abs(offset - 0.02) < 0.01)},
    "steep filter": {"bins": 250, "shape_db": lambda offset: -25 * np.clip(10 * (abs(offset) - 0.7), 0, 1)},
    "overlap": {"lows_hz": hops(430, 450, 1.5)},
    "two ranges": {"lows_hz": [*hops(88, 96), *hops(440, 450)], "floor_db": lambda sweep, hz: 6 * (hz < 1e8)},
    "one hop": {"lows_hz": [444.4e6], "bins": 1000, "shape_db": lambda offset: -7 * offset**6},
    "one sweep": {"sweeps": 1},
    "wide window": {"averages": 8, "window": np.blackman},
}


@pytest.mark.parametrize("receiver", RECEIVERS)
def test_what_the_receiver_does_is_no_signal(tmp_path, receiver):
    assert_only(sensed(tmp_path, Log(stations=[STATION], **RECEIVERS[receiver]), **RASTER), STATION)


@pytest.mark.parametrize("is_on", [lambda sweep: True, lambda sweep: sweep % 3 == 1])
def test_a_hop_that_automatic_gain_lowers_does_not_make_the_others_busy(tmp_path, is_on):
    strong = Station(437e6, 200e3, 40, is_on)
    log = Log(stations=[strong], floor_db=lambda sweep, low_hz: -6 * (low_hz == 436e6 and is_on(sweep)))
    records = sensed(tmp_path, log, **RASTER)
    assert [each.low_hz[each.state != FREE].tolist() for each in records] == [
        [436.8e6] * is_on(sweep) for sweep in range(30)
    ]


def test_stations_at_the_same_places_in_every_hop_are_not_spurs(tmp_path):
    stations = [Station(430.6e6 + 0.8e6 * index, 200e3, 20) for index in range(24)]
    assert_only(sensed(tmp_path, Log(hops(430, 449, 1.6), 1.6e6, stations=stations), **RASTER), *stations)


def test_a_weak_station_beside_a_strong_one_is_found_in_coarse_bins(tmp_path):
    stations = [Station(431e6 + 1.2e6 * index, 180e3, 40 if index % 2 else 15) for index in range(14)]
    assert_only(sensed(tmp_path, Log(bins=16, stations=stations), **RASTER), *stations, most_idle=0.02)


def test_a_step_in_the_floor_within_one_long_row_is_no_signal(tmp_path):
    log = Log([430e6], 30e6, 1000, stations=[STATION], shape_db=lambda offset: 5.0 * (offset > -0.2))
    assert_only(sensed(tmp_path, log, **RASTER), STATION, most_idle=0.02)


def test_a_rise_of_gain_is_unknown_until_it_has_lasted_and_a_pause_explains_it_at_once(tmp_path):
    log = Log(stations=[STATION], sweeps=15)
    louder = replace(log, floor_db=lambda sweep, low_hz: -38, seed=1, start=START + timedelta(seconds=150))
    records = sensed(tmp_path, log.text() + louder.text(), **RASTER)
    assert {reason for each in records[15:23] for reason in each.reason} == {"floor_rise"}
    assert_only(records[23:], STATION)
    next_day = replace(louder, start=START + timedelta(days=1))
    records = sensed(tmp_path, log.text() + next_day.text(), **RASTER)
    assert_only(records, STATION)
    assert [each.duration_s for each in ended_signals(records)] == [150, 150] and records[-1].gaps == 1


def test_with_a_fixed_gain_a_signal_that_fills_the_range_stays_busy(tmp_path):
    wide = Station(440e6, 30e6, 10, lambda sweep: sweep >= 10)
    records = sensed(tmp_path, Log(stations=[wide], sweeps=150), fixed_gain=True, **RASTER)
    assert min(share(records[10:], BUSY).values()) > 0.97


def test_packets_that_fill_the_range_have_their_duty_cycle(tmp_path):
    is_on = np.random.default_rng(0).random(300) < 0.4
    wifi = Station(2437e6, 20e6, 20, is_on.__getitem__)
    records = sensed(tmp_path, hackrf_log(2427, 2447, bins=51, sweeps=300, stations=[wifi]), bands=1)
    assert (
        np.mean([each.state[0] == (BUSY if on else FREE) for each, on in zip(records, is_on, strict=True)])
        > 0.97
    )


def test_what_the_log_lacks_is_unknown(tmp_path):
    rows = list(Log([*hops(430, 436), *hops(440, 446)], sweeps=6).lines())
    rows[7] = ", ".join(["nan" if index == 18 else field for index, field in enumerate(rows[7].split(", "))])
    del rows[21]
    plan = [(432.4e6, 432.8e6), (435e6, 441e6), (437e6, 438e6), (441e6, 441.4e6), (444e6, 445e6)]
    records = sensed(tmp_path, "".join(rows), plan=plan, ignore=[(444.5e6, 444.6e6)], spectrum_bins=16)
    assert records[0].low_hz.tolist() == [432.4e6, 435e6, 441e6, 444e6]
    usual = [None, "out_of_span", None, "ignored"]
    assert records[0].reason == records[5].reason == usual
    assert records[1].reason == ["not_logged", *usual[1:]]
    assert records[3].reason == [None, "not_logged", "not_logged", "ignored"]
    assert all(((each.state == UNKNOWN) == np.isnan(each.power_db)).all() for each in records)
    assert np.flatnonzero(np.isnan(records[0].spectrum_db)).tolist() == [6, 7, 8, 9]


def test_sweeps_with_no_level_at_all_are_unknown_and_do_no_harm(tmp_path):
    rows = list(Log(stations=[STATION]).lines())
    for index in (*range(20), *range(100, 110)):
        rows[index] = ", ".join(rows[index].split(", ")[:6] + ["-inf"] * 51) + "\n"
    records = sensed(tmp_path, "".join(rows), **RASTER)
    assert all((records[sweep].state == UNKNOWN).all() for sweep in (0, 1, 10))
    assert_only(records[2:10] + records[11:], STATION)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, 1 << 30))
def test_any_log_gives_a_record_a_sweep_in_which_a_strong_station_is_not_free(tmp_path, seed):
    rng = np.random.default_rng(seed)
    bins, count = int(rng.choice([1, 2, 5, 16, 50, 300])), int(rng.choice([3, 4, 9, 30]))
    lows_hz = 100e6 + 2e6 * np.cumsum(rng.choice([0.6, 1, 1, 1, 1, 7] if bins > 2 else [1], count))
    station = Station(rng.choice(lows_hz) + 1e6, 1.2e6, 50)
    log = Log(lows_hz, 2e6, bins, rng.choice([1, 8, 3000]), rng.choice([1, 2, 12]), [station], seed=seed)
    lost = rng.choice([0, 0.05, 0.6])
    text = re.sub(
        r"(?<= )-?\d\d?\.\d\d\b", lambda level: "nan" if rng.random() < lost else level[0], log.text()
    )
    records = sensed(
        tmp_path, text, plan=[(station.center_hz - 1e6, station.center_hz + 1e6)], spectrum_bins=64
    )
    assert len(records) == log.sweeps and all(each.state[0] != FREE for each in records)
    for each in ended_signals(records):
        assert lows_hz[0] <= each.low_hz <= each.high_hz <= lows_hz[-1] + 2e6 + 1 and each.duration_s > 0


def test_decisions_use_no_later_sweep_however_the_log_arrives(tmp_path, monkeypatch):
    log = hackrf_log(sweeps=150, stations=[Station(2437e6, 16e6, 8, lambda sweep: sweep % 5 < 2)])
    whole = sensed(tmp_path, log, **MEGAHERTZ)
    monkeypatch.setattr(lines, "PIECE_BYTES", 3001)
    part = sensed(tmp_path, replace(log, sweeps=100), **MEGAHERTZ)
    for key in ("state", "probability"):
        np.testing.assert_allclose(
            *([getattr(each, key) for each in run[:100]] for run in (whole, part)), atol=1e-3
        )


def test_each_run_in_a_file_has_its_own_channels_and_signals(tmp_path):
    fm = Station(94.2e6, 200e3, 20)
    later = Log(hops(88, 100), bins=100, stations=[fm], sweeps=5, start=START + timedelta(hours=1))
    text, notes = Log(stations=[STATION], sweeps=5).text() + later.text(), []
    records = sensed(tmp_path, text, **RASTER)
    assert_only(records[:5], STATION)
    assert_only(records[5:], fm)
    assert [each.sweep for each in records] == list(range(10))
    assert len({each.id for each in ended_signals(records)}) == 2
    assert len(sensed(tmp_path, text, notes, plan=[(94e6, 94.4e6)])) == 5 and "left out" in notes[0]


def test_a_sweep_with_too_many_bins_has_them_merged(tmp_path):
    notes = []
    records = sensed(
        tmp_path, Log(hops(400, 480), bins=8192, averages=4, sweeps=2, stations=[STATION]), notes, **RASTER
    )
    assert_only(records, STATION)
    assert "each 2 are merged" in notes[0]
    assert np.nanmedian(records[0].power_db) == pytest.approx(-50 + 10 * np.log10(8192 / 5), abs=0.3)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"channel_width": 25e3}, "narrower than the log's bins: use 40 kHz"),
        ({"plan": [(88e6, 89e6)]}, "no whole channel lies between 430 MHz and 450 MHz"),
        ({"fft_size": 256}, "leave out --fft-size"),
        ({"model": "paper"}, "needs its own FFT size"),
    ],
)
def test_settings_that_cannot_suit_the_log_are_refused(tmp_path, settings, cause):
    with pytest.raises(ValueError, match=cause):
        sensed(tmp_path, Log(sweeps=2), **settings)
