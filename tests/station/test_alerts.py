"""What raises an alert, that it does so once, and what does not."""

from contextlib import closing, contextmanager
from dataclasses import replace

import numpy as np
import pytest
from gnuradio import specsense
from gnuradio.specsense.analysis.activity import Activity
from gnuradio.specsense.analysis.readings import Readings
from gnuradio.specsense.analysis.tally import Tally
from gnuradio.specsense.station.alerts.rules import AlertRules, Mask
from gnuradio.specsense.station.alerts.watchman import Watchman
from gnuradio.specsense.station.intake import Intake, Listener
from gnuradio.specsense.station.keys import Table
from gnuradio.specsense.station.store.reader import StoreReader
from signal_support import SECOND, flat, fsk
from station_support import opened, readings, signal
from survey_support import MIDNIGHT

from support import RATE, noise

(QUIET,) = readings(
    np.zeros((1, 8)),
    frame_s=1,
    low_hz=99.6e6 + 1e5 * np.arange(8),
    width_hz=1e5,
    spectrum_db=np.full(64, -90.0),
)


class Station(Listener):
    def __init__(self, store, rules):
        self.intake, self.alerts = Intake(store, [self]), []
        self.intake.listeners.append(Watchman(self.intake, rules))

    def on_alert(self, alert, is_new):
        self.alerts.append(alert)

    def watch(self, start_s, end_s, *signals, rise_db=0, step_s=5, gain_db=20):
        """Each signal is told in the reading in which it ends."""
        for time_s in range(start_s, end_s, step_s):
            tally = Tally.sum_of([QUIET.tally])
            tally.start_s, tally.end_s = MIDNIGHT + time_s, MIDNIGHT + time_s + step_s
            tally.spectra, tally.gains_db[:] = dict(tally.spectra), gain_db
            for key, sums in tally.spectra.items():
                tally.spectra[key] = replace(sums, power_s=sums.power_s * 10 ** (rise_db / 10))
            news = [each for each in signals if tally.start_s < each.end_s <= tally.end_s]
            self.intake.reading(replace(QUIET, tally=tally, activity=Activity.of_tally(tally), signals=news))
            self.intake.commit(tally.end_s)

    def raised(self):
        taken, self.alerts = self.alerts, []
        return [(each.kind, each.center_hz and round(each.center_hz / 1e3)) for each in taken]


@pytest.fixture
def station(tmp_path):
    @contextmanager
    def started(**rules):
        with opened(tmp_path / "roof.db") as store:
            yield Station(store, AlertRules(**{"learning_s": 30} | rules))

    return started


def packet(start_s, center_khz, width_hz=20e3, length_s=0.05, **keys):
    number = round(start_s * 1e3 + center_khz)
    return signal(
        number, "end", start_s, start_s + length_s, center_khz * 1e3 - width_hz / 2, width_hz, **keys
    )


def test_a_new_emitter_is_raised_once_also_across_a_restart(station):
    air = [packet(time_s, 99_700) for time_s in range(1, 200, 9)] + [
        packet(t, 100_200) for t in range(41, 200, 7)
    ]
    with station() as first:
        first.watch(0, 100, *air)
        assert first.alerts[0].time_s == MIDNIGHT + 41 and "100.2 MHz, 20 kHz wide" in first.alerts[0].text
        assert first.raised() == [("new_emitter", 100_200)]
    with station() as second:
        second.watch(120, 200, *air, packet(122, 100_000))
        assert second.raised() == [("new_emitter", 100_000)]


def test_learning_counts_only_the_time_that_was_watched_and_starts_again_at_another_gain(station):
    with station(learning_s=200) as first:
        first.watch(0, 20)
        first.watch(5000, 5200, packet(5050, 99_700), packet(5190, 99_900))
        assert first.raised() == [("new_emitter", 99_900)]
        first.watch(5200, 5250, packet(5201, 100_100), gain_db=40, rise_db=20)
        assert not first.raised()


def test_a_slow_sweep_learns_for_some_sweeps_however_short_the_learning_time(station):
    with station(learning_s=5) as roof:
        roof.watch(0, 200, packet(25, 99_700), packet(70, 99_900), packet(90, 100_100), step_s=20)
        assert roof.raised() == [("new_emitter", 100_100)]


def test_parts_of_wide_packets_in_a_sweep_raise_one_alert(station):
    parts = [packet(40 + n, 99_700 + 300 * n, 250e3, 0.4, step_s=0.5) for n in range(3)]
    with station() as roof:
        roof.watch(0, 60, *parts, packet(44, 100_000, 850e3, 8, step_s=0.5))
        assert roof.raised() == [("new_emitter", 100_000)]


def test_pieces_and_pairs_of_usual_signals_are_not_new_but_a_strong_one_over_them_is(station):
    usual = [packet(1, 99_800, 150e3), packet(2, 100_200)]
    pieces = [
        packet(40, 99_800, 3e3, snr_db=36),
        packet(41, 99_850, 20e3),
        packet(42, 99_967, 485e3, snr_db=16),
    ]
    with station() as roof:
        roof.watch(0, 60, *usual, *pieces)
        assert not roof.raised()
        roof.watch(60, 70, packet(61, 99_840, 10e3, snr_db=45))
        assert roof.raised() == [("new_emitter", 99_840)]


def test_a_faint_signal_must_last_or_come_again(station):
    random = np.random.default_rng(0)
    noise_made = [
        packet(t + 1, int(random.integers(99_600, 100_400)), 4e3, snr_db=2) for t in range(0, 86400, 600)
    ]
    with station(silence_s=1e6) as roof:
        roof.watch(0, 86400, *noise_made, step_s=300)
        assert not roof.raised()
        again = [packet(86400 + 10 * n + 1, 99_700, snr_db=0) for n in range(6)]
        roof.watch(86400, 86500, *again, packet(86450, 100_300, length_s=20, snr_db=-5))
        assert roof.raised() == [("new_emitter", 99_700), ("new_emitter", 100_300)]


def test_a_hopper_does_not_flood(station):
    with station() as roof:
        roof.watch(0, 100, *(packet(40 + hop / 2, 99_610 + 20 * hop, 5e3) for hop in range(39)))
        assert len(roof.alerts) == 11 and "Many signals are appearing" in roof.alerts[-1].text


def test_the_list_holds_from_the_start_and_only_in_watches_that_it_speaks_of(station, tmp_path):
    on_already = [packet(0, center_khz, 100e3, 4) for center_khz in (99_700, 100_100, 100_300)]
    with station(expected=((99.6e6, 99.8e6, "a"), (99.8e6, 99.95e6, "b"))) as roof:
        roof.watch(0, 100, *on_already, packet(50, 99_900), packet(60, 100_000), packet(70, 100_000))
        assert roof.raised() == [("unlisted", 100_100), ("unlisted", 100_300), ("unlisted", 100_000)]
    with station(expected=((433e6, 434e6, ""),)) as roof:
        roof.watch(100, 120, packet(105, 99_700, 100e3), packet(110, 99_610, 2e3))
        assert roof.raised() == [("new_emitter", 99_610)]


def test_a_level_over_its_mask_is_raised_once(station):
    levels = [packet(time_s, 100_000, power_dbm=-70 + time_s) for time_s in range(1, 28, 3)]
    with station(masks=(Mask(99.9e6, 100.1e6, -55, "dBm"),)) as roof:
        roof.watch(0, 30, *levels, packet(5, 100_300, power_dbm=0))
        assert [(each.kind, each.level_db, each.level_unit) for each in roof.alerts] == [
            ("over_mask", -54, "dBm")
        ]


def test_a_station_that_has_long_been_on_is_judged_by_its_present_level(station):
    (loud,) = readings(np.ones((1, 1)), frame_s=1, start_s=MIDNIGHT + 1000)  # At -60 dBFS
    with station(masks=(Mask(99e6, 101e6, -65, "dBFS"),)) as roof:
        roof.intake.reading(replace(loud, signals=[signal(1, "update", 0, 1001, power_db=-75)]))
        assert [(each.kind, each.level_db) for each in roof.alerts] == [("over_mask", -60)]


def test_a_raised_floor_must_last_and_is_raised_once_until_it_has_gone(station):
    with station() as roof:
        for start_s, end_s, rise_db in ((0, 60, 0), (60, 75, 20), (75, 100, 0), (100, 200, 4)):
            roof.watch(start_s, end_s, rise_db=rise_db)
        assert not roof.raised()
        for start_s, end_s, rise_db in ((200, 300, 12), (300, 330, 0), (330, 400, 12)):
            roof.watch(start_s, end_s, rise_db=rise_db)
        assert roof.raised() == [("raised_floor", None)]
        roof.watch(400, 1100, step_s=50)
        roof.watch(1100, 1150, rise_db=12)
        assert roof.raised() == [("raised_floor", None)]


def test_a_silence_is_raised_once_and_ends_open_signals(station, tmp_path):
    def wait(roof, start_s, end_s):
        for time_s in range(start_s, end_s, 5):
            roof.intake.commit(MIDNIGHT + time_s)
        return roof.raised()

    with station() as roof:
        roof.watch(0, 10, signal(1, "update", 0, 9))
        assert not wait(roof, 10, 50) and not wait(roof, 9000, 9005)  # The clock was set
        assert wait(roof, 9005, 9300) == [("silent", None)]
        with StoreReader(tmp_path / "roof.db") as reader:
            assert [each.is_open for each in reader.events()] == [False]
    with station() as roof:
        assert not wait(roof, 9300, 9500)
        roof.watch(9500, 9505)
        assert wait(roof, 9505, 9600) == [("silent", None)]


@pytest.mark.parametrize("deviation_hz", [5e3, 45e3])
def test_a_real_transmitter_raises_one_alert_at_its_start(station, tmp_path, deviation_hz):
    iq, ticks = noise(6 * SECOND), np.arange(6 * SECOND)
    scale = iq.std()
    iq += (
        2
        * scale
        * flat(len(iq), 100e3)
        * np.exp(-2j * np.pi * 300e3 * ticks / RATE)
        / flat(len(iq), 100e3).std()
    )
    for start in (round(each * SECOND) for each in (3.3, 4.1, 5.2)):
        burst = slice(start, start + SECOND // 25)
        iq[burst] += (
            3 * scale * fsk(SECOND // 25, 4800, deviation_hz) * np.exp(2j * np.pi * 2e5 * ticks[burst] / RATE)
        )
    iq.astype(np.complex64).tofile(tmp_path / "air.cf32")
    recording = specsense.open_recording(tmp_path / "air.cf32", None, RATE, 433e6, start_time="2025-03-01")
    with station(learning_s=2) as roof:
        with closing(Readings(1, roof.intake.reading, "roof", "first")) as meter:
            specsense.Pipeline(recording, None, [meter]).run()
        (alert,) = roof.alerts
    assert alert.kind == "new_emitter" and abs(alert.center_hz - 433.2e6) < deviation_hz + 5e3
    assert alert.time_s == pytest.approx(MIDNIGHT + 3.3, abs=0.002)


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"mask": [{"rnge": "1M:2M"}]}, r"alerts.mask\[1\].rnge: .* did you mean range"),
        ({"learning": "soon"}, "alerts.learning: 'soon' is not a length of time"),
        ({"silence": True}, "alerts.silence: give one number"),
        ({"floor_rise": 1}, "alerts.floor_rise: .* 2 dB or more"),
        ({"expected": "none.csv"}, "alerts.expected: .*none.csv"),
        ({"mask": {"range": "1M:2M"}}, r"alerts.mask: .*\[\[alerts.mask\]\]"),
        ({"mask": [{"range": "1M:2M"}]}, r"alerts.mask\[1\].level: it is missing"),
        ({"mask": [{"range": "1M:2M", "level": -50}]}, r"alerts.mask\[1\].level: '-50' has no unit"),
        ({"mask": [{"range": "1M:2M", "level": "-50 dBFS"}]}, r"alerts.mask\[1\].range: no watch"),
        ({"mask": [{"range": "88M:90M", "level": "−50 dBm"}]}, "needs the radio's level_offset"),
    ],
)
def test_a_mistake_is_named_by_its_key(table, cause, tmp_path):
    with pytest.raises(ValueError, match=cause):
        AlertRules.from_table(Table(table, "alerts"), tmp_path).check_watches([(88e6, 108e6, False, False)])


def test_rules_as_they_are_typed(tmp_path):
    (tmp_path / "mine.csv").write_text("name,center\nA,100.1M\n")
    mask = {"range": "88M:108M", "level": "40dBµV/m"}
    table = {
        "learning": "2h",
        "silence": 30,
        "expected": "mine.csv",
        "expected_width": "200k",
        "mask": [mask],
    }
    assert AlertRules.from_table(Table(table, "alerts"), tmp_path) == AlertRules(
        learning_s=7200,
        silence_s=30,
        expected=((100e6, 100.2e6, "A"),),
        masks=(Mask(88e6, 108e6, 40, "dBµV/m"),),
    )
