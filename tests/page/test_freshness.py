"""When samples count as flowing, and a reading as telling the present."""

import pytest
from page_support import Clock


@pytest.fixture
def clock(monkeypatch):
    return Clock(monkeypatch)


def states(running, **parameters):
    return [each["state"] for each in running.api("channels", **parameters)]


def health(running):
    return running.request("/healthz").status


def test_a_free_channel_turns_unknown_when_the_samples_stop(monitor, clock):
    assert health(monitor) == 503
    clock.hear(monitor, ".", "#")
    clock.now_s += 4
    assert (health(monitor), states(monitor)) == (200, ["free", "busy"])
    clock.now_s += 2
    assert (health(monitor), states(monitor)) == (503, ["unknown", "unknown"])


def test_an_outage_does_not_pass_for_the_usual_wait(monitor, clock):
    for _ in range(2):
        clock.hear(monitor, ".")
        clock.now_s += 3600
    clock.hear(monitor, ".")
    assert states(monitor) == ["free"]
    clock.now_s += 6
    assert (health(monitor), states(monitor)) == (503, ["unknown"])


@pytest.mark.parametrize("fact", [{"trouble": "The radio is gone."}, {"connection": "offline"}])
def test_a_sensor_that_is_away_is_not_flowing_at_once(monitor, clock, fact):
    clock.hear(monitor, ".")
    monitor.intake.describe("roof", **fact)
    assert (health(monitor), states(monitor)) == (503, ["unknown"])
    monitor.intake.describe("roof", **dict.fromkeys(fact))
    assert (health(monitor), states(monitor)) == (200, ["free"])


def test_a_long_sweep_is_still_flowing(monitor, clock):
    watches = [
        {"name": "near", "low_hz": 100e6, "high_hz": 101e6, "is_swept": False},
        {"name": "wide", "low_hz": 200e6, "high_hz": 900e6, "is_swept": True},
    ]
    monitor.intake.describe("roof", watches=watches)
    clock.hear(monitor, ".", watch="near")
    clock.now_s += 99
    assert (health(monitor), states(monitor)) == (200, ["unknown"])
    clock.now_s -= 99
    clock.hear(monitor, ".", watch="wide", length_s=100, low_hz=[200e6])
    clock.now_s += 250
    assert (health(monitor), states(monitor)[1]) == (200, "free")
    clock.now_s += 60
    assert (health(monitor), states(monitor)) == (503, ["unknown", "unknown"])


def test_a_watch_stays_fresh_while_it_waits_for_its_usual_turn(monitor, clock):
    def watch_the_other(seconds):
        for _ in range(seconds):
            clock.hear(monitor, "#", watch="other", low_hz=[200e6])

    for _ in range(2):
        clock.hear(monitor, ".", watch="rare")
        watch_the_other(9)
    assert states(monitor) == ["free", "busy"]
    watch_the_other(22)
    assert states(monitor) == ["unknown", "busy"]


def test_a_hub_fuses_only_the_sensors_that_are_fresh(hub, clock):
    clock.hear(hub, "#", ".", ".", sensor="near")
    clock.hear(hub, ".", ".", "?", sensor="deaf")
    assert states(hub) == ["busy", "free", "free"]
    assert states(hub, sensor="deaf") == ["free", "free", "unknown"]
    clock.now_s += 4
    clock.hear(hub, ".", ".", "?", sensor="deaf")
    assert (health(hub), states(hub)) == (200, ["free", "free", "unknown"])
