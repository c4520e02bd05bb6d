"""Opening radios. Mocks stand in for the USRP, and for every search for real radios."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import pmt
import pytest
from gnuradio import gr
from gnuradio.specsense.sensing.sweep.controller import freq_command
from gnuradio.specsense.sensing.sweep.sensor import sweep_sensor
from gnuradio.specsense.sources.radios import devices, opening, soapy_library
from gnuradio.specsense.sources.radios.radio import radio_source
from gnuradio.specsense.sources.radios.ranges import nearest_within
from live_support import FAST_SIM, SIM, busy_mhz, chain, run_until
from standin_support import Hardware, usb_root

from specsense_cli.main import main

uhd = pytest.importorskip("gnuradio.uhd")

INSTALLED = {"rtlsdr", "airspyhf", "audio", "remote", "plutosdr", "uhd", "redpitaya", "rfspace"}


class fake_usrp_source(gr.hier_block2):
    """gr-uhd's methods and port, around the simulated radio."""

    def __init__(self, address, stream_args):
        super().__init__("usrp", gr.io_signature(0, 0, 0), gr.io_signature(1, 1, gr.sizeof_gr_complex))
        self.address, self.radio = address, radio_source(FAST_SIM)
        self.connect(self.radio, self)
        self.message_port_register_hier_in("command")
        self.msg_connect(self, "command", self.radio, "command")
        self.get_freq_range = lambda channel: uhd.meta_range(70e6, 6e9)
        self.get_gain_range = lambda channel: uhd.meta_range(0, 50)
        self.set_samp_rate = lambda hz: self.radio.set_samp_rate(round(hz, -6))
        self.get_samp_rate = lambda: self.radio.rate_hz
        self.set_center_freq = lambda hz, channel: self.radio.set_center_freq(hz)
        self.get_center_freq = lambda channel: self.radio.center_hz
        self.set_gain = lambda db, channel: self.radio.set_gain(db)
        self.get_gain = lambda channel: self.radio.gain_db
        self.get_bandwidth = lambda channel: 56e6


@pytest.fixture(autouse=True)
def plugged_in(monkeypatch, tmp_path):
    radios, real_search = SimpleNamespace(soapy=[], uhd=[], searches=[]), soapy_library.find_devices

    def search(text):
        radios.searches.append(asked := devices.parse_device(text))
        return (
            real_search(text)
            if SIM in text
            else [each for each in radios.soapy if asked.items() <= each.items()]
        )

    monkeypatch.setattr(uhd, "usrp_source", fake_usrp_source)
    monkeypatch.setattr(uhd, "find", Mock(side_effect=lambda hint: list(map(uhd.device_addr, radios.uhd))))
    monkeypatch.setattr(soapy_library, "find_devices", search)
    monkeypatch.setattr(soapy_library, "installed_drivers", lambda: INSTALLED)
    monkeypatch.setattr(os, "environ", os.environ | {"SPECSENSE_USB_ROOT": str(tmp_path)})
    return radios


def test_with_no_radio_it_says_so_and_lists_what_it_can_see(capsys):
    assert main(["live"]) == 1
    message = capsys.readouterr().err
    assert "no radio was found" in message and f"--device {SIM}" in message
    assert uhd.find.call_args.args[0].to_string() == "type=b200", "any other search would broadcast"


def test_with_several_radios_it_asks_which(plugged_in, capsys):
    plugged_in.soapy += [{"driver": "rtlsdr", "serial": "7", "label": "RTL2832U"}, {"driver": "audio"}]
    assert opening.only_radio() == "driver=rtlsdr,serial=7"
    plugged_in.uhd.append("type=b200,name=,serial=31A,product=B210")
    assert main(["live"]) == 2
    assert "--device driver=uhd,serial=31A  (B210)" in capsys.readouterr().err


def test_a_driver_that_is_absent_is_named(capsys):
    assert main(["live", "--device", "driver=no_such_driver"]) == 1
    assert "cannot open driver=no_such_driver: no driver of that name" in capsys.readouterr().err


@pytest.mark.parametrize("device", ["", "driver=no_such_driver", "serial=12"])
def test_no_search_goes_through_a_driver_that_may_use_the_network(device, plugged_in):
    with pytest.raises(RuntimeError):
        radio_source(device)
    assert {each.get("driver") for each in plugged_in.searches} == {"rtlsdr", "airspyhf", "specsense_sim"}


def test_a_pluto_is_found_on_usb_without_asking_its_driver(plugged_in):
    os.environ["SPECSENSE_USB_ROOT"] = str(usb_root(Hardware("", "0456:b673", "")))
    assert opening.only_radio() == "driver=plutosdr"
    assert "plutosdr" not in {each["driver"] for each in plugged_in.searches}


def test_a_driver_that_takes_an_index_tells_twins_apart(plugged_in):
    plugged_in.soapy += [{"driver": "rtlsdr", "serial": "1", "index": index} for index in "01"]
    assert [each.device for each in devices.find_radios()] == [
        "driver=rtlsdr,index=0",
        "driver=rtlsdr,index=1",
    ]


def test_an_index_becomes_a_serial_number_for_a_driver_that_takes_none(plugged_in, monkeypatch):
    plugged_in.soapy += [{"driver": "rtlsdr", "serial": serial} for serial in "78"]
    monkeypatch.setattr(opening, "open_driver", dict)
    assert opening.open_named("rtl=1,ppm=3") == {"driver": "rtlsdr", "serial": "8"}
    with pytest.raises(RuntimeError, match="no dongle with the index 2"):
        opening.open_named("driver=rtlsdr,index=2")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--rate", "100M"], "cannot sample at 100 MHz: it takes 250 kHz to 20 MHz"),
        (["--freq", "7G"], "cannot tune to 7000 MHz"),
        (["--sweep", "5.99G:6.1G"], "cannot tune to"),
        (["--gain", "90dB"], "0 dB to 50 dB"),
        (["--gain", "LNA=16"], "no gain stage LNA: it has TUNER"),
        (["--gain", "tuner=60"], "cannot set TUNER to 60 dB"),
        (["--ppm", "nan"], "use -1000 to 1000"),
        (["--antenna", "LNAW"], "use RX"),
        (["--sweep", "88M:108M", "--freq", "100M"], "leave out --freq"),
        (["--gui"], "DISPLAY is not set"),
    ],
)
def test_what_the_radio_cannot_do_is_refused(arguments, cause, capsys):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        os.environ.pop(name, None)
    assert main(["live", "--device", SIM, *arguments]) == 2
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "arguments"),
    [
        ("HackRF", {"driver": "hackrf"}),
        (" driver = pluto , uri=usb:1.2 ,", {"driver": "plutosdr", "uri": "usb:1.2"}),
        ("type=b200", {"type": "b200", "driver": "uhd"}),
    ],
)
def test_device_names_as_people_type_them(text, arguments):
    assert devices.parse_device(text) == arguments


def test_the_default_rate_is_one_that_the_radio_has():
    airspy = [(2.5e6, 2.5e6), (10e6, 10e6)]
    assert [nearest_within(airspy, hz) for hz in (2.4e6, 3e6, 20e6)] == [2.5e6, 10e6, 10e6]


def test_a_usrp_is_swept_at_the_rate_that_it_really_took():
    radio = radio_source("driver=uhd,type=b200", 2.4e6)
    assert (radio.driver.block.address, radio.rate_hz) == ("type=b200", 2e6)
    sensor = sweep_sensor(radio.rate_hz, 94e6, 99e6, pfa=1e-6, channel_width=200e3, channel_anchor=100e3)
    top = chain(radio, sensor)
    top.msg_connect(sensor, "command", radio, "command")
    assert busy_mhz(run_until(top, sensor, lambda records: len(records) == 2)[-1]) == [94.9, 97.3]


def test_the_command_is_a_dict_with_one_double():
    command = freq_command(5_800_000_000)
    assert pmt.to_python(command) == {"freq": 5.8e9} and pmt.is_real(pmt.cdar(command))


def test_the_simulated_driver_loads_from_beside_the_package(tmp_path):
    folders = map(Path, os.environ["SOAPY_SDR_PLUGIN_PATH"].split(os.pathsep))
    driver_folder, module_folder = tmp_path / "live", tmp_path / "sources/radios"
    for folder in (driver_folder, module_folder):
        folder.mkdir(parents=True)
    shutil.copy(next(each for folder in folders for each in folder.glob("*specsense_sim.so")), driver_folder)
    shutil.copy(soapy_library.__file__, module_folder)
    program = (
        f"import soapy_library as library; assert not library.find_devices('{SIM}');"
        "assert library.load_simulated_driver(); from gnuradio import soapy;"
        f"soapy.source('{SIM}', 'fc32', 1, '', '', [''], [''])"
    )
    environment = os.environ | {"SOAPY_SDR_PLUGIN_PATH": ""}
    subprocess.run([sys.executable, "-c", program], cwd=module_folder, env=environment, check=True)


def test_the_simulated_radio_tells_how_long_its_old_tuning_lasts():
    radio = radio_source(f"{SIM},stale=0.2,transfer=120000", 2.4e6)
    assert (radio.timing.settling_s, radio.timing.queue_s) == pytest.approx((0.205, 0.85))
    assert radio.usable_share == 1 and radio.can_tune(6e9) and not radio.can_tune(6.1e9)
    assert radio.retune(95e6) == radio.center_hz == 95e6


@pytest.mark.parametrize(("text", "ppm", "cause"), [("much", 0, "is not a number"), ("3", 4, "give it once")])
def test_a_doubtful_tuning_error_is_refused(text, ppm, cause):
    with pytest.raises(ValueError, match=cause):
        radio_source(f"{SIM},ppm={text}", ppm=ppm)


def test_a_corrected_radio_is_swept_through_its_command_port():
    """The simulated crystal is true, so a correction of 1000 ppm shows each station 95 kHz too high."""
    radio = radio_source(SIM, ppm=1000)
    sensor = sweep_sensor(radio.rate_hz, 94e6, 99e6, pfa=1e-6, channel_width=200e3, channel_anchor=0)
    top = chain(radio, sensor)
    top.msg_connect(sensor, "command", radio, "command")
    assert busy_mhz(run_until(top, sensor, lambda records: len(records) == 2)[-1]) == [95.0, 97.4]
    assert sensor.controller.failed_retunes == 0
