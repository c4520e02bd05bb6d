"""docs/own-detector.md, run as it is written."""

import json
import re
import subprocess

import numpy as np
from gnuradio.specsense import BUSY
from live_support import run_until

from support import ROOT, column

OPENING = "./run gnuradio-companion examples/own_model.grc"


def test_the_guide_leads_from_a_data_set_to_a_flowgraph(tmp_path, build, compiled_examples, monkeypatch):
    script = "".join(re.findall(r"```sh\n(.*?)```", (ROOT / "docs/own-detector.md").read_text(), re.DOTALL))
    (tmp_path / "run").write_text('#!/bin/sh\nexec "$@"\n')  # The tests are in its environment already
    (tmp_path / "run").chmod(0o755)
    assert script.endswith(OPENING + "\n")
    subprocess.run(["bash", "-e"], input=script.replace(OPENING, ""), text=True, cwd=tmp_path, check=True)

    mine, _, energy = json.loads((tmp_path / "runs/scores.json").read_text())["models"]
    faint = [
        {step["snr_db"]: step["busy"]["share"] for step in each["when_busy_by_snr"]}
        for each in (mine, energy)
    ]
    assert mine["false_alarms"] < 0.05 and faint[0][-6] > faint[1][-6] + 0.05

    (tmp_path / "examples").mkdir()
    monkeypatch.chdir(tmp_path / "examples")
    top = build(compiled_examples, "own_model")
    top.throttle.set_sample_rate(1e9)
    records = run_until(top, top.sensor, lambda records: len(records) == 100)
    duty = np.mean(column(records) == BUSY, axis=0)
    assert records[0]["run"]["model"] == "mine"
    assert duty[1] > 0.9 and duty[[5, 7, 12, 14]].max() < 0.1
