"""Each rule of the noise floor, on spectra whose true floor is known. docs/detection.md names them."""

import numpy as np
import pytest
from gnuradio.specsense.specsense_python import Doubt, FeatureExtractor, Welch
from hypothesis import given
from hypothesis import strategies as st

from support import FRAME, flat_signal, keyed, noise

F = np.arange(-512, 512) / 1024
AVERAGES = 30
FILTER = 1 / (1 + (F / 0.4) ** 12)
CONVERTER = 0.03
FLOOR = FILTER + CONVERTER


def box(low, high, snr_db):
    return 10 ** (snr_db / 10) * ((low <= F) & (high > F))


def track(*stretches, fixed_gain=False, planes=("frame_over_quiet",), distortion=None, frame_s=0.01):
    """Each stretch is a number of frames and their mean spectrum. Gives planes, floors and doubts."""
    means = np.concatenate([np.broadcast_to(mean, (frames, len(F))) for frames, mean in stretches])
    # Fewer averages than a Hann window gives in a bin, so that sums over bins vary as its do.
    pairs = np.random.default_rng(0).gamma(AVERAGES, 1 / AVERAGES, (len(means), len(F) // 2))
    extractor = FeatureExtractor(len(F), list(planes), fixed_gain)
    found, _, floors, doubts = extractor.extract(
        means * pairs.repeat(2, axis=1), AVERAGES, range(len(means)), distortion=distortion, frame_s=frame_s
    )
    return found, floors, np.array(doubts)


def error_db(floors, truth):
    """The worst of 16 bands."""
    return np.abs(10 * np.log10((floors / truth).reshape(*floors.shape[:-1], 16, -1).mean(-1))).max()


SHAPES = {
    "flat": np.ones(len(F)),
    "filter": FLOOR,
    "dome": 1 / (1 + (F / 0.25) ** 4) + 0.1,
    "raised edges": 10 ** (0.6 * (2 * F) ** 8),
    "tilt": FLOOR * 10 ** (0.4 * F),
    "DC blocker": FLOOR * (F**2 + 1e-7) / (F**2 + 0.004**2),
    "software filter": 1 / (1 + (F / 0.38) ** 120) + 1e-6,
}


@pytest.mark.parametrize("shape", SHAPES)
def test_a_receivers_own_shape_is_floor(shape):
    """To within half of what would keep a band from being free."""
    floor = track((20, SHAPES[shape]))[1][-1]
    power = SHAPES[shape].reshape(16, -1).mean(1)
    assert 10 * np.log10(power / floor.reshape(16, -1).mean(1)) == pytest.approx(0, abs=3)


@pytest.mark.parametrize(
    "air",
    [
        box(-0.2, -0.19, 40),
        box(0.05, 0.33, 3),
        box(-0.12, 0.2, 25),
        box(-0.5, 0.1, 15),
        box(-0.5, -0.28, 20) + box(0.25, 0.5, 20),
        box(-0.3, 0.3, 12),
        box(-0.5, 0.31, 35),
        sum(
            box(low, low + 0.014, 10 + index * 7 % 25)
            for index, low in enumerate(np.arange(-0.5, 0.5, 0.021))
        ),
    ],
)
def test_the_floor_runs_under_signals_that_were_always_on(air):
    assert error_db(track((20, 1 + air))[1][-1], 1) < 1


@pytest.mark.parametrize("front_end_db", [-2, 2])
def test_wander_leaves_the_converters_noise_as_it_was(front_end_db):
    moved = 10 ** (front_end_db / 10) * FILTER + 0.1
    planes, floors, doubts = track((60, FILTER + 0.1), (1, moved))
    assert error_db(floors[-1], moved) < 0.5 and set(doubts) == {Doubt.none}
    assert np.abs(planes[-1].reshape(16, -1).mean(1)).max() < 0.35


@given(st.floats(-30, -4), st.integers(1, 300), st.booleans())
def test_after_a_dip_the_floor_is_as_it_was(depth_db, frames, fixed_gain):
    dipped = 10 ** (depth_db / 10) * FILTER + CONVERTER
    planes, floors, doubts = track((30, FLOOR), (frames, dipped), (3, FLOOR), fixed_gain=fixed_gain)
    assert doubts[30] == Doubt.gain_dip and set(doubts[-3:]) == {Doubt.none}
    assert error_db(floors[-3:], FLOOR) < 1 and abs(planes[-3:].mean()) < 0.1


@pytest.mark.parametrize("fixed_gain", [False, True])
def test_a_fall_that_lasts_becomes_the_floor(fixed_gain):
    _, floors, doubts = track((30, FLOOR), (520, FLOOR / 10), (5, FLOOR), fixed_gain=fixed_gain)
    assert set(doubts[51:550]) == {Doubt.none} and error_db(floors[549], FLOOR / 10) < 1
    if fixed_gain:
        assert error_db(floors[-1], FLOOR / 10) < 1
    else:
        assert doubts[-1] == Doubt.floor_rise


@given(st.floats(4, 35), st.integers(1, 60), st.sampled_from([0.001, 0.01, 0.1]))
def test_a_rise_with_the_gains_shape_is_in_doubt_and_is_the_floor_within_a_second(rise_db, before, frame_s):
    raised, second = 10 ** (rise_db / 10) * FILTER + CONVERTER, round(1 / frame_s)
    _, floors, doubts = track((before, FLOOR), (second + 3, raised), frame_s=frame_s)
    assert np.mean(doubts[before:][: second // 2] == Doubt.floor_rise) > 0.9
    assert set(doubts[-3:]) == {Doubt.none} and error_db(floors[-1], raised) < 1.5


@pytest.mark.parametrize(
    ("raised", "fixed_gain"),
    [
        (10 * FLOOR, True),
        (FLOOR + FILTER * box(-0.36, 0.36, 10), False),
        (FLOOR + FILTER * 10 ** (1.2 + 0.4 * F), False),
    ],
)
def test_any_other_rise_never_becomes_the_floor(raised, fixed_gain):
    assert error_db(track((30, FLOOR), (600, raised), fixed_gain=fixed_gain)[1][-1], FLOOR) < 1


@pytest.mark.parametrize("length", [30, 150])
def test_a_rise_that_goes_again_was_a_signal_until_it_far_outlasts_that(length):
    on, off = (length, 30 * FLOOR), (40, FLOOR)
    _, floors, _ = track(off, on, off, on, off, (400, 30 * FLOOR))
    second = slice(80 + length, 80 + 2 * length)
    assert error_db(floors[second], FLOOR) < 1
    assert error_db(floors[-1], 30 * FLOOR) < 1


def test_where_part_of_the_span_stayed_a_fall_is_a_signal_going_off():
    _, floors, doubts = track((10, 1 + box(-0.44, 0.44, 6)), (3, 1), (200, 1 + box(-0.44, 0.44, 6)))
    assert set(doubts) == {Doubt.none} and error_db(floors[-1], 1) < 1.5


@pytest.mark.parametrize("width", [0.88, 1])
def test_the_floor_shows_between_packets(width):
    spans = [(start, start + 40_000) for start in range(0, 60 * FRAME - 40_000, 50_000)]
    iq = noise(60 * FRAME) + flat_signal(60 * FRAME, -width / 2, width / 2, 25) * keyed(60 * FRAME, spans)
    spectra, slices, _ = Welch(1024, correct=True).measure(iq, 399)
    floors = FeatureExtractor(1024, ["frame_level"]).extract(spectra, 378, [0, 1], slices, 399)[2]
    assert error_db(floors, 1) < 1.5


@pytest.mark.parametrize("first", [0, 20])
def test_nothing_is_learned_from_a_frame_that_clipped(first):
    sunk = FLOOR * np.where(F > 0, 0.1, 1) + box(0.1, 0.11, 30)
    distortion = np.repeat([0, 5, 0], [first, 30, 3])
    planes, floors, doubts = track((first, FLOOR), (30, sunk), (3, FLOOR), distortion=distortion)
    assert set(doubts[first:-3]) == {Doubt.overload} and set(doubts[-3:]) == {Doubt.none}
    assert error_db(floors[-1], FLOOR) < 1 and abs(planes[-1].mean()) < 0.1


def test_drift_is_learned_and_a_signal_is_not():
    later = 1 + box(-0.3, -0.2, -8) + box(0.2, 0.3, -2)
    planes = track((100, 1), (700, later), frame_s=0.2)[0][-50:, 0]
    assert planes[:, 210:300].mean() < 0.05 and planes[:, 720:810].mean() > 1


def test_a_rise_is_measured_in_the_noises_own_spread():
    rng = np.random.default_rng(1)
    wobble = [(1, np.exp(0.15 * rng.standard_normal(32)).repeat(32)) for _ in range(200)]
    rough, smooth = (track(*each)[0][-100:, 0].reshape(100, 32, 32).mean(2) for each in (wobble, [(200, 1)]))
    assert rough.std() == pytest.approx(smooth.std(), rel=0.35)  # It would be over three times as much
