"""Bidding for conversions or value, and learning during the flight."""

import numpy as np
import polars as pl
import pytest

from bidwright import InputError
from bidwright.backtest import backtest
from bidwright.bidding import BatchStrategy
from bidwright.models import train


def market(seed, ctr=(0.2, 0.05), rows=20_000):
    """Site 0 gets the clicks, and site 1 the conversions."""
    rng = np.random.default_rng(seed)
    site = rng.integers(0, 2, rows)
    click = rng.random(rows) < np.take(ctr, site)
    conversion = click & (rng.random(rows) < np.take([0.02, 0.6], site))
    price = rng.uniform(1, 100, rows).round(2)
    return pl.DataFrame({"site": site, "price": price, "click": click, "conversion": conversion})


@pytest.fixture(scope="module")
def models():
    return train(market(0), click_model="logistic")


def auto(log, models, **settings):
    return backtest(log, model=models, budget_share="1/8", strategies="auto", **settings)["auto"]


def test_each_goal_buys_more_of_its_own_kind(models):
    for_clicks, for_conversions = (auto(market(1), models, goal=goal) for goal in ("click", "conversion"))

    assert for_clicks.clicks > 1.5 * for_conversions.clicks
    assert for_conversions.conversions > 2 * for_clicks.conversions
    assert for_conversions.value == pytest.approx(for_conversions.conversions, rel=0.25)


def test_the_value_column_is_the_worth_of_the_goal(models):
    plain = auto(market(1), models, goal="conversion")
    priced = auto(market(1).with_columns(value=40.0), models, goal="conversion")

    assert priced.value == pytest.approx(40 * plain.value, rel=0.01)


def test_every_strategy_can_be_tuned_for_conversions():
    result = backtest(
        market(1), train=market(0), budget_share="1/8", goal="conversion", click_model="logistic"
    )

    assert result.value_unit == "expected conversions"
    assert result["linear"].share_of_optimum > 0.95
    assert result["max-cpc"].settings["cpc"] == pytest.approx(0.0505 / 0.017, rel=0.2)


def test_conversions_cannot_be_the_goal_without_any():
    with pytest.raises(InputError, match="needs a conversion model"):
        backtest(market(0).drop("conversion"), budget=1, goal="conversion", click_model="logistic")


@pytest.mark.parametrize("learn", ["track", "thompson", "ucb"])
def test_learning_follows_a_market_that_has_changed(models, learn):
    swapped = market(1, ctr=(0.05, 0.2), rows=100_000)

    assert auto(swapped, models, learn=learn).clicks > 1.2 * auto(swapped, models).clicks


def test_learning_never_sees_the_clicks_that_were_not_bought(models):
    class Recording(BatchStrategy):
        def bid(self, auctions, progress):
            return 30

        def observe(self, feedback, progress):
            shown.append(feedback.auctions.pctr)

    log, runs = market(1), []
    for clicks in (
        pl.col("click"),
        pl.col("click") | (pl.col("price") > 30),
        pl.col("click") | (pl.col("price") < 5),
    ):
        shown = []
        backtest(log.with_columns(clicks), model=models, budget=1000, strategies=Recording(), learn="track")
        runs.append(np.concatenate(shown))

    assert np.array_equal(runs[0], runs[1])
    assert runs[2][-2000:].mean() > runs[0][-2000:].mean()
