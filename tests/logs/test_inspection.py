import json

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

from bidwright.cli import app
from bidwright.logs import inspect_log
from bidwright.logs.inspection import FeatureSummary, PriceSummary

LOG = """\
time,bidid,floor,bid,price,click,[red]width,tags,logtype
2024-03-02 10:00:00,a,10,50,0,0,300,"x,y",1
2024-03-01 10:00:00,a,10,50,20,1,300,y,1
2024-03-03 10:00:00,b,10,50,70,0,,z,1
2024-03-03 11:00:00,c,10,50,,0,728,,1
"""


@pytest.fixture
def impressions():
    rng = np.random.default_rng(0)
    size = 4000
    return pl.DataFrame(
        {
            "campaign": rng.integers(0, 4, size),
            "click": rng.random(size) < 0.05,
            "url": [f"u{row}" for row in range(size)],
            "slot": rng.integers(0, 1500, size).astype(str),
            "noise": rng.random(size),
            "tags": [f"{one},{other}" for one, other in rng.integers(0, 30, (size, 2))],
        }
    )


def test_a_log_is_described(write):
    found = inspect_log(write(LOG))

    assert (found.rows, found.won, found.clicks, found.conversions) == (4, 3, 1, None)
    assert found.price == PriceSummary(min=0, median=20, mean=30, max=70, cost=0.09)
    assert (found.time.start.day, found.time.end.day, found.time.in_order) == (1, 3, False)
    assert found.features == [
        FeatureSummary("[red]width", "number", 2, 1),
        FeatureSummary("tags", "list", 3, 1),
    ]
    assert found.left_out == {"logtype": "known only after the auction"}
    for words in (
        "count as lost",
        "repeat an earlier auction id",
        "of zero",
        "under the floor",
        "above the logged",
    ):
        assert sum(words in warning for warning in found.warnings) == 1


def test_no_column_is_needed():
    found = inspect_log(pl.DataFrame({"city": ["a"]}))
    assert (found.rows, found.clicks, found.roles, found.warnings) == (1, None, {}, [])


def test_an_outlying_price_is_found():
    [warning] = inspect_log(pl.DataFrame({"price": [50] * 200 + [50_000]})).warnings
    assert warning.startswith("Outlying prices")


def test_ids_and_noise_are_no_leak(impressions):
    assert inspect_log(impressions).warnings == []


@pytest.mark.parametrize(
    ("leak", "evidence"),
    [
        (pl.when("click").then(pl.lit("page")), "click: value page is on 100%"),
        (pl.col("noise") + pl.col("click"), "click: alone it has a held-out AUC"),
        (
            pl.when(pl.col("click") & (pl.col("campaign") == 2))
            .then(pl.col("tags") + ",99")
            .otherwise("tags"),
            "click in campaign 2: tag 99",
        ),
    ],
)
def test_a_leak_is_found(impressions, leak, evidence):
    [warning] = inspect_log(impressions.with_columns(extra=leak)).warnings
    assert f"`extra` all but gives away the {evidence}" in warning


def test_the_real_leaking_tag_is_found(data):
    leaks = [
        warning for warning in inspect_log(data / "nine-advertisers").warnings if "gives away" in warning
    ]
    assert any("campaign 1458: tag 11278" in leak for leak in leaks)
    assert all(leak.startswith("`usertag`") for leak in leaks)


def test_the_command_prints_json_or_tables(write):
    path = str(write(LOG))

    found = json.loads(CliRunner().invoke(app, ["inspect", path, "--json", "--ignore", "tags"]).stdout)
    assert (found["rows"], found["clicks"], found["roles"]["auction_id"]) == (4, 1, "bidid")
    assert found["left_out"]["tags"] == "ignored"

    shown = CliRunner().invoke(app, ["inspect", path]).stdout
    assert "Auctions 4, won 3, clicked 1." in shown
    assert "[red]width" in shown
