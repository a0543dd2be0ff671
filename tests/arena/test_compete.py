"""`compete` and its command, as a user meets them."""

import json

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

from bidwright import InputError
from bidwright.arena import Advertiser, compete
from bidwright.cli import app


def test_pacing_bidders_settle_near_an_equilibrium():
    result = compete(4, auctions=60_000)

    assert all(0.99 * each.budget < each.spend <= each.budget for each in result.advertisers)
    assert result.revenue == pytest.approx(sum(each.spend for each in result.advertisers))
    assert sum(each.impressions for each in result.advertisers) == round(result.filled * 60_000)
    assert result.settled == 4
    assert result.steady_nash_gap < 0.02
    assert result.evenness_per_budget.jain > 0.95 > result.evenness.jain


def test_a_bidder_that_ignores_value_gains_the_most_from_deviating():
    field = [Advertiser("fixed", 200, "fixed:bid=500"), Advertiser("a", 200), Advertiser("b", 200)]

    result = compete(field, auctions=10_000)

    assert result.nash_gap == result["fixed"].gain > 0.3
    assert result["fixed"].settled_after is None
    assert result["fixed"].multiplier == 0


def test_a_constant_multiplier_that_spends_its_budget_has_nothing_to_gain():
    """The rival bids 50 throughout, so the budget of a rerun can be set to exactly what was spent."""

    def linear_with(budget):
        field = [
            Advertiser("linear", budget, "linear:b0=40,mean_value=0.0008"),
            Advertiser("x", 1e6, "fixed:bid=50"),
        ]
        return compete(field, auctions=2000)["linear"]

    rich = linear_with(1e6)
    exact = linear_with(rich.spend)

    assert rich.gain > 0.3
    assert rich.multiplier == pytest.approx(50_000)
    assert exact.gain == pytest.approx(0, abs=1e-9)
    assert exact.best_multiplier == pytest.approx(50_000, rel=0.01)


@pytest.mark.parametrize("auction", ["first", "second", "gsp"])
def test_tuned_slotted_and_own_strategies_compete(auction):
    def steady(auctions, progress):
        return 60_000 * auctions.value

    strategies = ["linear", "ortb", "oaa", "uaa:rule=auto,minutes=25", "lyapunov", steady]

    result = compete(6, auctions=3000, strategies=strategies, auction=auction, reserve=5)

    assert [each.strategy for each in result.advertisers] == [
        "linear",
        "ortb",
        "oaa",
        "uaa+auto",
        "lyapunov",
        "steady",
    ]
    assert all(0 < each.spend <= each.budget for each in result.advertisers)
    assert "b0" in result.advertisers[0].settings


def test_the_seed_fixes_everything():
    first, again, other = (compete(3, auctions=500, seed=seed) for seed in (1, 1, 2))

    assert first == again != other


@pytest.mark.parametrize("settings", [{"auctions": 1}, {"auctions": 7}, {"correlation": 1}, {"reserve": 1e9}])
def test_edge_cases_give_plain_json(settings):
    result = compete(2, **{"auctions": 200} | settings)

    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["simulated"]


def test_reads_an_untidy_table_and_deals_out_missing_strategies(tmp_path):
    (tmp_path / "ads.csv").write_text(
        "Advertiser;Budget;Strategy;Owner\n007;1,5;fixed:bid=9;x\nB;2,25;;y\nC;3; ;z\n"
    )

    result = compete(tmp_path / "ads.csv", auctions=100, strategies=["dual", "pid"])

    read = [(each.name, each.budget, each.strategy) for each in result.advertisers]
    assert read == [("007", 1.5, "fixed"), ("B", 2.25, "dual"), ("C", 3, "pid")]


def test_says_that_a_row_of_totals_is_left_out(tmp_path):
    (tmp_path / "ads.csv").write_text("name,budget\nA,1\nB,2\nTotal,3\n")

    result = compete(tmp_path / "ads.csv", auctions=100)

    assert [each.name for each in result.advertisers] == ["A", "B"]
    assert "ends with a row of totals, which is left out" in result.notes[0]


@pytest.mark.parametrize("cell", ["{}:Mine", "oaa:rule={}:Mine"])
def test_a_table_never_runs_code(tmp_path, cell):
    (tmp_path / "mine.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    table = pl.DataFrame(
        {"name": ["a", "b"], "budget": 1, "strategy": ["auto", cell.format(tmp_path / "mine.py")]}
    )

    with pytest.raises(InputError, match=r"row 2.*only built-in strategies"):
        compete(table, auctions=10)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,money\na,1\nb,2\n", "no `budget` column"),
        ("name,budget\n", "no rows"),
        ("name,budget\na,1\n", "from 2 to 1,000"),
        ("name,budget\na,1\nb,0\n", "row 2.*above 0"),
        ("name,budget\na,1\nb,NaN\n", "row 2.*above 0"),
        ("name,budget\na,1\nb,\n", "row 2.*above 0"),
        ("name,budget\na,1\n,2\n", "row 2.*needs a name"),
        ("name,budget\na,1\na,2\n", "named 'a'"),
        ("name,budget,strategy\na,1,auto\nb,2,autoo\n", "Advertiser b.*no such strategy"),
    ],
)
def test_refuses_a_faulty_table(tmp_path, text, message):
    (tmp_path / "ads.csv").write_text(text)

    with pytest.raises(InputError, match=message):
        compete(tmp_path / "ads.csv", auctions=10)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"advertisers": 1001}, "from 2 to 1,000"),
        ({"auctions": 10**9}, "auctions"),
        ({"auction": "vcg"}, "one of first, second, gsp"),
        ({"slots": 2}, "--auction gsp"),
        ({"auction": "gsp", "slots": 3, "discounts": [1, 0.5]}, "one for each slot"),
        ({"auction": "gsp", "discounts": [1, 2]}, "never rise"),
        ({"auction": "gsp", "discounts": [1, np.nan]}, "never rise"),
        ({"reserve": -1}, "reserve"),
        ({"correlation": np.nan}, "from 0 to 1"),
        ({"block": 0}, "block"),
        ({"auctions": 500, "strategies": lambda auctions, _: auctions.value.sum()}, "later auctions"),
    ],
)
def test_refuses_faulty_settings(settings, message):
    with pytest.raises(InputError, match=message):
        compete(**{"advertisers": 2, "auctions": 10} | settings)


def test_the_command_prints_tables_or_json(tmp_path):
    (tmp_path / "ads.csv").write_text("name,budget\n[red]a,1\nb,2\n")
    command = ["compete", str(tmp_path / "ads.csv"), "--auctions=100", "--auction=gsp", "--discounts=1,0.4"]

    text, as_json = (CliRunner().invoke(app, command + extra).stdout for extra in ([], ["--json"]))

    assert "[red]a" in text
    assert "A simulated day of 100 generalised second-price auctions" in text
    assert (
        json.loads(as_json) == compete(command[1], auctions=100, auction="gsp", discounts=[1, 0.4]).to_dict()
    )
