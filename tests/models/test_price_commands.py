"""`train`, `predict` and `evaluate` on logs that have prices and no clicks."""

import json

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

from bidwright.cli import app
from bidwright.errors import InputError
from bidwright.market.simulation import MarketSettings, simulate
from bidwright.models import Models, evaluate, explain_prediction, predict, train


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


@pytest.fixture(scope="module")
def frame():
    return simulate(6000, days=3, settings=MarketSettings(logging_bid=70)).select(
        "time", "slotid", "floor", "bid", "won", "price"
    )


@pytest.fixture(scope="module")
def folder(frame, tmp_path_factory):
    folder = tmp_path_factory.mktemp("prices")
    frame[:4000].write_csv(folder / "earlier.csv")
    frame[4000:].write_csv(folder / "later.csv")
    options = ("--price-model", "kaplan-meier-segments", "--ties", "win")
    printed = run("train", folder / "earlier.csv", "--out", folder / "model", *options)
    assert "kaplan-meier-segments (ties win; the data ends at" in printed
    return folder


def test_predict_and_evaluate_agree(folder, frame):
    run("predict", folder / "model", folder / "later.csv", "--out", folder / "out.csv")
    written = pl.read_csv(folder / "out.csv")
    result = json.loads(run("evaluate", folder / "model", folder / "later.csv", "--json"))
    assert written.columns == ["expected_price", "price_log_prob"]
    assert written["price_log_prob"].is_null().to_list() == frame["price"][4000:].is_null().to_list()
    assert np.all(written["expected_price"].to_numpy() >= frame["floor"][4000:].to_numpy())
    assert result["anlp"] == pytest.approx(-written["price_log_prob"].mean())
    assert result["c_index"] > 0.7
    assert result["auc"] is None
    assert f"{result['anlp']:.3f}" in run("evaluate", folder / "model", folder / "later.csv")


def test_requests_need_no_price(folder, frame):
    assert predict(folder / "model", frame.select("time", "slotid", "floor")).columns == ["expected_price"]


def test_training_rows_are_not_scored_unasked(folder, frame):
    assert evaluate(folder / "model", frame).anlp == evaluate(folder / "model", folder / "later.csv").anlp
    with pytest.raises(InputError, match="--in-sample"):
        evaluate(folder / "model", folder / "earlier.csv")


def test_an_update_keeps_the_kind_of_model(folder, frame, tmp_path):
    run("train", folder / "later.csv", "--update", folder / "model", "--out", tmp_path)
    updated = Models.load(tmp_path).price
    assert (updated.name, updated.trained_until) == ("kaplan-meier-segments", frame["time"].max())


def test_a_log_whose_clicks_are_all_zero_still_trains_prices(frame):
    models = train(frame.with_columns(click=0), price_model="kaplan-meier")
    assert models.click is None
    assert "no clicks" in models.summary.notes[0]


def test_mistakes_are_named(folder, frame):
    requests = frame.select("time", "slotid", "floor")
    for call, message in [
        (lambda: train(frame, click_model="fm"), "no `click` column"),
        (lambda: train(requests, price_model="cox"), "no won auction"),
        (lambda: train(frame, click_model="none", price_model="none"), "nothing to train"),
        (lambda: train(frame, price_model="cox", update=folder / "model"), "cannot become cox"),
        (lambda: evaluate(folder / "model", requests), "no won auction"),
        (lambda: explain_prediction(folder / "model", frame, 0), "no click model"),
    ]:
        with pytest.raises(InputError, match=message):
            call()
