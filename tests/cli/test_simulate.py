import json
from dataclasses import asdict
from datetime import date
from inspect import signature

import polars as pl
from polars.testing import assert_frame_equal
from typer.testing import CliRunner

from bidwright.cli import app
from bidwright.cli.simulate import simulate as command
from bidwright.market.simulation import FIRST_DAY, MarketSettings, simulate


def run(*arguments):
    result = CliRunner().invoke(app, ["simulate", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0
    return result.stdout


def test_every_setting_is_an_option_with_the_same_default():
    defaults, parameters = asdict(MarketSettings()), signature(command).parameters
    assert {name: parameters[name].default for name in defaults} == defaults
    assert str(FIRST_DAY) in run("--help")


def test_options_reach_the_market(tmp_path):
    numbers = {"world": 3, "ctr": 0.1, "conversion_rate": 0.5, "campaigns": 2, "frequency": 1, "history": 2}
    settings = numbers | {"drift": 2, "logging_bid": 50, "bid_spread": 0.1, "auction": "first"}
    out = tmp_path / "log.parquet"
    printed = run(
        *(
            "--auctions",
            500,
            "--days",
            2,
            "--out",
            out,
            "--seed",
            4,
            "--start",
            "2026-03-01",
            "--value",
            "--json",
        ),
        *(f"--{name.replace('_', '-')}={setting}" for name, setting in settings.items()),
    )
    made = simulate(500, 2, seed=4, start=date(2026, 3, 1), settings=MarketSettings(value=True, **settings))
    assert_frame_equal(pl.read_parquet(out), made)
    assert json.loads(printed)["clicks"] == made["click"].sum()


def test_the_summary_says_that_the_log_is_simulated(tmp_path):
    printed = run("--auctions", 1200, "--days", 1, "--out", tmp_path / "log.csv")
    assert "simulated" in printed
    assert "1,200" in printed
