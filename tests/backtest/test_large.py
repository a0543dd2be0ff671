"""A log on disk, in many shards and with paged arrays, must replay as it does in memory."""

import mmap
import sys
import time
from pathlib import Path

import pytest

from bidwright import paged
from bidwright.backtest import backtest, valuation
from bidwright.errors import InputError
from bidwright.market.simulation import MarketSettings, simulate
from bidwright.models import train
from tests.sharding import another_process, assert_alike, tiny_shards

COLUMNS = ("time", "user", "campaign", "domain", "floor", "bid", "won", "price", "click", "click_time")


@pytest.fixture(scope="module")
def log():
    """Out of time order, with lost auctions."""
    settings = MarketSettings(ctr=0.05, conversion_rate=0.3, logging_bid=120, frequency=4)
    frame = simulate(6000, 4, settings=settings).select(*COLUMNS, "conversion", "true_pctr")
    return frame.sample(fraction=1, shuffle=True, seed=0)


@pytest.fixture(scope="module")
def models(log):
    earlier = log.sort("time")[:2500]
    return train(earlier, click_model="transformer-fm", price_model="kaplan-meier-segments")


def assert_same_in_shards(log, rel=1e-9, **options):
    expected = backtest(log, **options)
    assert all(strategy.impressions for strategy in expected.strategies)
    with tiny_shards(700):
        assert_alike(backtest(log, **options), expected, rel)


@pytest.mark.parametrize(
    "options",
    [
        {"budget_share": ["1/8", "1/2"], "strategies": ["auto", "linear", "uaa"]},
        {"budget": 1, "episode": 130},
        {"budget": 50, "daily_budget": 20, "max_cpc": 0.5, "pacing": "even"},
        {"budget": 20, "dayparts": "9-17", "start": "2025-01-07", "end": "2025-01-08", "notice_delay": 600},
        {"budget": 20, "auction": "first", "max_bid": 90, "ties": "lose"},
    ],
)
def test_a_scored_log(log, options):
    assert_same_in_shards(log.with_columns(pctr="true_pctr"), **{"strategies": "auto"} | options)


def test_a_log_with_no_times_and_a_training_log_with_no_pctr(log):
    untimed = log.select("price", "click", pctr="true_pctr")
    assert_same_in_shards(untimed, budget=30, train=untimed.drop("pctr"), strategies=["auto", "max-cpc"])


def test_a_log_that_is_split_to_train_on(log):
    options = {"click_model": "logistic", "goal": "conversion", "strategies": ["auto", "linear"]}
    assert_same_in_shards(log, budget_share="1/8", **options)


@pytest.mark.parametrize("options", [{"auction": "first", "dayparts": "6-23"}, {"learn": "thompson"}])
def test_saved_models_with_histories_and_estimated_prices(log, models, options):
    assert_same_in_shards(log, 1e-5, model=models, budget_share="1/8", strategies="auto", **options)


def test_another_process_can_read_and_score(log, tmp_path):
    log.write_parquet(path := tmp_path / "log.parquet")
    options = {"budget": 20, "click_model": "logistic", "dayparts": "6-23", "strategies": "linear"}
    with tiny_shards(1500), another_process() as executor:
        result = backtest(path, **options, executor=executor)
    assert_alike(result, backtest(path, **options))


def test_own_histories_have_a_stated_limit(log, models, monkeypatch):
    monkeypatch.setattr(valuation, "MAX_AUCTIONS_WITH_OWN_HISTORIES", 100)
    with pytest.raises(InputError, match="Shorten the flight"):
        backtest(log, model=models, history="own", budget=1)


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_paged_array_keeps_its_values_and_gives_back_its_memory(monkeypatch):
    monkeypatch.setattr(paged, "LONG_BYTES", 0)
    before, array = resident_bytes(), paged.long_array(10_000_000)
    array[:] = 1
    for _ in range(200):
        if resident_bytes() < before + array.nbytes / 2:
            break
        time.sleep(0.05)
    assert resident_bytes() < before + array.nbytes / 2
    assert array.sum() == len(array)
