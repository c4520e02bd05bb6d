"""Intervals, the ROC curve and boxes against independent references, and the command that reports them."""

import json
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from gnuradio.specsense import BUSY, FREE, UNKNOWN
from gnuradio.specsense.sensing.model import model_path
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom

from specsense_train import Emitter, Receiver, Scene, evaluate, simulate
from specsense_train.data.annotations import Box
from specsense_train.evaluation.boxes import match_boxes
from specsense_train.evaluation.cells import Cells
from specsense_train.evaluation.rates import exact_interval, rate_of
from specsense_train.evaluation.scores import scores_of
from support import cli


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("events", "trials"), [(1, 10), (36, 50_000), (16_500, 50_000)])
def test_each_end_of_an_interval_leaves_its_tail(events, trials):
    low, high = exact_interval(events, trials)
    assert binom.sf(events - 1, trials, low) == pytest.approx(0.025)
    assert binom.cdf(events, trials, high) == pytest.approx(0.025)


def test_an_interval_reaches_the_end_when_all_trials_agree():
    assert exact_interval(0, 100) == pytest.approx([0, 1 - 0.025**0.01])
    assert exact_interval(100, 100) == pytest.approx([0.025**0.01, 1])


@pytest.mark.parametrize("likeness", [0.5, 5, 1e6])  # From scenes that are all or nothing, to none alike
def test_intervals_hold_the_true_rate_when_the_frames_of_a_scene_are_alike(likeness):
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(40), 50)
    chances = rng.beta(0.3 * likeness, 0.7 * likeness, (400, 40))
    intervals = np.array([rate_of(rng.random(2000) < each[groups], groups).interval for each in chances])
    assert 0.93 < np.mean((intervals[:, 0] < 0.3) & (intervals[:, 1] > 0.3)) < 0.995


def cells_of(probability, busy, state=None):
    probability, busy = np.reshape(probability, (-1, 1)), np.reshape(busy, (-1, 1))
    state = np.where(probability > 0.5, BUSY, FREE) if state is None else np.reshape(state, (-1, 1))
    return Cells(None, None, state, None, probability, np.zeros(busy.shape), busy, ~busy)


def test_unknown_cells_are_counted_apart():
    state = [BUSY] * 5 + [UNKNOWN] * 3 + [FREE] * 2 + [BUSY] + [UNKNOWN] * 4 + [FREE] * 15
    scores = scores_of("model", [cells_of(np.full(30, 0.5), np.arange(30) < 10, state)])
    counts = [[rate.count for rate in vars(each).values()] for each in (scores.when_busy, scores.when_free)]
    assert counts == [[5, 3, 2], [1, 4, 15]] and (scores.pd, scores.false_alarms) == (0.5, 0.05)


def test_the_roc_curve_is_that_of_two_gaussians():
    rng, busy = np.random.default_rng(0), np.arange(400_000) % 2 == 0
    scores = scores_of("model", [cells_of(1 / (1 + np.exp(-rng.normal(3 * busy))), busy)])
    assert [scores.pd_at(rate) for rate in (0.001, 0.01, 0.1)] == pytest.approx(
        [0.464, 0.750, 0.957], abs=0.02
    )


def test_cells_that_tie_at_the_top_give_a_straight_line_and_not_nothing():
    probability = np.r_[np.ones(500), np.zeros(500), np.ones(10), np.zeros(990)]
    scores = scores_of("model", [cells_of(probability, np.arange(2000) < 1000)])
    assert [scores.pd_at(0.001), scores.pd_at(0.01)] == pytest.approx([0.05, 0.5])


def signal(start, end, low_hz, high_hz):
    return SimpleNamespace(sample_start=start, sample_end=end, low_hz=low_hz, high_hz=high_hz)


def overlap(first, second):
    """By counting the points of a grid."""
    one, other = ({(t, f) for t in range(*each[:2]) for f in range(*each[2:])} for each in (first, second))
    return len(one & other) / len(one | other)


spans = st.tuples(st.integers(0, 12), st.integers(4, 24)).map(lambda each: (each[0], sum(each)))
boxes = st.tuples(spans, spans).map(lambda each: each[0] + each[1])


@given(boxes, st.lists(boxes, max_size=8))
def test_a_box_is_found_once_if_a_signal_shares_half_of_their_union(true, listed):
    matches = match_boxes([Box(*true, 0)], [signal(*each) for each in listed], fft_size=4, rate_hz=4)
    is_found = any(overlap(true, each) >= 0.5 for each in listed)
    assert (matches.found[0], matches.right.sum(), len(matches.right)) == (is_found, is_found, len(listed))


def test_a_carrier_can_be_found_and_an_annotation_without_frequencies_blames_no_signal():
    truth = [Box(0, 10_000, 5e3, 5e3, 20), Box(20_000, 30_000, np.nan, np.nan, np.nan)]
    listed = [signal(0, 10_000, 3.5e3, 6.5e3), signal(21_000, 25_000, 0, 9e3), signal(40_000, 45_000, 0, 9e3)]
    matches = match_boxes(truth, listed, fft_size=1024, rate_hz=1.024e6)
    assert (matches.found.tolist(), matches.right.tolist()) == ([True], [True, False])


def packets():
    timing = {"on_s": 0.03, "off_s": 0.07, "periodic": True, "start_s": 0.05, "ramp_s": 2e-4}
    emitters = [Emitter("qpsk", -2e5, 5e4, 15, **timing), Emitter("gmsk", 3e5, 3e4, -25, **timing)]
    return Scene(1e6, 1e8, 0.5, 0, Receiver(), emitters)


def test_clear_packets_are_found_as_boxes_and_buried_ones_are_not():
    boxes = evaluate(None, packets(), progress=False)[0].boxes
    assert {db: (rate.count, rate.trials) for db, rate in boxes.recall_by_snr_db.items()} == {
        -12: (0, 5),
        12: (5, 5),
    }
    assert (boxes.precision.share, boxes.recall.share) == (1, 0.5)


def edited(folder, change):
    path = simulate(packets()).save(folder / "air")
    meta = json.loads(path.read_text())
    for annotation in meta["annotations"]:
        change(annotation)
    path.write_text(json.dumps(meta))
    return path


def test_without_true_snrs_every_model_has_every_busy_cell_in_the_same_step(tmp_path):
    path = edited(tmp_path, lambda annotation: annotation.pop("specsense:snr_db"))
    all_scores = evaluate(["paper", "field"], path, progress=False)
    steps = [{db: each.busy.trials for db, each in s.when_busy_by_snr_db.items()} for s in all_scores]
    assert steps[0] == steps[1] == steps[2] and sum(steps[0].values()) == all_scores[0].when_busy.busy.trials
    unknown = [each.unknown.count for each in all_scores[0].when_busy_by_snr_db.values()]
    assert sum(unknown) == all_scores[0].when_busy.unknown.count > 0


def test_annotations_that_all_lie_outside_the_span_are_refused(tmp_path):
    path = edited(tmp_path, lambda each: each.update({key: 150e6 for key in each if "freq" in key}))
    with pytest.raises(ValueError, match="only outside its span, as at 150 MHz"):
        evaluate(None, path, progress=False)


def test_the_command_compares_models_and_its_table_and_file_agree(tmp_path):
    simulate(packets()).save(tmp_path / "air")
    (tmp_path / "other").mkdir()
    shutil.copyfile(model_path("field"), tmp_path / "other/field.onnx")
    asked = ("evaluate", ".", "--model", "field", "--model", "other/field.onnx", "--json", "scores.json")
    done = cli(*asked, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    models = json.loads((tmp_path / "scores.json").read_text())["models"]
    assert [each.pop("model") for each in models] == ["field", "other/field.onnx", "energy"]
    assert models[0] == models[1] != models[2]
    rows = {line[:34].strip(): line[34:].split() for line in done.stdout.splitlines()}
    assert rows["detected"][::2] == [f"{each['when_busy']['busy']['share']:.1%}" for each in models]
    roc = [{point["false_alarms"]: point["pd"] for point in each["roc"]} for each in models]
    assert rows["0.001 false alarms"] == [f"{each[0.001]:.1%}" for each in roc]
    assert "exists" in cli(*asked, cwd=tmp_path).stderr


@pytest.mark.parametrize(
    ("models", "cause"), [(["field", "field"], "given twice"), (["field", "absent.onnx"], "no model")]
)
def test_a_wrong_list_of_models_is_refused(models, cause):
    with pytest.raises(ValueError, match=cause):
        evaluate(models, scenes=1)
