"""Properties that hold for any probabilities on any grid."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bidwright.errors import InputError
from bidwright.logs import AuctionLog
from bidwright.money import cpm_to_nanos
from bidwright.prices import Distributions, fit_price_model
from bidwright.prices.grid import Grid
from bidwright.prices.observations import Observations

CPMS = st.one_of(st.integers(0, 300).map(float), st.floats(0, 100).map(lambda cpm: round(cpm, 3)))


def log_of(prices):
    return AuctionLog(pl.DataFrame({"price": prices, "won": True}))


@st.composite
def distributions(draw, rows=50):
    """The same distribution in every row."""
    grid = Grid.fit(Observations.of(log_of(draw(st.lists(CPMS, min_size=1, max_size=20))), "win"))
    chances = np.random.default_rng(draw(st.integers(0, 99))).exponential(size=len(grid)) ** 3 + 1e-6
    chances = np.tile((chances / chances.sum()).astype(np.float32), (rows, 1))
    return Distributions(chances, grid, np.full(rows, float(cpm_to_nanos(draw(st.just(0.0) | CPMS)))))


@given(st.lists(CPMS, min_size=1, max_size=20), st.sampled_from(["auto", "kaplan-meier-segments"]))
def test_any_prices_give_a_distribution_that_rules_nothing_out(prices, name):
    log = log_of(prices)
    predicted = fit_price_model(log, name).distributions(log, np.arange(len(log)))
    np.testing.assert_allclose(predicted.probabilities.sum(axis=1), 1, atol=1e-5)
    assert np.all(predicted.probabilities > 0)
    assert np.all(predicted.win_probability(max(prices) + 1) < 1)


@given(distributions(), st.lists(CPMS, min_size=50, max_size=50), st.sampled_from(["win", "lose"]))
def test_win_probability_and_cost_never_fall_with_the_bid(predicted, bids, ties):
    bids = np.sort(bids)
    chances, costs = predicted.win_probability(bids, ties), predicted.expected_cost(bids, ties)
    assert np.all(np.diff(chances) >= -1e-9)
    assert np.all(np.diff(costs) >= -1e-9)
    assert np.all(costs <= predicted.expected_cost(bids, ties, first_price=True) * (1 + 1e-5) + 1e-9)
    assert np.all(predicted.win_probability(bids, "lose") <= predicted.win_probability(bids, "win"))
    assert not chances[cpm_to_nanos(bids) < predicted.floor_nanos].any()


@given(distributions(rows=1), st.integers(0, 400))
def test_a_levels_price_beats_that_level_and_all_under_it(predicted, level):
    prices, level = predicted.prices[0], level % (len(predicted.grid) - 1)
    assert np.all(np.diff(prices) >= 0)
    assert prices[-1] == np.inf
    assert predicted.win_probability(prices[level]) >= predicted.probabilities[0, : level + 1].sum() - 1e-5


@given(distributions(), CPMS, CPMS)
def test_samples_keep_to_their_bounds(predicted, one, other):
    rng, floor = np.random.default_rng(0), predicted.floor_nanos[0] / 1e6
    assert np.all(predicted.sample(rng, above=one) > one)
    assert np.all(predicted.sample(rng, at_most=other) <= max(other, floor))
    assert np.all(predicted.sample(rng, above=np.nan) >= floor)


@given(distributions(rows=1), st.floats(0.01, 0.99))
def test_quantiles_invert_win_probability(predicted, share):
    price = predicted.quantiles(share)
    assert predicted.win_probability(price, "lose") - 1e-6 <= share <= predicted.win_probability(price) + 1e-6


@pytest.mark.parametrize("floor", [0, 0.37, 2.5])
def test_means_and_costs_agree_with_samples(floor):
    rng = np.random.default_rng(0)
    model = fit_price_model(log_of(rng.lognormal(0, 0.7, 500).round(3)))
    predicted = model.request_distributions([{"floor": floor}] * 20_000)
    drawn = predicted.sample(rng)
    assert drawn.mean() == pytest.approx(predicted.mean()[0], rel=0.02)
    assert np.mean(drawn * (drawn <= 3)) == pytest.approx(predicted.expected_cost(3)[0], rel=0.02)
    assert np.mean(predicted.sample(rng, above=2.6) <= 4) == pytest.approx(
        np.mean(drawn[drawn > 2.6] <= 4), abs=0.04
    )


def test_the_probabilities_of_all_whole_prices_sum_to_one():
    model = fit_price_model(log_of(np.random.default_rng(0).integers(1, 2000, 300).astype(float)))
    every = log_of(np.arange(3000.0))
    predicted = model.distributions(every, np.arange(3000))
    total = np.exp(predicted.log_likelihood(Observations.of(every, "win"))).sum()
    assert len(model.grid) < 400
    assert total == pytest.approx(predicted.win_probability(2999)[0])
    with pytest.raises(InputError, match="from 0 to 1"):
        predicted.quantiles(1.5)
