"""The pipeline as a user's program calls it, and what one output's trouble costs the others."""

import json
import re
import sys
import threading
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from gnuradio import specsense
from gnuradio.specsense import outputs
from gnuradio.specsense.station.delivery import QUEUE_RECORDS, Delivery
from live_support import FAST_SIM
from survey_support import grid, read_csv, records, typed

from support import FRAME, RATE, ROOT, band_signal, noise

FRAMES = 12
SETTINGS = specsense.Settings(integration=FRAME / RATE, pfa=1e-6)


@pytest.fixture(autouse=True)
def recording(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    count = FRAMES * FRAME
    (0.05 * (noise(count) + band_signal(count, 11, 20) * (np.arange(count) >= count / 2))).tofile("air.cf32")
    return specsense.open_recording(tmp_path / "air.cf32", rate_hz=RATE, center_hz=100e6)


def logged(path):
    with open(path) as file:
        return [json.loads(line) for line in file]


def test_the_program_in_the_manual_runs(capsys):
    program = re.search(r"```python\n(.*?)```", (ROOT / "docs/pipeline.md").read_text(), re.S)[1]
    assert len([line for line in program.splitlines() if line]) <= 5
    exec(program.replace("examples/", f"{ROOT}/examples/"), {})
    assert logged("air.jsonl") and read_csv("air.csv") and "duty_cycle" in capsys.readouterr().out


def test_files_and_functions_get_every_record(recording):
    seen = []
    chosen = [outputs.Log("a.jsonl"), outputs.Statistics("a.csv"), seen.append]
    totals = specsense.Pipeline(recording, SETTINGS, chosen, name="roof").run()
    assert totals.frames == len(seen) == len(logged("a.jsonl")) == FRAMES
    assert totals.bands()[11].duty_cycle == pytest.approx(0.5)
    assert float(read_csv("a.csv")[11]["duty_cycle"]) == 0.5
    assert {each.sensor for each in seen} == {"roof"}
    assert seen[-1].power[11] / seen[-1].noise[11] == pytest.approx(1 + 0.8 * 100, rel=0.25)


def test_each_file_and_the_report_say_how_they_were_made(recording, monkeypatch, tmp_path):
    monkeypatch.setattr("gnuradio.specsense.outputs.report.page.picture_png", lambda *_: b"png")
    chosen = [outputs.Log("a.jsonl", rotate_bytes=3000), outputs.Report("a.html")]
    specsense.Pipeline(recording, SETTINGS, chosen).run()
    parts = [logged(path) for path in sorted(tmp_path.glob("a.*.jsonl"))]
    assert len(parts) > 2 and not any("run" in record for part in parts for record in part[1:])
    expected = {"version": specsense.__version__, "input": "air.cf32", "model": "field", "pfa": 1e-6}
    assert all(part[0]["run"].items() >= expected.items() for part in parts)
    assert (
        "from air.cf32, with the model field, at a false-alarm rate of 1e-06"
        in (tmp_path / "a.html").read_text()
    )


@pytest.mark.parametrize(
    "settings", [specsense.Settings(pfa=1e-4), specsense.SweepSettings(sweep=(99e6, 102e6), pfa=1e-4)]
)
def test_a_radio_is_sensed_for_a_duration(settings):
    radio = specsense.radio_source(FAST_SIM, gain=21)
    specsense.Pipeline(radio, settings, [outputs.Log("a.jsonl", period=60)], duration=0.1).run()
    run = logged("a.jsonl")[0]["run"]
    assert (run["device"], run["gain_db"], run["pfa"]) == (FAST_SIM, 21, 1e-4)


def test_a_failed_output_is_reported_once_and_the_others_are_whole(recording):
    def broken(record):
        raise KeyError("mine")

    told = []
    pipeline = specsense.Pipeline(
        recording,
        SETTINGS,
        [broken, outputs.Log("a.jsonl")],
        on_failure=lambda *failure: told.append(failure),
    )
    with pytest.raises(specsense.OutputError, match="broken failed"):
        pipeline.run()
    assert [type(error) for _, error in told] == [KeyError] and len(logged("a.jsonl")) == FRAMES


def test_an_output_serves_one_run(recording):
    output = outputs.Statistics("a.csv", overwrite=True)
    specsense.Pipeline(recording, SETTINGS, [output]).run()
    with pytest.raises(ValueError, match="a new one for each run"):
        specsense.Pipeline(recording, SETTINGS, [output]).run()


def test_a_new_output_needs_only_an_option_and_its_writing(recording):
    @dataclass
    class Count(outputs.FileOutput):
        frames: int = 0

        def write(self, record):
            self.frames += 1

        def close(self):
            self.path.write_text(str(self.frames))

    for _ in range(2):
        specsense.Pipeline(recording, SETTINGS, [Count("count.txt", append=True)]).run()
    assert Path("count.txt").read_text() == Path("count-2.txt").read_text() == str(FRAMES)


@pytest.mark.parametrize(
    "mistake",
    [
        {"settings": [print]},
        {"outputs": ["a.jsonl"]},
        {"source": np.zeros(9)},
        {"duration": 0},
        {"duration": "1h"},
    ],
)
def test_a_mistake_is_refused_when_the_pipeline_is_made(mistake, recording):
    with pytest.raises((TypeError, ValueError), match=r"Settings|not an output|a source is|duration|1h"):
        specsense.Pipeline(**{"source": recording} | mistake)


def test_settings_may_be_given_as_they_are_typed():
    assert specsense.Settings(channel_width="25k", integration="5ms") == specsense.Settings(
        channel_width=25e3, integration=0.005
    )


def test_a_function_that_exits_is_a_failed_output(recording):
    with pytest.raises(specsense.OutputError, match="SystemExit"):
        specsense.Pipeline(recording, SETTINGS, [sys.exit]).run()


def test_ctrl_c_in_a_program_finishes_the_outputs_and_goes_on_its_way():
    seen = []

    def tick():
        if seen:
            raise KeyboardInterrupt

    pipeline = specsense.Pipeline(
        specsense.radio_source(FAST_SIM), None, [outputs.Statistics("a.csv"), seen.append]
    )
    with pytest.raises(KeyboardInterrupt):
        pipeline.run(tick)
    assert len(read_csv("a.csv")) == 16


class Keeper(outputs.Output):
    """Takes nothing until it is released."""

    def __init__(self, released=False):
        self.records, self.released, self.took = [], threading.Event(), threading.Semaphore(0)
        if released:
            self.released.set()

    def write(self, record):
        assert self.released.wait(60)
        self.records.append(record)
        self.took.release()


def test_live_an_output_that_hangs_loses_only_its_own_records_and_counts_them():
    slow, quick = Keeper(), Keeper(released=True)
    delivery = Delivery([slow, quick], live=True, batch=1, on_failure=print)
    *entries, last = typed(records(grid("." * 3 * QUEUE_RECORDS)))
    for record in entries:
        delivery(record)
        quick.took.acquire()
    [(_, missed)] = delivery.missed()
    slow.released.set()
    for _ in range(len(entries) - missed):
        slow.took.acquire()
    delivery(last)
    delivery.finish(print)
    assert len(quick.records) == 3 * QUEUE_RECORDS and not quick.records[-1].dropped_frames
    assert slow.records[-1].dropped_frames == missed == 3 * QUEUE_RECORDS - len(slow.records) > QUEUE_RECORDS


def test_a_file_waits_for_a_slow_output_and_loses_nothing():
    slow = Keeper()
    delivery = Delivery([slow], live=False, batch=64, on_failure=print)
    for index, record in enumerate(typed(records(grid("." * 3 * QUEUE_RECORDS)))):
        if index == QUEUE_RECORDS:
            slow.released.set()
        delivery(record)
    delivery.finish(print)
    assert len(slow.records) == 3 * QUEUE_RECORDS
    assert all(a.sample_start < b.sample_start for a, b in pairwise(slow.records))
