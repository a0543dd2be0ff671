from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from bidwright.errors import InputError
from bidwright.market.simulation import MarketSettings, simulate

BUSY = MarketSettings(ctr=0.05, conversion_rate=0.3, value=True)
REQUEST = ["time", "auction_id", "campaign", "user", "slotid", "creative", "usertag", "floor"]


@pytest.fixture(scope="module")
def log():
    return simulate(300_000, 7, settings=BUSY)


@pytest.mark.parametrize(("auctions", "days"), [(1, 1), (3, 1000), (2**17, 1), (2**17 + 1, 2)])
def test_rows_are_as_many_as_asked_in_time_order_within_the_days(auctions, days):
    log = simulate(auctions, days, start=date(2030, 2, 27))
    midnight = datetime(2030, 2, 27, tzinfo=UTC)
    assert log.height == log["auction_id"].n_unique() == auctions
    assert log["time"].is_sorted()
    assert midnight <= log["time"][0] <= log["time"][-1] < midnight + timedelta(days)


def test_a_seed_repeats_its_log(log):
    assert_frame_equal(simulate(300_000, 7, settings=BUSY), log, check_exact=True)


@pytest.mark.parametrize("change", [{"seed": 1}, {"start": date(2025, 1, 13)}])
def test_another_seed_or_start_is_new_traffic_in_the_same_market(log, change):
    other = simulate(300_000, 7, settings=BUSY, **change)
    assert (other["slotid"] == log["slotid"]).mean() < 0.05
    assert other.join(log, on="auction_id").is_empty()
    both = pl.concat([log, other])
    assert both.n_unique(["slotid", "domain", "floor", "slotwidth"]) == both["slotid"].n_unique()
    assert both.n_unique(["user", "city", "useragent", "usertag", "value"]) == both["user"].n_unique()
    assert agreement_on_tags(log, other) > 0.9


def test_another_world_is_another_market(log):
    assert agreement_on_tags(log, simulate(300_000, 7, settings=replace(BUSY, world=1))) < 0.5


def agreement_on_tags(*logs):
    left, right = (
        log.select("true_pctr", tag=pl.col("usertag").cast(pl.String).str.split(","))
        .explode("tag")
        .group_by("tag")
        .mean()
        for log in logs
    )
    return left.join(right, on="tag").select(pl.corr("true_pctr", "true_pctr_right")).item()


def test_the_default_log_is_all_won_at_whole_prices_from_the_floor_to_300():
    log = simulate(50_000, 1)
    assert not {"bid", "won", "auction_type", "value"} & set(log.columns)
    assert log["price"].dtype.is_integer()
    assert log["price"].is_between(log["floor"], 300).all(ignore_nulls=False)
    assert log["floor"].min() == 0


def test_clicks_are_drawn_from_true_pctr(log):
    p = pl.col("true_pctr")
    tenths = log.group_by(p.rank("ordinal").cast(pl.Int64) * 10 // (log.height + 1)).agg(
        z=(pl.sum("click") - p.sum()) / (p * (1 - p)).sum().sqrt()
    )
    assert tenths.height == 10
    assert tenths["z"].abs().max() < 4


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"ctr": 0.02},
        {"ctr": 0.5},
        {"ctr": 1e-6},
        {"history": 0},
        {"history": 3, "ctr": 0.02},
        {"world": 2},
    ],
)
def test_the_click_rate_is_the_one_asked_for(changes):
    settings = MarketSettings(**changes)
    assert simulate(300_000, 7, settings=settings)["true_pctr"].mean() == pytest.approx(
        settings.ctr, rel=0.08
    )


def test_events_follow_their_causes_and_end_with_the_log(log):
    for event in ("click", "conversion"):
        assert (log[f"{event}_time"].is_not_null() == (log[event] == 1)).all()
        assert log[f"{event}_time"].max() < datetime(2025, 1, 13, tzinfo=UTC)
    assert (log["conversion"] <= log["click"]).all()
    assert (log["click_time"] > log["time"]).all()
    assert (log["conversion_time"] > log["click_time"]).all()
    assert (log["click_time"] - log["time"]).median() < timedelta(minutes=1)
    assert (log["conversion_time"] - log["click_time"]).quantile(0.75) > timedelta(hours=6)


def test_recent_clicks_have_not_yet_had_their_conversions(log):
    by_day = log.filter(click=1).group_by(pl.col("time").dt.date()).agg(pl.mean("conversion")).sort("time")
    assert by_day["conversion"][0] == pytest.approx(BUSY.conversion_rate, rel=0.15)
    assert by_day["conversion"][-1] < 0.75 * by_day["conversion"][0]


@pytest.mark.parametrize("auction", ["first", "second"])
def test_a_logging_bid_censors_the_same_auctions(log, auction):
    censored = simulate(300_000, 7, settings=replace(BUSY, logging_bid=60, auction=auction))
    won = censored["won"] == 1
    assert_frame_equal(censored[REQUEST], log[REQUEST])
    assert censored["bid"].median() == 60
    assert (won == (censored["bid"] >= log["price"])).all()
    paid = censored["bid"] if auction == "first" else log["price"]
    assert censored["price"].filter(won).equals(paid.filter(won))
    assert ("auction_type" in censored.columns) == (auction == "first")
    lost = censored.filter(~won).select("price", "click", "conversion", "click_time", "conversion_time")
    assert set(lost.null_count().row(0)) == {(~won).sum()}
    assert 0.3 < won.mean() < 0.6


def test_a_bid_with_no_spread_is_fixed():
    log = simulate(100, 1, settings=MarketSettings(logging_bid=70, bid_spread=0))
    assert set(log["bid"]) == {70}


@pytest.mark.parametrize("campaigns", [1, 48])
def test_each_campaign_has_its_own_creatives(campaigns):
    log = simulate(20_000, 1, settings=MarketSettings(campaigns=campaigns))
    assert log["campaign"].n_unique() == campaigns
    assert log.n_unique(["creative", "campaign", "slotwidth", "slotheight"]) == log["creative"].n_unique()


def test_frequency_sets_how_often_users_return():
    log = simulate(70_000, 7, settings=MarketSettings(frequency=10))
    assert log.height / 7 / log["user"].n_unique() == pytest.approx(10, rel=0.02)


@pytest.mark.parametrize(
    "settings",
    [
        MarketSettings(ctr=0.5, conversion_rate=0.9, history=5, drift=5, campaigns=1000, frequency=0.01),
        MarketSettings(ctr=1e-6, conversion_rate=1e-6, history=5, logging_bid=10_000, bid_spread=3),
    ],
)
def test_extreme_settings_still_give_a_valid_log(settings):
    log = simulate(np.int64(5000), np.int64(3), settings=settings)
    assert log["true_pctr"].is_between(0, 1).all(ignore_nulls=False)
    assert (log["price"] >= log["floor"]).all()


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({"auctions": 0}, "`auctions` is 0"),
        ({"auctions": 1.5}, "whole number"),
        ({"auctions": 10**18}, "`auctions`"),
        ({"auctions": 10**8}, "write_simulation"),
        ({"days": -1}, "`days` is -1"),
        ({"days": 10**6}, "`days`"),
        ({"seed": -1}, "`seed`"),
        ({"start": "2025-01-06"}, "`start`"),
        ({"start": datetime(2025, 1, 6, 12)}, "`start`"),
        ({"start": date(9999, 12, 31)}, "`start`"),
    ],
)
def test_bad_sizes_are_refused(arguments, named):
    with pytest.raises(InputError, match=named):
        simulate(**{"auctions": 10, "days": 1} | arguments)


@pytest.mark.parametrize(
    "setting",
    [
        {"ctr": 0},
        {"ctr": 2},
        {"ctr": float("nan")},
        {"ctr": "1%"},
        {"campaigns": 0},
        {"history": -1},
        {"logging_bid": float("inf")},
        {"auction": "third"},
    ],
)
def test_bad_settings_are_refused_by_name(setting):
    with pytest.raises(InputError, match=f"`{next(iter(setting))}` is"):
        MarketSettings(**setting)


def test_first_price_needs_a_bidder():
    with pytest.raises(InputError, match="--logging-bid"):
        MarketSettings(auction="first")
