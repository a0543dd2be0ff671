import json

import polars as pl
import pytest
from typer.testing import CliRunner

from bidwright.backtest import backtest, sweep, sweeps
from bidwright.cli import app
from bidwright.errors import InputError
from bidwright.market.simulation import MarketSettings, simulate
from bidwright.models import train
from tests.sharding import assert_alike, tiny_shards

OPTIONS = {"budget_share": ["1/8", "1/2"], "strategies": ["auto", "linear"]}


@pytest.fixture(scope="module")
def log():
    frame = simulate(6000, 4, settings=MarketSettings(ctr=0.1)).select(
        "time", "domain", "price", "click", pctr="true_pctr"
    )
    return frame.with_columns(campaign=pl.Series(["a", "[b]", "a"] * 2000))


def rows_of(log, campaign):
    return log.filter(pl.col("campaign") == campaign)


def test_each_case_is_the_backtest_of_its_campaign_and_seed(log):
    earlier, later = log[:3000].drop("pctr"), log[3000:].drop("pctr")
    options = {**OPTIONS, "click_model": "logistic", "learn": "thompson", "strategies": "auto"}
    with tiny_shards(700):
        result = sweep(later, train=earlier, per_campaign=True, seeds=[1, 2], **options)
    assert [(case.campaign, case.seed) for case in result.cases] == [
        ("[b]", 1),
        ("[b]", 2),
        ("a", 1),
        ("a", 2),
    ]
    for case in result.cases:
        own, past = rows_of(later, case.campaign), rows_of(earlier, case.campaign)
        assert_alike(
            case.backtest.strategies, backtest(own, train=past, seed=case.seed, **options).strategies
        )

    values = [case.backtest.runs[1]["auto"].value for case in result.cases]
    by_seed = sorted([values[0] + values[2], values[1] + values[3]])
    [standing] = result.budgets[1].strategies
    assert by_seed[0] < by_seed[1]
    assert (standing.value, *standing.value_range) == pytest.approx((sum(by_seed) / 2, *by_seed))
    assert result.budgets[1].budget == pytest.approx(later["price"].sum() / 2000)


def test_rows_that_a_model_was_trained_on_are_left_out_of_each_campaign(log):
    models = train(log[:3000].drop("pctr"), click_model="logistic", price_model="none")
    result = sweep(log, model=models, per_campaign=True, budget=1, strategies="auto")
    assert [case.backtest.auctions for case in result.cases] == [1000, 2000]


def test_what_cannot_be_replayed_is_named_and_the_rest_goes_on(log):
    odd = log[:3].with_columns(campaign=pl.Series(["tiny", None, None]))
    result = sweep(pl.concat([log, odd]), per_campaign=True, **OPTIONS)
    assert [case.campaign for case in result.cases] == ["[b]", "a"]
    assert list(result.left_out) == ["tiny"]
    assert "has one auction" in result.left_out["tiny"]
    assert result.notes == ["2 auctions have no campaign, and are not replayed."]


def test_a_new_campaign_learns_from_the_whole_training_log(log):
    earlier, later = rows_of(log[:3000], "a"), rows_of(log[3000:], "[b]")
    result = sweep(later, train=earlier, per_campaign=True, **OPTIONS)
    assert result.cases[0].backtest.strategies == backtest(later, train=earlier, **OPTIONS).strategies
    assert result.notes[0].endswith("learned from all of it: [b].")


def test_mistakes(log, monkeypatch):
    with pytest.raises(InputError, match="--per-campaign needs"):
        sweep(log.drop("campaign"), per_campaign=True, budget=1)
    with pytest.raises(InputError, match="Give one of --budget"):
        sweep(log, per_campaign=True)
    monkeypatch.setattr(sweeps, "MAX_CAMPAIGNS", 1)
    with pytest.raises(InputError, match="at most 1 campaigns"):
        sweep(log, per_campaign=True, budget=1)


def test_the_command(log, tmp_path):
    log.write_csv(path := tmp_path / "log.csv")

    def run(options):
        arguments = ["backtest", str(path), "--budget", "5", *options.split()]
        return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout

    assert "summed over 2 campaigns and averaged over 2 seeds" in (
        text := run("--per-campaign --seed 1 --seed 2")
    )
    assert "[b]" in text
    cases = json.loads(run("--seed 1 --seed 2 --json"))["cases"]
    assert cases[1] == {"campaign": None, "seed": 2, "backtest": json.loads(run("--seed 2 --json"))}
    with pytest.raises(InputError, match="--report shows one backtest"):
        run("--per-campaign --report page.html")
