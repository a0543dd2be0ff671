"""The buyer's terms hold for every strategy, and `auto` makes the most of them."""

from datetime import UTC, date, datetime, timedelta

import numpy as np
import polars as pl
import pytest

from bidwright import InputError
from bidwright.backtest import backtest
from bidwright.logs import ReadOptions
from bidwright.market.simulation import MarketSettings, simulate

STRATEGIES = ["auto", "pid", "lyapunov", "fixed:bid=300", "nba", "ua", "uaa", "taa", "oaa", "oaa:rule=dual"]


def days(first, count, seed):
    log = simulate(
        20_000 * count, count, seed=seed, start=date(2025, 1, first), settings=MarketSettings(ctr=0.01)
    )
    return log.select("time", "price", "floor", "click", pctr="true_pctr")


@pytest.fixture(scope="module")
def run():
    past, log = days(6, 3, seed=1), days(9, 2, seed=2)
    return lambda strategies="auto", **terms: backtest(log, train=past, strategies=strategies, **terms)


def by_day(strategy):
    return np.diff(strategy.curves.spend[::96])


@pytest.mark.parametrize("delay", [0, 120])
def test_daily_and_lifetime_budgets_hold_together(run, delay):
    result = run(STRATEGIES, budget=300, daily_budget=180, notice_delay=delay)

    for strategy in result.strategies:
        assert strategy.spend <= 300
        assert by_day(strategy).max() <= 180 + 1e-9
    assert result["auto"].budget_used > 0.99
    assert result["auto"].share_of_optimum > 0.97


def test_late_notices_do_not_choke_the_end_of_every_slot(run):
    strategies = ["taa:rule=dual", "oaa:rule=auto"]

    prompt, late = (run(strategies, budget=300, notice_delay=delay).strategies for delay in (0, 300))

    for at_once, delayed in zip(prompt, late, strict=True):
        assert delayed.value > 0.97 * at_once.value


def test_a_day_of_23_hours_gets_a_whole_budget():
    start = datetime(2025, 3, 28, 23, tzinfo=UTC)
    log = pl.DataFrame(
        {"time": [start + timedelta(minutes=minute) for minute in range(71 * 60)], "price": 1, "pctr": 0.1}
    )

    result = backtest(
        log, daily_budget=1, strategies="fixed:bid=1", reading=ReadOptions(timezone="Europe/Berlin")
    )

    assert (result.periods, result["fixed"].impressions) == (3, 3000)


@pytest.mark.parametrize(
    ("pacing", "plan"), [("even", lambda t: t), ("ahead", lambda t: t + t * (1 - t) / 4)]
)
def test_pacing_keeps_within_two_percent_of_its_plan(run, pacing, plan):
    for strategy in run(["auto", "fixed:bid=300"], budget=100, pacing=pacing).strategies:
        assert strategy.curves.spend == pytest.approx(100 * plan(np.linspace(0, 1, 193)), abs=2)


def test_asap_buys_whatever_comes_until_the_money_is_gone(run):
    assert run(budget=100, pacing="asap")["auto"].curves.spend[36] > 99.5


def test_dayparts_spend_the_budget_inside_them(run):
    result = run(budget=100, dayparts="fri 9-17")
    spend = result["auto"].curves.spend

    assert (spend[4 * 33], spend[4 * 41]) == (0, spend[-1])
    assert result["auto"].budget_used > 0.99
    assert result["auto"].share_of_optimum > 0.97


def test_no_bid_exceeds_the_maximum(run):
    result = run(["auto", "fixed:bid=300"], budget=10_000, max_bid=20, auction="second")

    assert [s.impressions for s in result.strategies] == pytest.approx(
        [result.optimum.impressions] * 2, rel=0.01
    )
    assert result["fixed"].cpm < 20


@pytest.mark.parametrize("cap", [1.5, 3])
def test_a_cpc_cap_is_held_and_used(run, cap):
    result = run(["auto", "dual", "fixed:bid=300"], budget=2500, max_cpc=cap)

    assert all(strategy.spend <= cap * strategy.value + 1e-6 for strategy in result.strategies)
    assert result["auto"].spend / result["auto"].value > 0.98 * cap
    assert result["auto"].share_of_optimum > 0.98


@pytest.mark.parametrize("pacing", ["value", "even"])
def test_a_change_of_budget_is_unforeseen_and_then_followed(run, pacing):
    steady = run(budget=200, pacing=pacing)["auto"]

    raised, lowered = (
        run(budget=200, budget_changes={"2025-01-10": new}, pacing=pacing)["auto"] for new in (400, 50)
    )

    assert by_day(raised)[0] == by_day(lowered)[0] == pytest.approx(by_day(steady)[0], rel=0.02)
    assert raised.spend == pytest.approx(400, rel=0.01)
    assert by_day(lowered)[1] == 0


def test_allocators_improve_on_one_another_and_report_why_clicks_were_lost(run):
    result = run(["nba:b0=300", "ua", "uaa", "uaa:rule=auto", "taa:rule=auto"], budget=300)

    assert result["nba"].value < result["ua"].value < result["uaa"].value
    assert result["uaa+auto"].value < result["taa+auto"].value
    assert result["nba"].lost_clicks.budget_gone > 0.8 * result.clicks
    assert min(result["ua"].lost_clicks.no_bid, result["ua"].lost_clicks.slot_budget_gone) > 0


def test_slots_and_pacing_work_without_times():
    log = days(9, 1, seed=2).drop("time")

    result = backtest(log, budget=50, strategies=["ua:rule=fixed,bid=300,minutes=360"])

    assert result["ua+fixed"].curves.spend[::48] == pytest.approx([0, 12.5, 25, 37.5, 50], abs=0.05)


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ({"episode": 100, "strategies": "ua"}, "cannot go with --episode"),
        ({"episode": 100, "pacing": "even"}, "It has no clock"),
        ({"pacing": "fast"}, "value, even, ahead, asap"),
        ({"max_bid": 0}, "`max_bid` must be a number above 0"),
        ({"max_cpa": 5}, "--goal conversion"),
        ({"dayparts": "mon"}, "falls in the dayparts"),
        ({"budget_changes": {"2025-02-01": 5}}, "outside the flight"),
        ({"notice_delay": -1}, "above 0"),
        ({"strategies": "ua:minutes=0.01"}, "20,000 slots"),
    ],
)
def test_impossible_terms_are_refused(run, terms, message):
    with pytest.raises(InputError, match=message):
        run(budget=100, **terms)
