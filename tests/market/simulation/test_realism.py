"""The market has the shape of iPinYou's. The bounds are wide enough to hold in any world."""

import numpy as np
import polars as pl
import pytest

from bidwright.market.simulation import MarketSettings, simulate


@pytest.fixture(scope="module", params=[0, 1])
def log(request):
    return simulate(400_000, 28, settings=MarketSettings(world=request.param, ctr=0.005))


def test_nights_and_weekends_are_quiet(log):
    by_hour, by_weekday = np.bincount(log["time"].dt.hour()), np.bincount(log["time"].dt.weekday() - 1)
    assert by_hour[14] > 5 * by_hour[4]
    assert by_weekday[5:].mean() < 0.92 * by_weekday[:5].mean()


@pytest.mark.parametrize(("column", "share"), [("slotid", 0.5), ("domain", 0.6), ("user", 0.15)])
def test_a_hundred_values_hold_much_of_the_traffic(log, column, share):
    counts = log[column].unique_counts().sort(descending=True)
    assert len(counts) > 4000
    assert counts.head(100).sum() > share * log.height


def test_prices_spike_at_floors_and_round_numbers_but_not_at_the_top(log):
    price = log["price"]
    assert 65 < price.mean() < 90
    assert 0.15 < (price == log["floor"]).mean() < 0.27
    counts = np.bincount(price.filter(log["floor"] == 0))
    assert np.median(counts[10:300:10] / counts[11:300:10]) > 1.15
    assert (price == 300).mean() < 0.002


def test_prices_rise_with_value_and_fall_at_night(log):
    assert 0.05 < log.select(pl.corr("price", "true_pctr", method="spearman")).item() < 0.3
    assert log.filter(pl.col("time").dt.hour() == 4)["price"].mean() < 0.93 * log["price"].mean()


def test_true_pctr_ranks_clicks_about_as_well_as_the_best_real_models(log):
    clicks = log["click"].sum()
    mean_rank = log["true_pctr"].rank().filter(log["click"] == 1).mean()
    assert 0.78 < (mean_rank - (clicks + 1) / 2) / (log.height - clicks) < 0.88


def test_campaigns_suit_different_sites(log):
    odds = (
        log.filter(pl.len().over("domain") > 3000)
        .select("domain", "campaign", odds=pl.col("true_pctr").log())
        .pivot("campaign", index="domain", values="odds", aggregate_function="mean")
        .drop("domain")
        .to_numpy()
    )
    interaction = odds - odds.mean(0) - odds.mean(1, keepdims=True) + odds.mean()
    assert interaction.std() > 0.15


def test_click_rates_and_prices_drift_unless_told_not_to():
    def daily_deviation(drift):
        log = simulate(500_000, 20, settings=MarketSettings(drift=drift, history=0))
        daily = log.group_by(pl.col("time").dt.date()).agg(pl.col("true_pctr", "price").log1p().mean())
        return daily.select(pl.std("true_pctr") / pl.mean("true_pctr"), pl.std("price")).to_numpy()

    assert (daily_deviation(1) > 2 * daily_deviation(0)).all()
