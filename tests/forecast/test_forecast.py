import json
from datetime import UTC, date, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

from bidwright.backtest import backtest
from bidwright.cli import app
from bidwright.errors import InputError
from bidwright.forecast import forecast
from bidwright.logs import read_log
from bidwright.models import train
from bidwright.prices import censor

BUDGET = 10


def days(count, seed, auctions=4000):
    """Days that differ in traffic and in price, in a market where two sites differ in both."""
    rng = np.random.default_rng(seed)
    day = np.repeat(np.arange(count), (auctions * rng.lognormal(0, 0.1, count)).astype(int))
    site = rng.integers(2, size=len(day))
    pctr = 0.01 * (1 + site) * rng.lognormal(0, 0.5, len(day))
    price = 20 * (1 + site) * rng.lognormal(0, 0.08, count)[day] * rng.lognormal(0, 0.5, len(day))
    seconds = np.sort(day + rng.random(len(day))) * 86_400
    frame = pl.DataFrame(
        {"site": site, "pctr": pctr, "price": price.round(), "click": rng.random(len(day)) < pctr}
    )
    return frame.with_columns(time=datetime(2025, 1, 6, tzinfo=UTC) + pl.duration(seconds=pl.Series(seconds)))


def price_model(log):
    return train(log, click_model="none", price_model="kaplan-meier-segments")


@pytest.fixture(scope="module")
def week():
    return days(7, seed=0)


def test_one_past_period_is_replayed_exactly():
    frame = pl.DataFrame({"pctr": [0.1, 0.1, 0.01] * 4, "price": [1000, 2000, 1000] * 4})
    result = forecast(frame, budget=[4, 12, 100])
    assert result.period == "12 auctions"
    assert [each.impressions.mean for each in result.budgets] == pytest.approx([4, 8, 12])
    assert [each.expected_clicks.mean for each in result.budgets] == pytest.approx([0.4, 0.8, 0.84])
    assert result.budgets[-1].impressions.high == 12
    assert result.budgets[-1].spend == result.max_spend == pytest.approx(16)


def test_intervals_cover_new_days_at_their_stated_rate():
    covered = []
    for seed in range(60):
        outlook = forecast(days(7, seed), budget=BUDGET, confidence=0.8).budgets[0]
        new = days(1, seed + 1000).sort(pl.col("price") / pl.col("pctr"))
        bought = new.filter(pl.col("price").cum_sum() <= 1000 * BUDGET)
        actual = len(bought), bought["pctr"].sum(), bought["click"].sum()
        estimates = outlook.impressions, outlook.expected_clicks, outlook.clicks
        covered.append(
            [each.low <= figure <= each.high for each, figure in zip(estimates, actual, strict=True)]
        )
    assert np.mean(covered, axis=0) == pytest.approx(0.82, abs=0.13)


@pytest.mark.parametrize("auction", ["first", "second"])
def test_it_foretells_what_auto_buys(week, auction):
    model, new = price_model(week), days(7, seed=1)
    result = forecast(week, model, budget=7 * BUDGET, auctions=len(new), auction=auction)
    bought = backtest(new, model=model, budget=7 * BUDGET, auction=auction, strategies="auto")["auto"]
    assert result.budgets[0].impressions.mean == pytest.approx(bought.impressions, rel=0.1)
    assert result.budgets[0].expected_clicks.mean == pytest.approx(bought.value, rel=0.1)


def test_the_price_model_fills_in_what_was_lost(week):
    hidden = censor(read_log(week)).frame
    truth, filled = (forecast(log, price_model(log), budget=BUDGET).budgets[0] for log in (week, hidden))
    assert filled.impressions.mean == pytest.approx(truth.impressions.mean, rel=0.05)
    assert truth.modelled_share == 0 < filled.modelled_share
    with pytest.raises(InputError, match="needs a price model"):
        forecast(hidden)


def test_weights_stand_for_auctions(week):
    single, double = forecast(week, budget=BUDGET), forecast(week.with_columns(weight=2), budget=2 * BUDGET)
    assert double.budgets[0].impressions.mean == pytest.approx(2 * single.budgets[0].impressions.mean)


def test_the_cpc_limit_is_where_the_curve_crosses_it(week):
    cpc = forecast(week, budget=BUDGET).budgets[0].cpc.mean
    limit = forecast(week, cpc=cpc).cpc_limit
    assert limit.budget.low < limit.budget.mean == pytest.approx(BUDGET, rel=0.02)
    assert limit.budget.mean < limit.budget.high
    assert forecast(week, cpc=1e-6).cpc_limit.budget.mean == 0
    assert forecast(week, cpc=1e6).cpc_limit.holds_at_any_budget


def test_the_command_prints_a_table_or_json(week, tmp_path):
    week.write_parquet(tmp_path / "log.parquet")
    arguments = ["forecast", str(tmp_path / "log.parquet"), "--budget", "10", "--cpc", "0.8"]
    result = json.loads(CliRunner().invoke(app, [*arguments, "--json"]).stdout)
    printed = CliRunner().invoke(app, arguments).stdout
    assert result["period"] == "a day"
    assert f"{result['budgets'][0]['impressions']['mean']:,.0f}" in printed
    assert "can be held up to a budget of" in printed


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"budget": 0}, "buys nothing"),
        ({"budget": float("nan")}, "must lie between"),
        ({"cpc": -1}, "above 0"),
        ({"auctions": 0}, "from 1 to"),
        ({"confidence": 90}, "from 0.5 to 0.99"),
        ({"auction": "first"}, "needs a price model"),
    ],
)
def test_mistakes_are_named(week, options, message):
    with pytest.raises(InputError, match=message):
        forecast(week, **options)


def test_it_needs_something_to_buy(week):
    with pytest.raises(InputError, match="no click model"):
        forecast(week.drop("pctr"))
    with pytest.raises(InputError, match="pCTR above 0"):
        forecast(week.with_columns(pctr=0))


def test_a_named_day_leans_on_past_days_like_it():
    """Mondays have twice the auctions, and the budget buys them all."""
    times = [datetime(2025, 1, day, hour, tzinfo=UTC) for day in range(6, 13) for hour in range(24)]
    log = pl.DataFrame({"time": times + times[:24], "price": 1, "pctr": 0.01})

    def impressions(day):
        return forecast(log, budget=1, day=day).budgets[0].impressions.mean

    typical, working = 24 * 8 / 7, 24 * 6 / 5
    assert impressions(None) == pytest.approx(typical)
    assert impressions(date(2025, 1, 13)) == pytest.approx((typical + working + 48) / 3)
    assert impressions(date(2025, 1, 14)) == pytest.approx((typical + working + 24) / 3)
    assert impressions(date(2025, 1, 18)) == pytest.approx((typical + 24 + 24) / 3)
    with pytest.raises(InputError, match="--day needs whole days"):
        forecast(log.drop("time"), budget=1, day=date(2025, 1, 13))


def test_a_weekend_that_always_differs_is_no_surprise_on_a_named_day():
    hours = [datetime(2025, 1, 6, tzinfo=UTC) + timedelta(hours=hour) for hour in range(28 * 24)]
    log = pl.DataFrame({"time": [hour for hour in hours for _ in range(20 if hour.weekday() < 5 else 10)]})
    log = log.with_columns(price=1, pctr=0.01)

    typical, named = (
        forecast(log, budget=1, day=day).budgets[0].impressions for day in (None, date(2025, 2, 4))
    )

    assert named.low < 480 < named.high < 1.15 * named.low
    assert typical.high > 1.8 * typical.low


def test_a_named_day_gets_the_pctr_that_the_model_will_give_it():
    log = days(7, seed=0, auctions=1500).drop("pctr")
    rate = np.where(log["time"].dt.weekday() == 2, 0.3, 0.1)
    log = log.with_columns(click=np.random.default_rng(0).random(len(log)) < rate)
    model = train(log, click_model="logistic", price_model="none")
    tuesday = log.filter(pl.col("time").dt.weekday() == 2).with_columns(pl.col("time") + timedelta(7))

    def pctr(day):
        outlook = forecast(log, model, budget=1e6, day=day).budgets[0]
        return outlook.expected_clicks.mean / outlook.impressions.mean

    assert pctr(date(2025, 1, 14)) == pytest.approx(model.click.predict(read_log(tuesday)).mean(), rel=0.03)
    assert pctr(date(2025, 1, 14)) > 1.5 * pctr(None)


@pytest.mark.parametrize("overstated", [pl.col("pctr") > 0.03, pl.lit(True)], ids=["the highest", "all"])
def test_clicks_are_not_misled_by_a_pctr_that_promises_too_much(week, overstated):
    log = week.with_columns(promised=pl.col("pctr") * pl.when(overstated).then(5).otherwise(1))
    log = log.rename({"pctr": "true_rate", "promised": "pctr"})
    bought = log.sort(pl.col("price") / pl.col("pctr")).filter(pl.col("price").cum_sum() <= 7000 * BUDGET)

    outlook = forecast(log, budget=BUDGET).budgets[0]

    assert outlook.clicks.mean == pytest.approx(bought["true_rate"].sum() / 7, rel=0.2)


@pytest.mark.parametrize("days_later", [8.5, 100])
def test_a_stray_row_is_not_taken_for_a_day(week, days_later):
    stray = week.head(1).with_columns(pl.col("time") + timedelta(days_later))

    result = forecast(pl.concat([week, stray]), budget=BUDGET)

    assert result.auctions == pytest.approx(len(week) / 7, rel=0.03)
    assert "left out" in " ".join(result.notes)


def test_a_log_of_some_hours_is_not_taken_for_a_day(week):
    log = week.filter(pl.col("time") < datetime(2025, 1, 6, 22, tzinfo=UTC))

    assert forecast(log).period == f"{len(log):,} auctions"
