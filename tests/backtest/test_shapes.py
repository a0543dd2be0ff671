"""Logs whose times are coarse or far apart, under the default settings."""

import numpy as np
import polars as pl
import pytest

from bidwright.backtest import backtest
from bidwright.backtest.coarse_times import spread_evenly
from bidwright.market.simulation import simulate


@pytest.fixture(scope="module")
def log():
    return simulate(30_000, days=3, seed=5).select("time", "price", "click", pctr="true_pctr")


@pytest.mark.parametrize("grain", ["1d", "1h", "15m"])
@pytest.mark.parametrize("has_history", [False, True])
def test_rounded_times_are_not_taken_for_bursts(log, grain, has_history):
    log = log.with_columns(pl.col("time").dt.truncate(grain))
    last = pl.col("time").dt.date() == pl.col("time").dt.date().max()

    result = backtest(
        log.filter(last),
        train=log.filter(~last) if has_history else None,
        budget_share="1/8",
        strategies="auto",
    )

    assert result["auto"].budget_used > 0.99
    assert result["auto"].share_of_optimum > 0.97
    assert any("times are rounded" in note for note in result.notes)


def test_spread_times_stop_short_of_the_next_time_and_of_the_end():
    times = np.array([0.0, 0, 10, 10, 10, 10, 100, 100])

    assert spread_evenly(times, 20, end=104).tolist() == [0, 5, 10, 15, 20, 25, 100, 102]


@pytest.mark.parametrize(("name", "auctions"), [("auto", 20), ("dual", 200)])
def test_a_day_of_few_auctions_is_not_paced_as_one_of_an_auction_a_second(log, name, auctions):
    day = log.filter(pl.col("time").dt.date() == pl.col("time").dt.date().min())

    result = backtest(day.sample(auctions, seed=0), budget_share="1/4", strategies=name)

    assert result[name].budget_used > 0.5
