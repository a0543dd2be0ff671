"""Logs with lost rows, checked against the same market with nothing hidden."""

from datetime import date

import polars as pl
import pytest

from bidwright.backtest import backtest
from bidwright.market.simulation import MarketSettings, simulate


def day(seed, **bidder):
    log = simulate(
        20_000, 1, seed=seed, start=date(2025, 1, 6 + seed), settings=MarketSettings(ctr=0.01, **bidder)
    )
    return log.select(pl.exclude("useragent", "usertag"), pctr="true_pctr")


def bought(log, **settings):
    result = backtest(log, budget=10_000, strategies="fixed:bid=60", **settings)
    return result, result["fixed"]


@pytest.fixture(scope="module")
def truth():
    return bought(day(1))[1]


def test_a_price_model_fills_in_lost_rows_and_the_results_say_so(truth):
    hidden = {"logging_bid": 35, "bid_spread": 0.8}

    proved_result, proved = bought(day(1, **hidden))
    result, estimate = bought(day(1, **hidden), train=day(0, **hidden))

    assert (proved_result.estimated, result.estimated) == (False, True)
    assert proved.impressions < 0.7 * truth.impressions
    assert (estimate.impressions, estimate.spend) == pytest.approx((truth.impressions, truth.spend), rel=0.08)
    assert estimate.estimated_impressions == estimate.impressions - proved.impressions
    assert any("estimates" in note for note in result.notes)


def test_first_price_wins_are_estimated_from_the_log_itself_when_asked(truth):
    log = day(1, logging_bid=50, bid_spread=0.8, auction="first")

    _, estimate = bought(log, estimate_prices=True, auction="second")

    assert estimate.impressions == pytest.approx(truth.impressions, rel=0.1)
