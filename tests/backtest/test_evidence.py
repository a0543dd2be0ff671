"""Where click probabilities and training data come from, and that the replayed rows reach neither."""

import json

import polars as pl
import pytest

from bidwright import InputError
from bidwright.backtest import backtest
from bidwright.bidding.catalog import USUAL_STRATEGIES
from bidwright.logs import ReadOptions
from bidwright.market.simulation import MarketSettings, simulate
from bidwright.models import train

DAY = pl.col("time").dt.day() - 6


@pytest.fixture(scope="module")
def log():
    return simulate(24_000, days=3, seed=3, settings=MarketSettings(ctr=0.03))


@pytest.fixture(scope="module")
def scored(log):
    return log.select("time", "price", "floor", "click", pctr="true_pctr")


@pytest.fixture(scope="module")
def models(log):
    return train(log.filter(DAY == 0), click_model="logistic")


def run(log, **settings):
    return backtest(log, **{"budget": 50, "click_model": "logistic"} | settings)


def was_split(result):
    return any("split by time" in note for note in result.notes)


def test_auto_and_dual_replay_the_whole_of_a_scored_log(scored):
    result = run(scored)

    assert [strategy.name for strategy in result.strategies] == ["auto", "dual"]
    assert (result.auctions, was_split(result)) == (len(scored), False)
    assert result["auto"].share_of_optimum > 0.97


def test_a_log_without_pctr_is_split_at_midnight_and_every_strategy_runs(log):
    result = run(log)

    assert [strategy.name for strategy in result.strategies] == list(USUAL_STRATEGIES)
    assert (result.auctions, was_split(result)) == (len(log.filter(DAY == 2)), True)
    assert result.flight == "2025-01-08 00:00 to 2025-01-09 00:00 UTC"
    assert result["auto"].true_clicks > 1.2 * result["fixed"].true_clicks


def test_a_log_without_times_is_split_by_row(scored):
    result = run(scored.drop("time"), strategies="linear")

    assert (result.auctions, was_split(result)) == (8000, True)


def test_a_given_start_is_the_split(scored):
    result = run(scored, strategies="linear", start="2025-01-07", end="2025-01-07")

    assert (result.auctions, was_split(result)) == (len(scored.filter(DAY == 1)), True)


def test_input_order_does_not_matter_when_there_are_times(scored):
    distinct = scored.unique("time", maintain_order=True)

    assert run(distinct.sample(fraction=1, shuffle=True, seed=0)).strategies == run(distinct).strategies


def test_tuning_and_the_model_ignore_the_replayed_prices_and_clicks(log):
    earlier, later = log.filter(DAY < 2), log.filter(DAY == 2)
    altered = later.with_columns(
        pl.col("price") * 2, click=0, conversion=0, click_time=None, conversion_time=None
    )

    first, second = (run(pl.concat([earlier, part], how="vertical_relaxed")) for part in (later, altered))

    assert [s.settings for s in first.strategies] == [s.settings for s in second.strategies]
    assert first["linear"].spend != second["linear"].spend


def test_a_timed_flight_does_not_tell_how_many_auctions_will_come(scored):
    """Dropping the last evening's auctions changes nothing that was bought before it."""
    cut_short = scored.filter((DAY < 2) | (pl.col("time").dt.hour() < 12))
    by_noon = slice(0, 193 * 5 // 6)

    whole, short = run(scored), run(cut_short)

    for name in ("auto", "dual"):
        assert short[name].curves.spend[by_noon] == whole[name].curves.spend[by_noon]
    assert any("pass --end" in note for note in short.notes)


def test_a_model_overrides_the_pctr_column_and_replays_the_whole_log(log, models):
    later = log.filter(DAY > 0)

    result = run(later.with_columns(pctr=1.0), model=models)

    assert result.auctions == len(later)
    assert result.strategies == run(later, model=models).strategies


def test_rows_that_the_model_was_trained_on_are_left_out(log, models):
    result = run(log, model=models)

    assert result.auctions == len(log.filter(DAY > 0))
    assert any("overlap the model's training" in note for note in result.notes)


def test_a_log_with_only_training_rows_is_refused(log, models):
    with pytest.raises(InputError, match="was trained on rows of"):
        run(log.filter(DAY == 0), model=models)
    untimed = log.drop("time", "click_time", "conversion_time")
    with pytest.raises(InputError, match="was trained on rows of"):
        run(untimed, train=untimed)


def test_a_model_and_its_own_training_log_tune_on_held_out_rows(log, models):
    earlier, later = log.filter(DAY == 0), log.filter(DAY == 1)

    assert run(later, train=earlier, model=models).strategies == run(later, train=earlier).strategies


def test_a_weighted_log_trains_the_model_but_tunes_nothing(log):
    weighted, later = log.filter(DAY == 0).with_columns(weight=2), log.filter(DAY == 1)

    assert [strategy.name for strategy in run(later, train=weighted).strategies] == ["auto", "dual"]
    with pytest.raises(InputError, match=r"cannot be tuned.*weighted"):
        run(later, train=weighted, strategies="linear")


def test_totals_tune_every_strategy_and_their_test_keys_are_never_read(scored, tmp_path):
    totals = {"imp_train": 1000, "clk_train": 20, "cost_train": 50_000, "price_counter_train": [10] * 100}
    results = []
    for test_keys in ({}, {"imp_test": 5, "clk_test": "nonsense", "cost_test": -1}):
        (tmp_path / "info.json").write_text(json.dumps(totals | test_keys))
        results.append(run(scored, train=tmp_path / "info.json"))

    assert results[0] == results[1]
    assert (results[0].auctions, len(results[0].strategies)) == (len(scored), len(USUAL_STRATEGIES))
    assert results[0]["max-cpc"].settings == {"cpc": 2.5}


@pytest.mark.parametrize(
    ("text", "message"),
    [('{"imp_train": 1000, "clk_train": 20}', "cost_train"), ('{"imp_train": 1000, "clk_tr', "truncated")],
)
def test_broken_totals_are_refused(scored, tmp_path, text, message):
    (tmp_path / "info.json").write_text(text)

    with pytest.raises(InputError, match=rf"info\.json.*{message}"):
        run(scored, train=tmp_path / "info.json")


def test_options_may_name_a_column_that_only_one_of_the_logs_has(scored):
    earlier, later = scored.filter(DAY == 0).rename({"price": "paid"}), scored.filter(DAY == 1)

    result = run(later, train=earlier, reading=ReadOptions(columns={"price": "paid"}))

    assert result.strategies == run(later, train=scored.filter(DAY == 0)).strategies
    with pytest.raises(InputError, match="Did you mean `paid`"):
        run(later, train=earlier, reading=ReadOptions(columns={"price": "payd"}))
