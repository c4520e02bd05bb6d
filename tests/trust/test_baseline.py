import json
from dataclasses import replace

import numpy as np
import pytest
from gnuradio.specsense import BUSY, FREE
from gnuradio.specsense.sensing.baseline import load_baseline

from support import FRAME, RATE, band_signal, cli, column, noise, scan, sense, shaped, tag, tone

TUNING = ["--rate", RATE, "--freq", "433M"]
SPUR_BANDS = [2, 6, 11]


def receiver(air, seed=0, spur_gain=1.0):
    spurs = sum(tone(len(air), f, level) for f, level in [(-0.34, 0.13), (-0.1, 0.5), (0.2213, 3)])
    floor = shaped(air + noise(len(air), seed), lambda f: 0.1 + 1 / (1 + (f / 0.4) ** 10))
    return (floor + spur_gain * spurs + 2).astype(np.complex64)


@pytest.fixture(scope="module")
def baseline(tmp_path_factory):
    folder = tmp_path_factory.mktemp("baseline")
    passing = band_signal(100 * FRAME, 13, 30) * (np.arange(100 * FRAME) // FRAME == 40)
    receiver(passing, seed=77).tofile(folder / "quiet.cf32")
    done = cli("baseline", folder / "quiet.cf32", *TUNING, "--out", folder / "baseline.json")
    assert done.returncode == 0 and "3 spurs" in done.stdout, done
    return folder / "baseline.json"


def duty(iq, **options):
    return np.mean(column(sense(iq, center_freq=433e6, **options)) == BUSY, axis=0)


@pytest.mark.parametrize(("bands", "spur_gain"), [(16, 1), (16, 1.1), (16, 0.8), (256, 1)])
def test_spurs_are_carriers_without_it_and_free_with_it(baseline, bands, spur_gain):
    iq = receiver(np.zeros(60 * FRAME), spur_gain=spur_gain)
    assert duty(iq)[SPUR_BANDS].min() > 0.9
    found = duty(iq, bands=bands, baseline=baseline, integration=4 * FRAME / RATE)
    assert found.mean() < 0.005 and found.max() < 0.2


def test_a_signal_is_found_on_a_spur_and_where_one_passed_during_the_measurement(baseline):
    air = band_signal(20 * FRAME, 6, 0) + band_signal(20 * FRAME, 13, 0)
    assert np.flatnonzero(duty(receiver(air), baseline=baseline) > 0.9).tolist() == [6, 13]


def test_a_signal_that_fills_the_span_from_the_start_is_busy(baseline, tmp_path):
    receiver(2 * noise(200 * FRAME, 5)).tofile(tmp_path / "full.cf32")
    records = scan(tmp_path / "full.cf32", *TUNING, "--baseline", baseline)
    assert {state for record in records for state in record["state"]} == {"busy"}
    assert {record["floor_source"] for record in records} == {"baseline"}
    assert np.median(column(records, "snr_db")[:, [0, 4, 9, 15]], axis=0) == pytest.approx(4 * [6], abs=1)


def test_it_is_not_used_at_another_tuning(baseline):
    with pytest.raises(ValueError, match="433 MHz"):
        sense(noise(FRAME), center_freq=868e6, baseline=baseline)
    retune = [tag(2 * FRAME, "rx_freq", 868e6)]
    records = sense(receiver(np.zeros(4 * FRAME)), retune, center_freq=433e6, baseline=baseline, settling=0)
    assert column(records, "floor_source").tolist() == 2 * ["baseline"] + 2 * ["estimated"]


@pytest.mark.parametrize(
    ("spoil", "mend"),
    [
        (lambda text: text[:5000], "specsense baseline"),
        (lambda text: "[]", "specsense baseline"),
        (
            lambda text: json.dumps(json.loads(text) | {"spectra": [{"averages": 1, "density": [0]}]}),
            "damaged",
        ),
        (lambda text: json.dumps(json.loads(text) | {"format_version": 2}), "upgrade"),
    ],
)
def test_a_wrong_file_is_refused(baseline, spoil, mend, tmp_path):
    (tmp_path / "wrong.json").write_text(spoil(baseline.read_text()))
    with pytest.raises(ValueError, match=mend):
        sense(noise(FRAME), center_freq=433e6, baseline=tmp_path / "wrong.json")


def test_dead_input_and_an_existing_file_are_refused(baseline, tmp_path):
    np.zeros(10 * FRAME, np.complex64).tofile(tmp_path / "dead.cf32")
    before = baseline.read_bytes()
    for out, cause in [(tmp_path / "new.json", "noise"), (baseline, "--overwrite")]:
        done = cli("baseline", tmp_path / "dead.cf32", *TUNING, "--out", out)
        assert done.returncode == 2 and cause in done.stderr
    assert baseline.read_bytes() == before and not (tmp_path / "new.json").exists()


def test_it_is_used_where_the_centre_is_not_known_and_outlasts_a_dip(baseline):
    levels = np.repeat([1, 0.3, 1], [5 * FRAME, 30 * FRAME, 25 * FRAME])
    records = sense(receiver(np.zeros(60 * FRAME)) * levels, baseline=baseline)
    assert {record["floor_source"] for record in records[:5] + records[35:]} == {"baseline"}
    assert np.mean(column(records[35:]) == FREE) > 0.98


def test_it_is_found_again_when_the_gain_comes_back(baseline):
    gains = [tag(frame * FRAME, "rx_gain", db) for frame, db in [(0, 20.0), (10, 30.0), (20, 20.0)]]
    iq = receiver(np.zeros(30 * FRAME)) * np.repeat([1, 10**0.5, 1], 10 * FRAME)
    records = sense(iq, gains, center_freq=433e6, baseline=baseline, settling=0)
    assert (
        column(records, "floor_source").tolist()
        == np.repeat(["baseline", "estimated", "baseline"], 10).tolist()
    )
    assert np.mean(column(records[20:]) == FREE) > 0.98


@pytest.mark.parametrize("lower_db", [2, 6, 15])
def test_one_from_a_higher_gain_hides_nothing(baseline, lower_db):
    later = np.arange(60 * FRAME) >= 40 * FRAME
    air = band_signal(60 * FRAME, 4, 0) + later * noise(60 * FRAME, 9) * 10 ** (lower_db / 20)
    states = column(sense(receiver(air) * 10 ** (-lower_db / 20), center_freq=433e6, baseline=baseline))
    assert np.mean(states[5:40, 4] == BUSY) > 0.97
    assert lower_db < 3 or not (states[40:, 1:15] == FREE).any()


def test_one_that_knows_its_gain_is_used_at_no_other(baseline, tmp_path):
    replace(load_baseline(baseline), gain_db=29.7).save(tmp_path / "gain.json")
    for gain, source in [(29.7, "baseline"), (None, "baseline"), (20, "estimated")]:
        (record,) = sense(receiver(np.zeros(FRAME)), baseline=tmp_path / "gain.json", gain=gain)
        assert (record["floor_source"], record["gain_db"]) == (source, gain)
