"""Debian's own SoapySDR modules, over the stand-ins. Each test needs a process of its own for that."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from live_support import PATIENCE_S, busy_mhz
from standin_support import HF_STATION, RADIOS, Station, environment, needs_standins, settings_in

from support import cli

pytestmark = needs_standins

FM = ("--channel-width", "200k", "--channel-anchor", "100k", "--pfa", "1e-6")


def trial(name, radio, *arguments, **scenario):
    """What that function in radio_trials.py returns."""
    command = [sys.executable, Path(__file__).with_name("radio_trials.py"), name, radio, *map(str, arguments)]
    done = subprocess.run(
        command, env=environment(radio, **scenario), capture_output=True, text=True, timeout=PATIENCE_S
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


def live(radio, *arguments, duration_s=0.3, variables=None, **scenario):
    done = cli(
        "live",
        *("--duration", duration_s, "--jsonl", "-", *arguments),
        env=environment(radio, **scenario) | (variables or {}),
        timeout=PATIENCE_S,
    )
    assert "Traceback" not in done.stderr
    return done, [json.loads(line) for line in done.stdout.splitlines()]


def ever_busy_mhz(records):
    return sorted({mhz for record in records for mhz in busy_mhz(record)})


@pytest.mark.parametrize(
    ("radio", "settings", "stations_mhz"),
    [
        (
            "rtlsdr",
            {"rate_hz": 2.4e6, "gain_db": 29.7, "manual_gain": 1, "transfer_bytes": 16384},
            [99.5, 100.7],
        ),
        (
            "hackrf",
            {"rate_hz": 8e6, "filter_hz": 5e6, "lna_db": 16, "vga_db": 16, "amplifier_db": 0},
            [99.5, 100.7],
        ),
        ("airspy", {"rate_hz": 2.5e6, "lna_step": 9, "mixer_step": 6, "vga_step": 10}, [99.5, 100.7]),
    ],
)
def test_the_only_radio_is_opened_with_sound_defaults(radio, settings, stations_mhz, tmp_path):
    done, records = live(radio, *FM, log=tmp_path / "log")
    assert done.returncode == 0 and "[INFO]" not in done.stderr
    assert {name: settings_in(tmp_path / "log")[name][-1] for name in settings} == settings
    assert [mhz for mhz in ever_busy_mhz(records) if abs(mhz - 100) < 2.5] == stations_mhz


@pytest.mark.parametrize(
    ("radio", "rate_hz", "usable_share"),
    [("rtlsdr", 2.56e6, 0.875), ("hackrf", 20e6, 0.6), ("airspy", 10e6, 0.8)],
)
def test_a_radio_for_a_sweep_runs_in_one_flowgraph_after_another(radio, rate_hz, usable_share):
    result = trial("run_twice", radio, stations=[Station(488e6, 150e3, 25)])
    assert (result["rate_hz"], result["usable_share"]) == (rate_hz, usable_share)
    assert result["strongest_hz"] == pytest.approx([94.9e6, 488e6], abs=20e3)


@pytest.mark.parametrize(
    ("radio", "gains"),
    [
        ("rtlsdr", [30, 40, 44]),
        ("hackrf", [32, 44, "LNA=24,VGA=6,AMP=14"]),
        ("airspy", [56, 70, "LNA=12,VGA=13"]),
    ],
)
def test_the_noise_rises_by_the_gain_that_is_reported(radio, gains):
    (first_gain_db, first_noise_db), *others = trial("noise_at_gains", radio, *gains)
    for gain_db, noise_db in others:
        assert gain_db > first_gain_db + 8
        assert noise_db - first_noise_db == pytest.approx(gain_db - first_gain_db, abs=0.4)


def test_each_stage_is_set_by_name(tmp_path):
    done, records = live("hackrf", "--gain", "lna=24,AMP=14", log=tmp_path / "log")
    settings = settings_in(tmp_path / "log")
    assert (settings["lna_db"][-1], settings["vga_db"][-1]) == (24, 16)
    assert settings["amplifier_db"][-2:] == [14, 0], "it is on until the stream stops"
    assert done.returncode == 0 and records[-1]["gain_db"] == 54


def test_a_hackrfs_amplifier_is_on_again_after_a_restart():
    first_db, second_db = trial("noise_in_two_runs", "hackrf", "AMP=14")
    assert second_db == pytest.approx(first_db, abs=0.4)


def test_a_hackrfs_transfers_are_never_left_half_read():
    counts = trial("counts_given", "hackrf")
    assert max(counts) > 0 and {count % 131072 for count in counts} == {0}


def test_a_hackrf_refuses_a_rate_at_which_it_would_alias():
    done, _ = live("hackrf", "--rate", "2M")
    assert done.returncode == 2 and "give a rate of 3 MHz or more" in done.stderr


@pytest.mark.parametrize("radio", RADIOS)
def test_the_tuning_error_is_corrected_in_every_retune_and_tag(radio):
    result = trial("corrected", radio, 200, crystal_ppm=200)
    assert result["strongest_hz"] == pytest.approx([94.9e6, 94.9e6], abs=3e3), "200 ppm are 19 kHz here"
    assert result["tagged_hz"] == pytest.approx([95.2e6, 94.5e6], abs=2)


@pytest.mark.parametrize("how", [("--ppm", "100"), ("--device", "driver=rtlsdr,ppm=100")])
def test_the_command_takes_the_tuning_error(how, tmp_path):
    done, records = live("rtlsdr", *how, "--freq", "100.01M", log=tmp_path / "log")
    assert done.returncode == 0 and records[-1]["center_hz"] == pytest.approx(100.01e6, abs=2)
    assert settings_in(tmp_path / "log")["tune_hz"][-1] == pytest.approx(100e6, abs=2)


def test_short_wave_is_refused_with_the_very_words_that_receive_it():
    options = ("--freq", "7.1M", "--channel-width", "50k", "--channel-anchor", "0", "--pfa", "1e-6")
    refused, _ = live("rtlsdr", *options)
    assert refused.returncode == 2
    done, records = live("rtlsdr", *options, "--device", refused.stderr.split("--device ")[1].strip())
    assert done.returncode == 0 and ever_busy_mhz(records) == [HF_STATION.center_hz / 1e6]


def test_a_failed_retune_is_raised_and_the_samples_go_on():
    result = trial("failed_retune", "rtlsdr", failing_tunes=[2])
    assert "failed to tune to 95.2 MHz" in result["error"] and result["center_hz"] == 100e6
    assert result["strongest_hz"] == pytest.approx(94.9e6, abs=20e3)


def test_a_hackrf_that_is_unplugged_in_a_sweep_does_not_crash_the_command():
    done, _ = live("hackrf", "--sweep", "88M:128M", duration_s=100, failing_tunes=[3], unplug_s=1)
    assert done.returncode == 1 and "the radio has given no samples" in done.stderr


def test_a_command_is_tried_again_and_a_lasting_failure_is_tagged(tmp_path):
    commands = [
        {"freq": 95.2e6},
        {"freq": 200e6},
        {"freq": 1e12},
        {"freq": "high"},
        {"freq": 91e6, "gain": 20},
    ]
    result = trial(
        "commanded", "rtlsdr", json.dumps(commands), failing_tunes=[2, 3, 5, 6, 7], log=tmp_path / "log"
    )
    assert settings_in(tmp_path / "log")["failed_tune_hz"] == [95.2e6] * 2 + [200e6] * 3
    assert result["tagged_hz"] == [100e6, 95.2e6, 91e6]
    assert result["gain_db"] == pytest.approx(20, abs=0.5)


def test_a_sweep_through_the_command_port_outlasts_failed_retunes():
    result = trial("swept", "rtlsdr", failing_tunes=[3, 6, 7, 8])
    assert result["failed_retunes"] == 1 and result["busy_mhz"][-1] == [94.9, 97.3]
    assert {mhz for sweep in result["busy_mhz"] for mhz in sweep} == {94.9, 97.3}


def test_other_threads_run_during_a_retune():
    assert trial("turns_during_retune", "rtlsdr") > 0


@pytest.mark.parametrize("radio", RADIOS)
def test_an_unplugged_radio_ends_the_run(radio):
    done, _ = live(radio, duration_s=100, unplug_s=0.5)
    # It may go during the look to either side, and then a retune fails before the samples are missed.
    assert done.returncode == 1 and "check its cable and power" in done.stderr


@pytest.mark.parametrize(
    ("radio", "fault", "device", "words"),
    [
        ("rtlsdr", "busy", "", "the RTL-SDR is busy"),
        ("rtlsdr", "kernel", "driver=rtlsdr", "sudo modprobe -r dvb_usb_rtl28xxu"),
        ("rtlsdr", "permission", "", "sudo usermod -aG plugdev"),
        ("hackrf", "busy", "", "the HackRF is busy"),
        ("hackrf", "permission", "driver=hackrf", "no permission to use the HackRF"),
        ("airspy", "kernel", "", "blacklist airspy"),
        ("rtlsdr", "", "driver=rtlsdr,serial=9", "no such radio was found"),
        ("airspy", "", "driver=rtlsdr", "no such radio was found"),
    ],
)
def test_what_keeps_a_radio_from_opening_is_named(radio, fault, device, words):
    done, _ = live(radio, "--device", device, open_fault=fault)
    assert done.returncode == 1 and words in done.stderr


@pytest.mark.parametrize("device", ["", "driver=rtlsdr"])
def test_a_missing_driver_is_named(device, tmp_path):
    done, _ = live("rtlsdr", "--device", device, variables={"SOAPY_SDR_ROOT": str(tmp_path)})
    assert done.returncode == 1 and "sudo apt install soapysdr-module-rtlsdr" in done.stderr


@pytest.mark.parametrize(("device", "status"), [("", 2), ("driver=rtlsdr,index=1", 1)])
def test_two_dongles_with_one_serial_number_are_not_taken_for_one(device, status):
    done, _ = live("rtlsdr", "--device", device, count=2)
    assert done.returncode == status and "rtl_eeprom -s 00000002" in done.stderr


def test_a_baseline_is_taken_at_the_gain_of_its_stages(tmp_path):
    options = (
        "--device",
        "airspy",
        "--gain",
        "VGA=12",
        "--ppm",
        "2",
        "--duration",
        "0.2",
        "--out",
        tmp_path / "b",
    )
    done = cli("baseline", *options, env=environment("airspy"), timeout=PATIENCE_S)
    assert done.returncode == 0 and "give --gain" not in done.stderr
    assert json.loads((tmp_path / "b").read_text())["gain_db"] == 63.3
