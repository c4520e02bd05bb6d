"""`specsense reproduce`, as users run it."""

import json

import numpy as np
import pytest
from gnuradio import specsense

from specsense_train.papers.narrowband.plan import NarrowbandRequest
from specsense_train.papers.wideband.plan import WidebandRequest
from support import cli, column, noise, records_of, sense, source_of


def reproduce(out, *arguments):
    done = cli("reproduce", *arguments, "--out", out)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads((out / "results.json").read_text()) if "--export" not in arguments else None


def pictures(folder):
    return sorted(path.stem for path in folder.glob("*.png"))


def test_quick_wideband_runs_every_part_and_one_cell_comes_from_its_cache(tmp_path):
    rows = reproduce(tmp_path, "wideband", "--quick")
    assert {row["part"] for row in rows} == {"cases", "transfer", "volume", "iq"}
    assert pictures(tmp_path) == ["attention", "pd", "roc", "timing", "volume"]
    pd = {row["model"]: row["pd"] for row in rows if row["part"] == "cases"}
    assert 0.1 < min(pd.values()) < pd["deepsense"] < pd["ceiling"]

    written = {path: path.stat().st_mtime_ns for path in (tmp_path / "cache").rglob("*.*")}
    one = reproduce(tmp_path, "wideband", "--quick", "--case", 3, "--snr=-4", "--models", "transformer")
    assert [(row["case"], row["snr_db"], row["model"], row["pd"]) for row in one] == [
        (3, -4, "transformer", pd["transformer"])
    ]
    assert written == {path: path.stat().st_mtime_ns for path in (tmp_path / "cache").rglob("*.*")}


def test_each_part_heeds_the_models_cases_and_snrs_asked_for(tmp_path):
    asked = ("--models", "mini", "--case", 2, "--snr=-2")
    rows = reproduce(tmp_path, "wideband", "--quick", "--parts", "attention,volume,transfer", *asked)
    maps = json.loads((tmp_path / "attention.json").read_text())
    assert {(row["model"], row["case"], row["snr_db"]) for row in rows + maps} == {("mini", 2, -2)}
    assert len(maps) == 1 and np.shape(maps[0]["influence"]) == (10, 10) and "attention" not in maps[0]
    assert not list(tmp_path.rglob("*transformer*"))


def test_quick_narrowband_runs_every_architecture_and_lists_the_rest_as_not_run(tmp_path):
    rows = reproduce(tmp_path, "narrowband", "--quick")
    assert pictures(tmp_path) == ["costs", "misses"]
    assert len(rows) == 3 + 7 * 3
    for row in rows:
        assert (row["status"] == "not run") == (row["size"] not in (None, 1000))
        if row["repeats"]:
            low, high = row["best_miss_interval"]
            assert low <= row["best_miss_rate"] <= high
            assert row["runs"][0]["pfa"] < 0.03


def test_cells_side_by_side_give_what_they_give_in_turn(tmp_path):
    asked = (
        "narrowband",
        "--quick",
        "--models",
        "fc",
        "cnn-4",
        "correlator-20dB",
        "--repeats",
        2,
        "--epochs",
        3,
    )
    in_turn, together = (reproduce(tmp_path / str(jobs), *asked, "--jobs", jobs) for jobs in (1, 4))
    assert together == in_turn
    assert [run["epochs"] for row in together if row["size"] == 1000 for run in row["runs"]] == [3] * 4


def test_all_wideband_networks_export_and_run_in_the_sensor(tmp_path):
    reproduce(tmp_path, "wideband", "--quick", "--export")
    for model in ("transformer", "deepsense", "mini"):
        states = column(
            sense(noise(20 * 5440), integration=5440 / 1e6, samp_rate=1e6, model=tmp_path / f"{model}.onnx")
        )
        assert states.shape == (20, 10)
        assert np.mean(states == specsense.FREE) > 0.9


def test_all_narrowband_architectures_export_and_run_in_the_block(tmp_path):
    reproduce(tmp_path, "narrowband", "--quick", "--export")
    for model in ("fc-4x64", "cnn-4", "lstm-6", "bilstm-4"):
        detector = specsense.narrowband_detector(
            1e6, noise_db=-8.7, pfa=0.1, model=tmp_path / f"{model}.onnx"
        )
        states = column(records_of(source_of(noise(1000 * 221)), detector))
        assert np.mean(states == specsense.BUSY) == pytest.approx(0.1, abs=0.04)


def test_the_full_effort_is_the_papers(tmp_path):
    narrowband = NarrowbandRequest(tmp_path, "full")
    assert {(cell.size, len(narrowband.runs_of(cell))) for cell in narrowband.cells()} == {
        (1_000, 10),
        (100_000, 10),
        (8_000_000, 5),
    }
    cells = WidebandRequest(tmp_path, "full").cells("cases")
    assert {(cell.max_epochs, cell.stop_after, cell.training_examples) for cell in cells} == {
        (100, None, 7168),
        (100, None, 6400),
    }


@pytest.mark.parametrize(
    ("kind", "options", "cause"),
    [
        (WidebandRequest, {"cases": (5,)}, "no case 5; choose from 1, 2, 3, 4"),
        (WidebandRequest, {"models": ("cnn",)}, "no model 'cnn'; choose from transformer"),
        (WidebandRequest, {"snrs_db": (np.nan,)}, "out of range"),
        (WidebandRequest, {"parts": ("timing",), "models": ("energy",)}, "about networks"),
        (WidebandRequest, {"parts": ("attention",), "models": ("energy",)}, "about networks"),
        (NarrowbandRequest, {"sizes": (500,)}, "size 500"),
        (NarrowbandRequest, {"repeats": 0}, "1 or more"),
        (NarrowbandRequest, {"epochs": 0}, "1 or more"),
        (WidebandRequest, {"jobs": 31}, "1 to 30"),
        (NarrowbandRequest, {"models": ("lstm-128",), "sizes": (1000,)}, "does not train lstm-128"),
    ],
)
def test_bad_requests_name_their_cause(tmp_path, kind, options, cause):
    with pytest.raises(ValueError, match=cause):
        kind(tmp_path, **options)
