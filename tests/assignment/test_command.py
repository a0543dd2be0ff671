import gzip
import json
from pathlib import Path

import pandas as pd
import polars as pl
import pytest
from typer.testing import CliRunner

from bidwright import InputError
from bidwright.assignment import Prices, assign
from bidwright.cli import app
from tests.test_stores import s3  # noqa: F401

SCORES = "user,shoes,sofas\n007,0.9,0.1\n7,0.1,0.8\n0x1,0.7,0.3\n1e3,0.2,0.2\n"
CAMPAIGNS = "campaign,budget,goal\nshoes,10,click\nsofas,5,click\nbrand,5,view\n"
EXPECTED = "user,campaign\n007,shoes\n7,sofas\n0x1,shoes\n1e3,brand\n"
LONG = "user,campaign,score\n"
THREE = "campaign,budget\na,1\nb,1\nc,2\n"


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*options, scores=SCORES, campaigns=CAMPAIGNS):
    Path("scores.csv").write_text(scores)
    Path("campaigns.csv").write_text(campaigns)
    arguments = ["assign", "scores.csv", "--campaigns", "campaigns.csv", "--out", "out.csv", *options]
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0
    return result.stdout


def test_users_come_out_as_they_went_in():
    summary = json.loads(run("--json", "--prices", "prices.json"))
    assert Path("out.csv").read_text() == EXPECTED
    assert summary["value"] == summary["upper_bound"] == pytest.approx(19.6146, abs=1e-3)
    assert summary["kl"] == 0
    assert Prices.load("prices.json").assign({"shoes": 0, "sofas": 1}) == "sofas"


def test_the_terminal_shows_campaigns_and_all_methods():
    shown = run(scores=SCORES.replace("shoes", "[b]s"), campaigns=CAMPAIGNS.replace("shoes", "[b]s"))
    assert all(word in shown for word in ("[b]s", "m1", "m5", "Every quota is met", "Wrote out.csv"))


def test_files_as_a_spreadsheet_saves_them():
    scores = "Scores for June\n\n" + SCORES.replace(",", ";").replace(".", ",").title().replace("X", "x")
    run(
        scores=scores.replace("1E3", "1e3"),
        campaigns="Campaign;Budget;Goal\nshoes;10,0;Clicks\nsofas;5;\nbrand;5;VIEW\n",
    )
    assert Path("out.csv").read_text() == EXPECTED


def test_other_columns_can_be_named_and_ignored():
    scores = SCORES.replace("user", "cookie").replace("\n", ",age\n")
    run("--column", "user=cookie", "--ignore", "age", scores=scores)
    assert Path("out.csv").read_text() == EXPECTED


def test_compressed_text_and_pandas_frames():
    run()
    Path("scores.csv.gz").write_bytes(gzip.compress(SCORES.encode()))
    for scores in ("scores.csv.gz", pd.read_csv("scores.csv", dtype={"user": str}, index_col="user")):
        assert assign(scores, "campaigns.csv").frame.write_csv() == EXPECTED


def test_whole_number_ids_keep_their_type_and_a_views_column_may_be_empty():
    pl.DataFrame({"user": [2**60 + 1, 5], "a": [0, 1], "b": [None, 1.0]}).write_parquet("scores.parquet")
    campaigns = pl.DataFrame({"campaign": ["a", "b"], "budget": [1, 1], "goal": ["click", "view"]})
    assign("scores.parquet", campaigns, "out.parquet")
    assert pl.read_parquet("out.parquet").rows() == [(2**60 + 1, "b"), (5, "a")]


def test_scores_and_results_in_an_object_store(s3):  # noqa: F811
    run()
    pl.read_csv("scores.csv", schema_overrides={"user": pl.String}).write_parquet("scores.parquet")
    s3.upload_file("scores.parquet", "ads", "scores/1.parquet")
    assign("s3://ads/scores", "campaigns.csv", "s3://ads/out.csv").prices.save("s3://ads/prices.json")
    assert s3.get_object(Bucket="ads", Key="out.csv")["Body"].read().decode() == EXPECTED
    assert Prices.load("s3://ads/prices.json").names == ("shoes", "sofas", "brand")


def test_long_scores_keep_the_order_in_which_users_first_appear():
    shown = run(scores=LONG + "z,sofas,1\n01,shoes,3\nz,shoes,9\n1,shoes,0\n2,shoes,5\n")
    assert Path("out.csv").read_text() == "user,campaign\nz,sofas\n01,shoes\n1,brand\n2,shoes\n"
    assert "no rows for view campaign `brand`" in shown


@pytest.mark.parametrize(
    ("scores", "campaigns", "message"),
    [
        (SCORES + "007,1,1\n", CAMPAIGNS, "user `007` more than once"),
        (SCORES + ",1,1\n", CAMPAIGNS, r"row 5 \(line 6\): `user` is empty"),
        (SCORES + "8,1,NaN\n", CAMPAIGNS, "user `8` for campaign `sofas` is NaN"),
        (SCORES + "8,,1\n", CAMPAIGNS, "user `8` for campaign `shoes` is NaN or empty"),
        (SCORES + "8,-inf,1\n", CAMPAIGNS, "user `8` for campaign `shoes` is -inf"),
        (SCORES + "8,high,1\n", CAMPAIGNS, "`shoes` is 'high'"),
        (SCORES.replace("user", "who"), CAMPAIGNS, "no `user` column"),
        ("user,shoes,sofas\n", CAMPAIGNS, "no users"),
        (
            SCORES,
            CAMPAIGNS.replace("sofas", "sofa"),
            "`sofas`, which is not in campaigns.csv. Did you mean `sofa`",
        ),
        (SCORES, CAMPAIGNS + "hats,1,click\n", "no scores for campaign `hats`"),
        (SCORES, CAMPAIGNS + "shoes,1,click\n", "'shoes', which an earlier row has too"),
        (SCORES, CAMPAIGNS.replace("10", "-10"), "'-10', but campaign `shoes` needs a budget"),
        (SCORES, CAMPAIGNS.replace("10", ""), "empty, but campaign `shoes` needs a budget"),
        (SCORES, CAMPAIGNS.replace("view", "reach"), "'reach', but must be click, view or conversion"),
        (SCORES, "campaign,budget\nshoes,0\nsofas,0\n", "Every budget"),
        (SCORES, "campaign,budget\n" + "".join(f"{n},1\n" for n in range(2001)), "2,001 campaigns"),
        (LONG + "1,a,1\n1,b,1\n1,c,1\n1,b,2\n", THREE, "user `1` more than once for campaign `b`"),
        (LONG + "1,a,1\n2,b,nan\n", THREE, "for user `2` and campaign `b`"),
        (LONG + "1,a,1\n2,b,inf\n3,c,1\n", THREE, "user `2` for campaign `b` is inf"),
        (LONG + "1,a,1\n2,d,1\n", THREE, "`d`, which is not in"),
        (LONG + "1,a,1\n2,b,1\n", THREE, "no scores for campaign `c`"),
        (LONG + "1,a,1\n2,b,1\n3,b,1\n4,c,1\n", THREE, "campaign `c` calls for 2 users.* only 1"),
        (
            LONG + "1,a,1\n1,b,1\n2,c,1\n3,c,1\n4,c,1\n",
            THREE,
            "campaigns `a`, `b` calls for 2 users.* only 1",
        ),
        (
            LONG + "1,a,1\n2,a,1\n3,b,1\n2,b,1\n1,b,1\n",
            "campaign,budget\na,1\nb,0\n",
            "campaign `a` calls for 3",
        ),
        ("user,campaign,age,city\n1,a,2,3\n", THREE, "pass --model"),
    ],
    ids=lambda text: text[:25],
)
def test_a_mistake_names_its_culprit_and_writes_nothing(scores, campaigns, message):
    with pytest.raises(InputError, match=message):
        run(scores=scores, campaigns=campaigns)
    assert not Path("out.csv").exists()


def test_users_with_nowhere_to_go_are_named():
    everywhere = "".join(f"{user},{campaign},1\n" for user in "123" for campaign in "abcde")
    campaigns = "campaign,budget\n" + "".join(f"{campaign},1\n" for campaign in "abcde")
    with pytest.raises(InputError, match="2 users are eligible only for campaign `e`, with room for 1"):
        run(scores=LONG + everywhere + "4,e,1\n5,e,1\n", campaigns=campaigns)
    with pytest.raises(InputError, match="user `4` is eligible only for campaigns that are due no users"):
        run(scores=LONG + everywhere + "4,f,1\n", campaigns=campaigns + "f,0\n")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--out", "scores.csv"], "one of the inputs"),
        (["--prices", "campaigns.csv"], "one of the inputs"),
        (["--prices", "out.csv"], "overwrite each other"),
        (["--out", "out.xlsx"], "Cannot tell a format"),
        (["--method", "m6"], "no method `m6`"),
        (["--events", "scores.csv"], "Pass --model"),
    ],
)
def test_options_that_cannot_work_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        run(*options)
    assert (Path("scores.csv").read_text(), Path("campaigns.csv").read_text()) == (SCORES, CAMPAIGNS)
