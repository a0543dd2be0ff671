"""`train`, `predict` and `evaluate`, from the command line and from Python."""

import json

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

from bidwright.cli import app
from bidwright.errors import InputError
from bidwright.market.simulation import MarketSettings, simulate
from bidwright.models import Models, evaluate, predict, train


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


@pytest.fixture(scope="module")
def frame():
    return simulate(20_000, days=4, settings=MarketSettings(ctr=0.05, conversion_rate=0.3, logging_bid=100))


@pytest.fixture(scope="module")
def folder(frame, tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    frame[:14_000].write_csv(folder / "earlier.csv")
    frame[14_000:].write_parquet(folder / "later.parquet")
    printed = run("train", folder / "earlier.csv", "--out", folder / "model", "--click-model", "logistic")
    assert "14,000 auctions" in printed
    assert "Conversion model: delayed" in printed
    return folder


@pytest.mark.parametrize(("name", "read"), [("out.csv", pl.read_csv), ("out.parquet", pl.read_parquet)])
def test_predict_writes_a_row_for_each_auction_in_input_order(folder, frame, name, read):
    run("predict", folder / "model", folder / "later.parquet", "--out", folder / name)
    written = read(folder / name)
    assert written.columns == ["pctr", "pctr_variance", "pcvr", "expected_price", "price_log_prob"]
    unlabelled = frame[14_000:].select(Models.load(folder / "model").summary.features).reverse()
    predicted = predict(folder / "model", unlabelled).reverse()
    np.testing.assert_allclose(predicted.to_numpy(), written.drop("price_log_prob").to_numpy(), rtol=1e-5)


def test_predict_explains_a_row(folder):
    arguments = ("predict", folder / "model", folder / "later.parquet", "--explain", 3)
    account = json.loads(run(*arguments, "--json"))
    assert account["pctr"] == pytest.approx(predict(folder / "model", folder / "later.parquet")["pctr"][2])
    assert account["effects"][0]["feature"] in run(*arguments)


def test_evaluate_scores_impressions_overall_and_by_campaign(folder, frame):
    result = json.loads(run("evaluate", folder / "model", folder / "later.parquet", "--json"))["clicks"]
    assert result["rows"] == sum(each["rows"] for each in result["campaigns"]) == frame["won"][14_000:].sum()
    assert 0.6 < result["auc_interval"][0] < result["auc"] < result["auc_interval"][1]
    assert result["log_loss"] < result["baseline_log_loss"]
    assert result["calibration"] == pytest.approx(1, abs=0.3)
    assert result["conversions"]["rows"] == result["events"]
    assert f"{result['auc']:.3f}" in run("evaluate", folder / "model", folder / "later.parquet")


def test_evaluate_does_not_score_training_rows_unasked(folder, frame):
    assert evaluate(folder / "model", frame).auc == evaluate(folder / "model", folder / "later.parquet").auc
    with pytest.raises(InputError, match="--in-sample"):
        evaluate(folder / "model", folder / "earlier.csv")
    assert "flatter" in evaluate(folder / "model", folder / "earlier.csv", in_sample=True).notes[0]


def test_evaluate_takes_a_log_with_no_clicks(folder, frame, tmp_path):
    frame[14_000:].filter(pl.col("click") != 1).write_parquet(tmp_path / "log.parquet")
    printed = run("evaluate", folder / "model", tmp_path / "log.parquet", "--report", tmp_path / "page.html")
    assert "needs both clicked and unclicked" in printed


def test_train_updates_saved_models(folder, frame, tmp_path):
    printed = run(
        "train", folder / "later.parquet", "--update", folder / "model", "--out", tmp_path, "--json"
    )
    assert json.loads(printed)["click_model"] == "logistic"
    assert Models.load(tmp_path).click.trained_until == frame["time"].max()


def test_mistakes_are_named(folder, frame):
    later, model = folder / "later.parquet", folder / "model"
    for arguments, message in [
        (("predict", model, later), "either --out"),
        (("predict", model, later, "--out", later), "one of the inputs"),
        (("predict", model, later, "--out", folder / "out.xlsx"), "End it in .csv or .parquet"),
        (("predict", model, later, "--explain", 6001), "no row 6001"),
        (("predict", model, later, "--explain", 1, "--ignore", "domain"), "lacks `domain`"),
        (("evaluate", folder, later), "holds no model"),
        (("train", later, "--out", later), "is a file"),
        (("train", later, "--out", model, "--update", model, "--click-model", "fm"), "cannot become fm"),
    ]:
        with pytest.raises(InputError, match=message):
            run(*arguments)


def test_a_log_that_a_spreadsheet_mangled_does_not_train(data):
    with pytest.raises(InputError, match=r"usertag.*spreadsheet"):
        train(data / "untidy/tags-mangled-by-a-spreadsheet.csv")


@pytest.mark.parametrize("name", ["season2-raw", "dlf-2259/train.log.txt", "dlf-2259/train.yzbx.txt"])
def test_real_logs_with_few_clicks_give_about_their_base_rate(data, name):
    models = train(data / name, price_model="none")
    low, high = evaluate(models, data / name, in_sample=True).clicks.calibration_interval
    assert low < 1 < high
