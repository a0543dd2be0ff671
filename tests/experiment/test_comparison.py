import numpy as np
import polars as pl
import pytest
from msgspec.structs import replace

from bidwright.backtest import backtest
from bidwright.backtest.results import Curves
from bidwright.experiment.comparison import compare


@pytest.fixture(scope="module")
def outcome():
    """Makes a strategy's result from its clicks in each stretch of the day."""
    log = pl.DataFrame({"price": [1], "pctr": 0.1, "click": 1})
    blank = backtest(log, budget=1, strategies="fixed:bid=2")["fixed"]

    def made(clicks, **figures):
        curves = Curves([], np.cumulative_sum(np.array(clicks), include_initial=True).tolist(), [])
        return replace(blank, clicks=int(sum(clicks)), curves=curves, **figures)

    return made


def test_changes_by_hand(outcome):
    baseline = outcome([100, 0], impressions=1000, spend=50, conversions=10)
    system = outcome([0, 125], impressions=500, spend=100, conversions=40)

    found = compare(system, "fm", baseline)

    estimates = [change.estimate for change in (found.clicks, found.ctr, found.cpc, found.cpa)]
    assert estimates == pytest.approx([0.25, 1.5, 0.6, -0.5])
    spread = np.exp(1.96 * np.sqrt(1 / 100 + 1 / 125))
    assert found.clicks.interval == pytest.approx((1.25 / spread - 1, 1.25 * spread - 1), abs=1e-4)


def test_nothing_to_divide_by_gives_no_change(outcome):
    found = compare(outcome([3], conversions=1), "fm", outcome([0], conversions=0))

    assert (found.clicks, found.ctr, found.cpc, found.cpa) == (None,) * 4


def test_intervals_cover_the_truth_and_gain_from_shared_clicks(outcome):
    """Of the clicks to expect, 160 are shared, 40 are the baseline's alone and 80 the system's: +20%."""
    days = np.random.default_rng(0).poisson(np.array([[160], [40], [80]]) / 192, (1000, 3, 192))

    low, high = np.transpose(
        [
            compare(outcome(both + ours), "fm", outcome(both + theirs)).clicks.interval
            for both, theirs, ours in days
        ]
    )

    assert np.mean((low < 0.2) & (high > 0.2)) == pytest.approx(0.95, abs=0.02)
    assert np.mean(np.log1p(high) - np.log1p(low)) < 0.6 * 2 * 1.96 * np.sqrt(1 / 200 + 1 / 240)
