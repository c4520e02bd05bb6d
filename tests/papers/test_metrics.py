import pytest
from scipy.stats import binom

from specsense_train.papers.metrics import confidence_interval


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("events", "trials"), [(1, 10), (36, 50_000), (16_500, 50_000)])
def test_each_end_of_an_interval_leaves_its_tail(events, trials):
    low, high = confidence_interval(events, trials)
    assert binom.sf(events - 1, trials, low) == pytest.approx(0.025)
    assert binom.cdf(events, trials, high) == pytest.approx(0.025)


def test_an_interval_reaches_the_end_when_all_trials_agree():
    assert confidence_interval(0, 100) == pytest.approx([0, 1 - 0.025**0.01])
    assert confidence_interval(100, 100) == pytest.approx([0.025**0.01, 1])
