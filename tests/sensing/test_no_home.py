"""A system service may have no home folder, and no temporary one."""

import json
import os
import subprocess
import sys

import pytest
from live_support import FAST_SIM

from support import FRAME, cli, noise

NOWHERE = "/dev/null/folder"
SERVICES = {
    "missing": {"HOME": NOWHERE},
    "read-only": {"HOME": "/proc"},
    "unset, and no temporary folder": {"TMP": NOWHERE, "TMPDIR": NOWHERE},
}


def environment(**variables):
    kept = {key: value for key, value in os.environ.items() if key != "HOME" and not key.startswith("XDG_")}
    return kept | variables


@pytest.fixture
def scan(tmp_path):
    noise(4 * FRAME).tofile(tmp_path / "air.cf32")
    return "scan", tmp_path / "air.cf32", "--rate", "1M"


@pytest.mark.parametrize("service", SERVICES)
def test_scan_and_live_run_without_complaint(service, scan):
    for command in (scan, ("live", "--device", FAST_SIM, "--duration", 0.05)):
        done = cli(*command, "--jsonl", "-", env=environment(**SERVICES[service]))
        assert done.returncode == 0, done.stderr
        assert [json.loads(line) for line in done.stdout.splitlines()]
        assert NOWHERE not in done.stderr and "/proc" not in done.stderr


def test_plans_are_measured_once_and_damaged_wisdom_is_replaced(scan, tmp_path):
    wisdom = tmp_path / ".cache/gr-specsense/fftw_wisdom"
    wisdom.parent.mkdir(parents=True)
    wisdom.write_text("(fftw-3")
    files = []
    for _ in range(2):
        assert cli(*scan, env=environment(HOME=str(tmp_path))).returncode == 0
        files.append(wisdom.stat().st_ino)
    assert "fftwf_wisdom" in wisdom.read_text() and files[0] == files[1]
    assert list(wisdom.parent.iterdir()) == [wisdom]


def test_programs_that_start_together_give_the_same_spectrum_to_the_last_bit(tmp_path):
    program = (
        "import sys, numpy\n"
        "from gnuradio import blocks, gr, specsense\n"
        "iq = numpy.random.default_rng(0).standard_normal(2 * 4096).view(complex)\n"
        "top, sink = gr.top_block(), blocks.vector_sink_f(2048)\n"
        "top.connect(blocks.vector_source_c(iq), specsense.psd(1e6, 0, 2048, 4e-3), sink)\n"
        "top.run()\n"
        "print(sink.data())"
    )
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path)}
    programs = [
        subprocess.Popen([sys.executable, "-c", program], env=environment, stdout=subprocess.PIPE)
        for _ in range(4)
    ]
    (spectrum,) = {each.communicate()[0] for each in programs}
    assert spectrum.count(b",") == 2047
