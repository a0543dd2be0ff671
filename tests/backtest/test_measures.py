"""Small logs whose results can be worked out by hand."""

from datetime import datetime, timedelta

import msgspec
import polars as pl
import pytest
from scipy.stats import chi2

from bidwright import InputError
from bidwright.backtest import backtest
from bidwright.backtest.scorecard import poisson_interval

LOG = pl.DataFrame(
    {
        "price": [40, 90, 10, 50, 30, 20],
        "floor": [0, 0, 70, 0, 0, 0],
        "pctr": [0.04, 0.45, 0.01, 0.01, 0.06, 0.01],
        "click": [1, 1, 1, 0, 1, 0],
    }
)


def fixed(log, bid=60, **settings):
    result = backtest(log, strategies=f"fixed:bid={bid}", **settings)
    return result, result["fixed"]


def test_every_figure_of_a_small_replay():
    result, bought = fixed(LOG, budget=0.11)

    assert (result.auctions, result.clicks, result.cost, result.budget) == (6, 4, 0.24, 0.11)
    assert (bought.impressions, bought.clicks, bought.spend, bought.budget_used) == (3, 1, 0.11, 1)
    assert (bought.ctr, bought.cpc, bought.cpm) == pytest.approx((1 / 3, 0.11, 110 / 3))
    assert bought.value == pytest.approx(0.06)
    assert (result.optimum.value, result.optimum.whole_value) == pytest.approx((0.45 + 0.06 * 2 / 3, 0.45))
    assert bought.share_of_optimum == pytest.approx(0.06 / 0.49)
    assert (bought.curves.spend[-1], bought.curves.clicks[-1]) == (0.11, 1)


def test_lost_clicks_and_the_gap_to_the_optimum_are_counted_by_cause():
    result, bought = fixed(LOG, budget=0.13, bid=55)
    _, poor = fixed(LOG, budget=0.1)

    assert msgspec.structs.astuple(bought.lost_clicks) == (0, 0, 0, 1, 1, 0)
    assert poor.lost_clicks.budget_gone == 3
    gap = sum(msgspec.structs.astuple(bought.missed_value)) - bought.other_value
    assert bought.missed_value.outbid == 0.45
    assert gap == pytest.approx(result.optimum.whole_value - bought.value)


def test_the_value_column_weighs_clicks():
    result, bought = fixed(LOG.with_columns(value=pl.Series([10, 0, 1, 1, 1, 1])), budget=0.04)

    assert bought.value == result.optimum.value == pytest.approx(0.4)


def test_a_lost_row_is_never_free_and_a_higher_bid_leaves_it_undecided():
    log = pl.DataFrame({"price": [None, None, 20], "bid": [60, 30, 60], "won": [0, 0, 1], "pctr": 0.1})

    result, bought = fixed(log, budget=1)

    assert (bought.impressions, bought.spend, bought.undecided_auctions) == (1, 0.02, 1)
    assert result.optimum.impressions == 1
    assert any("2 auctions were lost in the log" in note for note in result.notes)


def test_a_first_price_win_bounds_the_price_unless_the_exchange_reported_it():
    log = pl.DataFrame(
        {"price": [80, 80, 50], "min_to_win": [None, 30, None], "auction_type": "first", "pctr": 0.1}
    )

    _, first = fixed(log, budget=1)
    _, second = fixed(log, budget=1, auction="second")

    assert (first.impressions, first.spend, first.undecided_auctions) == (2, 0.12, 1)
    assert second.spend == 0.08


def test_ties_are_a_setting():
    assert [fixed(LOG, bid=50, budget=1, ties=ties)[1].impressions for ties in ("win", "lose")] == [4, 3]


def test_episodes_and_days_renew_the_budget():
    days = pl.Series([datetime(2025, 1, 6, 22) + timedelta(hours=hour) for hour in (0, 1, 2, 3, 50, 51)])

    by_episode, bought = fixed(LOG, bid=100, budget=0.05, episode=2)
    by_day, bought_daily = fixed(LOG.with_columns(time=days), bid=100, daily_budget=0.05)

    assert (by_episode.budget, by_episode.period_budget, bought.spend) == (0.15, 0.05, 0.14)
    assert (by_day.periods, by_day.budget, bought_daily.spend) == (4, 0.2, 0.14)


@pytest.mark.parametrize("share", ["1/8", "0.125", "12.5%", 0.125])
def test_a_share_is_of_the_logs_cost(share):
    assert fixed(LOG, budget_share=share)[0].budget == 0.03
    assert fixed(LOG, budget_share=share, episode=3)[0].period_budget == 0.015


def test_several_budgets_equal_separate_runs():
    together = backtest(LOG, budget=[0.05, 0.2])

    assert together.other_budgets[0].strategies == backtest(LOG, budget=0.2).strategies
    assert together.strategies == backtest(LOG, budget=0.05).strategies


def test_smoothness_is_high_only_when_spend_follows_traffic():
    log = pl.DataFrame({"price": [1] * 240, "pctr": 0.1})

    assert [fixed(log, budget=budget)[1].smoothness for budget in (0.24, 0.12)] == pytest.approx([1, 0.5])


def test_a_log_with_no_clicks_has_no_cost_per_click():
    _, bought = fixed(LOG.with_columns(click=0), budget=1)

    assert (bought.clicks, bought.cpc, bought.ctr, bought.clicks_interval[0]) == (0, None, 0, 0)


@pytest.mark.parametrize("clicks", [1, 5, 100, 5000])
def test_the_interval_is_close_to_the_exact_one(clicks):
    exact = chi2.ppf([0.025, 0.975], [2 * clicks, 2 * clicks + 2]) / 2

    assert poisson_interval(clicks) == pytest.approx(exact, abs=0.02)


@pytest.mark.parametrize(
    ("log", "settings", "message"),
    [
        (LOG, {"budget": 0}, "The budget is 0"),
        (LOG, {"budget": -5}, "The budget is -5"),
        (LOG, {"budget": float("nan")}, "The budget is nan"),
        (LOG, {"budget": 1e12}, "between 0 and 9,000,000,000"),
        (LOG, {"budget_share": "1/0"}, "such as 1/8"),
        (LOG, {"budget_share": 0}, "such as 1/8"),
        (LOG, {}, "Give one of --budget"),
        (LOG, {"budget": 1, "budget_share": 1}, "Give one of --budget"),
        (LOG, {"budget": 1, "episode": 0}, "--episode takes"),
        (LOG, {"budget": 1, "ties": "draw"}, "one of win, lose"),
        (LOG, {"daily_budget": 1}, "no `time` column"),
        (LOG, {"budget": 1, "start": "2025-01-01"}, "no `time` column"),
        (LOG.with_columns(price=0), {"budget_share": 1}, "cost is nothing"),
        (LOG.drop("price"), {"budget": 1}, "--column price=NAME"),
        (LOG.drop("pctr", "click"), {"budget": 1}, "no `click` column to learn"),
        (LOG.drop("pctr").with_columns(click=0), {"budget": 1}, "click"),
        (
            pl.concat([LOG] * 50).with_columns(value=pl.col("click") * 9),
            {"budget": 1},
            "only on clicked rows",
        ),
        (LOG.with_columns(weight=3), {"budget": 1}, "are weighted"),
        (LOG.with_columns(price=None, won=0, click=0), {"budget": 1}, "no auction with a known price"),
    ],
)
def test_what_cannot_be_replayed_is_refused_with_the_reason(log, settings, message):
    with pytest.raises(InputError, match=message):
        backtest(log, **settings)
