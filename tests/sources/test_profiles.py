"""The profiles of radios that have no stand-in, on a mock that answers as their drivers' sources do."""

from unittest.mock import Mock

import numpy as np
import pytest
from gnuradio.specsense.sources.radios import opening
from gnuradio.specsense.sources.radios.drivers import SoapyDriver
from gnuradio.specsense.sources.radios.gains import apply_gain, parse_gain
from gnuradio.specsense.sources.radios.profiles import profile_of, profiles
from gnuradio.specsense.sources.radios.radio import radio_source
from live_support import SIM

STAGES = {
    "rtlsdr": ["TUNER"],
    "hackrf": ["LNA", "VGA", "AMP"],
    "airspy": ["LNA", "MIX", "VGA"],
    "sdrplay": ["IFGR", "RFGR"],
    "lime": ["TIA", "LNA", "PGA"],
}


def mock_driver(name, hardware="", filters_hz=(), fixed_filter_hz=0):
    driver = Mock(SoapyDriver, profile=profile_of(name), command_port="cmd", stages={})
    driver.hardware.return_value = hardware
    driver.stage_names.return_value = STAGES.get(name, [])
    driver.stage_range.return_value = driver.gain_range.return_value = (0, 73)
    driver.set_stage.side_effect = driver.stages.__setitem__
    driver.gain_db.side_effect = lambda: driver.set_gain.call_args.args[0]
    driver.rates_hz.return_value = driver.frequencies_hz.return_value = []
    driver.set_rate.side_effect = driver.set_frequency.side_effect = float
    driver.filters_hz.return_value = list(filters_hz)
    driver.filter_hz.side_effect = lambda: fixed_filter_hz or (driver.set_filter.call_args or [[0]])[0][0]
    return driver


@pytest.fixture
def open_mock(monkeypatch):
    def open_radio(driver, rate_hz):
        driver.block = SoapyDriver({"driver": SIM.removeprefix("driver=")}).block
        driver.chain = [driver.block]
        monkeypatch.setattr(opening, "open_named", lambda device: driver)
        return radio_source("driver=mock", rate_hz, takes_commands=False)

    return open_radio


@pytest.mark.parametrize(
    ("name", "driver", "rate_hz", "share"),
    [
        ("sdrplay", {"fixed_filter_hz": 1.536e6}, 4e6, 0.384),
        ("sdrplay", {"fixed_filter_hz": 8e6}, 8e6, 0.8),
        ("plutosdr", {"filters_hz": [(mhz * 1e6, mhz * 1e6) for mhz in range(1, 11)]}, 20e6, 0.5),
        ("lime", {"filters_hz": [(1.4e6, 130e6)]}, 10e6, 0.8),
        ("bladerf", {"filters_hz": [(200e3, 56e6)]}, 10e6, 0.75),
        ("unheard_of", {}, 2e6, 0.7),
        ("unheard_of", {"fixed_filter_hz": 1e6}, 2e6, 0.5),
    ],
)
def test_the_usable_share_lies_inside_the_filter(name, driver, rate_hz, share, open_mock):
    assert open_mock(mock_driver(name, **driver), rate_hz).usable_share == pytest.approx(share)


@pytest.mark.parametrize(
    ("name", "least_s"), [("rtltcp", 27), ("remote", 42e6 / 2 / 2.4e6), ("unheard_of", 2)]
)
def test_long_queues_are_allowed_for_but_not_waited_for(name, least_s, open_mock):
    timing = open_mock(mock_driver(name), 2.4e6).timing
    assert timing.queue_s >= least_s and timing.settling_s < 0.2


def test_more_gain_on_an_sdrplay_is_less_reduction():
    driver = mock_driver("sdrplay", "RSP1A")
    low_db, low_reduction = apply_gain(driver, 50).db, driver.stages["IFGR"]
    assert apply_gain(driver, 70).db - low_db == low_reduction - driver.stages["IFGR"] == 20
    assert apply_gain(driver, {"RFGR": 0}).db - apply_gain(driver, {"RFGR": 2}).db == 12
    rsp1 = mock_driver("sdrplay", "RSP1")
    assert apply_gain(rsp1, {"RFGR": 0}).db - apply_gain(rsp1, {"RFGR": 1}).db == 24


@pytest.mark.parametrize(
    ("name", "low_db", "high_db"),
    [("rtlsdr", 0, 49.6), ("hackrf", 0, 102), ("airspy", 0, 93.8), ("sdrplay", 44, 83)],
)
def test_the_gain_rises_with_what_is_asked_and_can_be_asked_for_again(name, low_db, high_db):
    driver = mock_driver(name, "R820T")
    default = apply_gain(driver, None)
    assert apply_gain(driver, default.db) == default
    wanted_db = np.linspace(low_db, high_db, 15)
    taken = [apply_gain(driver, each) for each in wanted_db]
    assert [apply_gain(driver, each.db) for each in taken] == taken == sorted(taken)
    assert [each.db for each in taken] == pytest.approx(wanted_db, abs=2)
    assert not driver.stages.get("AMP")
    with pytest.raises(ValueError, match=f"it takes {low_db} dB to {high_db} dB"):
        apply_gain(driver, high_db + 1)


def test_a_radio_that_shares_out_its_own_gain_takes_stages_too():
    driver = mock_driver("lime")
    assert apply_gain(driver, parse_gain("lna = 20 dB")).text.endswith("with LNA 20 dB")
    assert driver.stages == {"LNA": 20} and driver.fix_gain.called


@pytest.mark.parametrize("text", ["auto", "", "LNA", "LNA=", "LNA=8,20", "LNA=8,lna=16", "nan"])
def test_what_is_no_gain_is_refused(text):
    with pytest.raises(ValueError, match=r"not a gain|twice"):
        parse_gain(text)


def test_every_profile_says_how_to_get_its_driver_and_every_stage_can_be_set():
    for name, profile in profiles().items():
        assert opening.how_to_install(name)
        for stage in profile.stages:
            driver = mock_driver(name, hardware=(*stage.hardware, "")[0])
            apply_gain(driver, None)
            assert driver.stages[stage.name] == int(stage.default)
