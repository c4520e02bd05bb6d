"""Each fault is staged with a stand-in module that fails just as the real one does."""

import os
import subprocess
import sys

import pytest
from standin_support import environment as over_standin
from standin_support import needs_standins

from support import ROOT, cli

NUMPY_2 = "A module that was compiled using NumPy 1.x cannot be run in NumPy 2.0.0"
PYBIND = 'generic_type: type "psd" referenced unknown base type "gr::block"'


def test_a_sound_installation_passes():
    done = cli("doctor")
    assert done.returncode == 0 and "FAULT" not in done.stdout and "Model:     field" in done.stdout


@pytest.mark.parametrize(
    ("files", "mend"),
    [
        ({"__init__.py": f"raise ImportError({NUMPY_2!r})"}, "numpy<2"),
        (
            {
                "__init__.py": "",
                "gr.py": "def version(): return '3.10'",
                "blocks.py": "vector_source_f = list",
                "specsense.py": f"raise ImportError({PYBIND!r})",
            },
            "pybind11",
        ),
    ],
)
def test_a_mismatch_is_named(files, mend, tmp_path):
    (tmp_path / "gnuradio").mkdir()
    for name, text in files.items():
        (tmp_path / "gnuradio" / name).write_text(text)
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    done = cli("doctor", env=environment)
    assert done.returncode == 1 and mend in done.stdout
    assert "specsense doctor" in cli("scan", "x.cf32", env=environment).stderr


@needs_standins
@pytest.mark.parametrize(
    ("radio", "scenario", "status", "words"),
    [
        (
            "rtlsdr",
            {"count": 2},
            0,
            ["serial=00000001 (Generic RTL2832U OEM :: 00000001) opens", "rtl_eeprom"],
        ),
        ("rtlsdr", {"open_fault": "kernel"}, 1, ["FAULT Radio:     the kernel's driver dvb_usb_rtl28xxu"]),
        ("airspy", {"open_fault": "permission"}, 1, ["FAULT Radio:     you have no permission"]),
        ("hackrf", {"open_fault": "busy"}, 0, ["note  Radio:     the HackRF is busy"]),
    ],
)
def test_each_radio_is_tried(radio, scenario, status, words):
    done = cli("doctor", env=over_standin(radio, **scenario))
    assert done.returncode == status and all(each in done.stdout for each in words), done.stdout


@needs_standins
def test_a_radio_without_its_driver_is_a_fault(tmp_path):
    done = cli("doctor", env=over_standin("hackrf") | {"SOAPY_SDR_ROOT": str(tmp_path)})
    assert done.returncode == 1 and "there is no driver for RTL-SDR or HackRF or Airspy" in done.stdout
    assert (
        "the HackRF's driver is not installed: run `sudo apt install soapysdr-module-hackrf`" in done.stdout
    )


def test_a_python_without_gnu_radio_is_named(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path], check=True)
    command = [tmp_path / "bin/python", "-m", "specsense_cli", "doctor"]
    done = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | {"PYTHONPATH": ROOT / "apps"}
    )
    assert done.returncode == 1 and "--system-site-packages" in done.stdout


def test_blocks_that_companion_cannot_find_are_named():
    pytest.importorskip("gnuradio.grc")
    done = cli("doctor", env=os.environ | {"GRC_BLOCKS_PATH": "", "GR_CONF_GRC_GLOBAL_BLOCKS_PATH": "none"})
    assert (
        "cannot find the blocks" in done.stdout and f"GRC_BLOCKS_PATH={ROOT.resolve() / 'grc'}" in done.stdout
    )


def test_the_callers_own_files_are_not_imported(tmp_path):
    (tmp_path / "random.py").write_text("raise SystemExit('imported')")
    assert cli("scan", "--help", cwd=tmp_path).returncode == 0


def test_run_keeps_the_folder_the_status_and_standard_output(tmp_path):
    done = subprocess.run(
        [ROOT / "run", "sh", "-c", "pwd; exit 7"], cwd=tmp_path, capture_output=True, text=True
    )
    assert (done.returncode, done.stdout) == (7, f"{tmp_path}\n")


@pytest.mark.parametrize("command", [["doctor"], ["scan", "-", "--format", "cu8", "--rate", "1M"]])
def test_onnx_runtime_makes_no_identifier_and_queues_no_reports(command, tmp_path):
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("ORT_", "XDG_", "CI"))}
    done = cli(*command, env=kept | {"HOME": str(tmp_path)}, input="abcdefg" * 9000)
    assert done.returncode == 0, done.stderr
    assert not [path for path in tmp_path.rglob("*") if "onnxruntime" in path.name.lower()]
