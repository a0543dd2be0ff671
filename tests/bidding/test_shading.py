import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bidwright.backtest import backtest
from bidwright.bidding import Auctions, Feedback
from bidwright.bidding.shading.win_curves import best_forecast_bid, win_curves
from bidwright.bidding.shading.win_rates import WinRates, best_learned_bid, learn_win_rates


@given(seed=st.integers(0, 9999), worth=st.floats(0.5, 400))
def test_the_kept_bids_lose_little_of_the_best_surplus(seed, worth):
    prices = np.append(np.arange(1.0, 301), np.inf)
    probabilities = (
        np.random.default_rng(seed).dirichlet(np.exp(-prices.clip(max=301) / 70) * 0.3).astype(np.float32)
    )
    surplus = (worth - prices[:-1]) * probabilities.cumsum()[:-1]

    bid = best_forecast_bid(win_curves(prices[None], probabilities[None]), 0, worth, 0.0)

    assert (surplus[int(bid) - 1] if bid else 0) >= 0.93 * surplus.max() - 0.02


def test_a_decimal_price_is_matched_exactly():
    curves = win_curves(np.array([[2.13, np.inf]]), np.array([[0.9, 0.1]], np.float32))

    assert best_forecast_bid(curves, 0, 10.0, 0.0) == 2.13


def spiky(seed, rows=30_000):
    """Each site's price is nearly always its own round number."""
    rng = np.random.default_rng(seed)
    site = rng.integers(0, 3, rows)
    price = np.where(
        rng.random(rows) < 0.9, np.take([0.2, 0.5, 1.5], site), rng.uniform(0.1, 3, rows).round(2)
    )
    return pl.DataFrame({"site": site, "price": price, "pctr": rng.lognormal(-5, 0.7, rows), "click": 0})


@pytest.mark.parametrize("ties", ["win", "lose"])
def test_shading_beats_a_paced_constant_factor_and_a_price_model_helps_more(ties):
    def run(**training):
        return backtest(
            spiky(1), budget_share="1/4", auction="first", ties=ties, strategies=["auto", "dual"], **training
        )

    learning, forecasting = run(), run(train=spiky(0))

    assert learning["auto"].value > 1.1 * forecasting["dual"].value
    assert forecasting["auto"].value > 1.05 * learning["auto"].value
    assert forecasting["auto"].share_of_optimum > 0.93


def test_rlb_gains_from_per_request_forecasts():
    result = backtest(
        spiky(1), train=spiky(0), budget_share="1/16", episode=200, strategies=["rlb", "rlb:per_request=1"]
    )

    assert result["rlb #2"].value > 1.005 * result["rlb"].value


def test_old_losses_at_higher_bids_do_not_hide_that_prices_have_fallen():
    rates, rng = WinRates.blank(), np.random.default_rng(0)

    def bid_and_learn(count, prices, chances):
        for number, price in enumerate(rng.choice(prices, count, p=chances)):
            bid = np.array([best_learned_bid(rates, 60.0, 0.01, 0.0, number)])
            auctions = Auctions(
                np.array([0.01]), np.array([0.01]), np.zeros(1), np.ones(1, bool), np.zeros(1)
            )
            learn_win_rates(
                rates, Feedback(0, auctions, bid, bid, bid >= price, bid * (bid >= price), np.zeros(0, int))
            )
        return best_learned_bid(rates, 60.0, 0.01, 0.0, 1)

    assert bid_and_learn(5000, [6, 250], [0.2, 0.8]) <= 7
    assert 12 <= bid_and_learn(5000, [6, 12, 250], [0.35, 0.55, 0.1]) <= 14
