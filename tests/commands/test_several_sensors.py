"""Recordings of one scene at several places, each scanned by itself and then reported together."""

import re

import numpy as np
import pytest
from survey_support import command, read_csv

from support import RATE, band_signal, keyed, noise

COUNT = 1_024_000  # A second
BURSTS = [(30, 320), (600, 890)]  # In milliseconds: 58% of the time


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def sent(band, snr_db, spans_ms):
    return band_signal(COUNT, band, snr_db) * keyed(COUNT, 1024 * np.array(spans_ms), ramp=200)


def scanned(name, seed, air=0, *options):
    (0.01 * (noise(COUNT, 100 + seed) + air)).astype(np.complex64).tofile("a.cf32")
    tuning = "--rate", RATE, "--freq", "100M", "--start-time", "2025-03-01T12:00:59.5Z"
    assert command("scan", "a.cf32", *tuning, "--name", name, "--jsonl", f"{name}.jsonl", *options) == 0
    return f"{name}.jsonl"


def reported(*logs):
    """Each sensor's duty cycles, with the merged ones under no name; and the events."""
    assert command("report", *logs, "--stats", "s.csv", "--events", "e.csv") == 0
    duty = {}
    for row in read_csv("s.csv"):
        duty.setdefault(row["sensor"], []).append(float(row["duty_cycle"]))
    return {name: np.array(each) for name, each in duty.items()}, read_csv("e.csv")


def test_two_hearing_sensors_and_a_deaf_one():
    logs = (
        scanned("roof", 0, sent(4, 20, BURSTS)),
        scanned("yard", 1, sent(4, 10, BURSTS)),
        scanned("deaf", 2),
    )
    duty, events = reported(*logs)
    assert [duty[name][4] for name in ("roof", "yard", "deaf", "")] == pytest.approx(
        [0.58, 0.58, 0, 0.58], abs=0.015
    )
    assert [row["sensor"] for row in events] == ["roof"] * 2
    for row in events:
        levels = re.fullmatch(r"roof: \S+ dBFS, SNR (\S+) dB; yard: \S+ dBFS, SNR (\S+) dB", row["heard_by"])
        assert list(map(float, levels.groups())) == pytest.approx([20, 10], abs=1.5)


def test_sensors_that_hear_different_transmitters_at_different_times():
    east = scanned("east", 0, sent(4, 15, [(50, 250)]) + sent(9, 15, [(300, 700)]))
    duty, events = reported(east, scanned("west", 1, sent(4, 15, [(600, 900)])))
    assert duty[""][[4, 9]] == pytest.approx([0.5, 0.4], abs=0.015)
    assert [row["heard_by"].count(":") * row["sensor"] for row in events] == ["east", "east", "west"]


def test_ten_sensors_on_their_own_noise_share_the_false_alarm_rate():
    duty, _ = reported(
        *(scanned(f"s{seed}", seed, 0, "--pfa", "0.01", "--bands", "64") for seed in range(10))
    )
    merged, own = duty.pop("").mean(), np.mean(list(duty.values()))
    assert own > 0.002 and merged == pytest.approx(own, rel=0.25)
