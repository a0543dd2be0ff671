"""A log on disk, in many shards, must give the models and the scores that it gives in memory."""

import shutil
import subprocess
import sys

import msgspec
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from bidwright.clicks import sampling, tally
from bidwright.errors import InputError
from bidwright.learning.checkpoints import Checkpoints
from bidwright.learning.saving import checksum
from bidwright.logs import read_log
from bidwright.market.simulation import MarketSettings, simulate
from bidwright.models import Models, evaluate, explain_prediction, predict, train, write_predictions
from bidwright.prices import training as price_training
from tests.sharding import another_process, assert_alike, tiny_shards

COLUMNS = ("time", "user", "campaign", "domain", "floor", "bid", "won", "price", "click", "click_time")
PLAIN = {"click_model": "logistic", "price_model": "kaplan-meier-segments"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Out of time order, with lost auctions and unknown users."""
    settings = MarketSettings(ctr=0.05, conversion_rate=0.3, logging_bid=90, frequency=4)
    frame = simulate(6000, 3, settings=settings).select(*COLUMNS, "conversion", "conversion_time")
    frame = frame.with_columns(user=pl.when(pl.int_range(pl.len()) % 7 > 0).then("user"))
    folder = tmp_path_factory.mktemp("large")
    frame[:4000].sample(fraction=1, shuffle=True, seed=0).write_csv(folder / "earlier.csv")
    frame.sample(fraction=1, shuffle=True, seed=0).write_parquet(folder / "all.parquet")
    return folder


@pytest.fixture(scope="module", autouse=True)
def small_samples():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sampling, "_MAX_NON_CLICKS", 1000)
        patch.setattr(sampling, "_DRAWS_AT_ONCE", 333)
        patch.setattr(price_training, "_MAX_ROWS", 1500)
        yield


def with_histories(folder, **options):
    return train(
        folder / "earlier.csv", click_model="transformer-fm", price_model="kaplan-meier-segments", **options
    )


@pytest.fixture(scope="module")
def models(folder):
    return with_histories(folder)


def test_training_gives_the_very_same_models(folder, models):
    with tiny_shards(700):
        assert checksum(with_histories(folder)) == checksum(models)


def test_every_step_can_be_taken_from_its_checkpoint(folder, models, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Checkpoints, "clear", lambda _: None)
        with_histories(folder, checkpoints=tmp_path)
    [damaged] = tmp_path.glob("*-click-model/*.safetensors")
    damaged.write_bytes(b"")
    resumed = with_histories(folder, checkpoints=tmp_path)
    assert resumed.summary.notes[-1].endswith("click sample, click tuning, conversion model, price model.")
    assert checksum(msgspec.structs.replace(resumed, summary=models.summary)) == checksum(models)


def test_predictions_are_the_same_and_in_input_order(folder, models):
    log = folder / "all.parquet"
    expected, explained = predict(models, log), explain_prediction(models, log, 4321)
    assert expected["pctr"].to_numpy() == pytest.approx(models.click.predict(read_log(log)), rel=1e-6)
    with tiny_shards(1100):
        assert write_predictions(models, log, folder / "out.csv").rows == 6000
        assert explain_prediction(models, log, 4321) == explained
    assert_frame_equal(pl.read_csv(folder / "out.csv"), expected, rel_tol=1e-6)


@pytest.mark.parametrize("hidden", [(), ("bid", "won")])
def test_evaluation_is_the_same(folder, models, hidden):
    log = pl.read_parquet(folder / "all.parquet")
    log = log.filter(pl.col("won") == 1).drop(hidden) if hidden else log
    expected = evaluate(models, log)
    assert expected.prices.bids_drawn == bool(hidden)
    with tiny_shards(1100):
        assert_alike(evaluate(models, log), expected, rel=1e-4)


def test_training_rows_are_recognised_across_shards(folder, models):
    with pytest.raises(InputError, match="trained on rows"), tiny_shards(700):
        evaluate(models, folder / "earlier.csv")


def test_coarse_ranks_barely_move_the_auc(folder, models, monkeypatch):
    exact = evaluate(models, folder / "all.parquet")
    monkeypatch.setattr(tally, "EXACT_ROWS", 0)
    coarse = evaluate(models, folder / "all.parquet")
    assert (coarse.auc, coarse.c_index) == pytest.approx((exact.auc, exact.c_index), abs=2e-5)
    assert (coarse.log_loss, coarse.calibration) == pytest.approx((exact.log_loss, exact.calibration))


def test_another_process_can_do_every_task(folder):
    log, expected = folder / "all.parquet", train(folder / "earlier.csv", **PLAIN)
    predicted, scores = predict(expected, log), evaluate(expected, log)
    with tiny_shards(1500), another_process() as executor:
        assert checksum(train(folder / "earlier.csv", **PLAIN, executor=executor)) == checksum(expected)
        assert_frame_equal(predict(expected, log, executor=executor), predicted)
        assert_alike(evaluate(expected, log, executor=executor), scores, rel=1e-4)


KILLED_IN_THE_REFIT = """
import os, sys
from bidwright.clicks import sampling, training
from bidwright.models import train
sampling._MAX_NON_CLICKS = 1000
training._refit = lambda *_: os.kill(os.getpid(), 9)
train(sys.argv[1], click_model="logistic", price_model="kaplan-meier-segments", checkpoints=sys.argv[2])
"""


def test_training_takes_up_after_a_kill_unless_its_inputs_have_changed(folder, tmp_path):
    log, steps, other = folder / "earlier.csv", tmp_path / "steps", tmp_path / "other"
    assert subprocess.run([sys.executable, "-c", KILLED_IN_THE_REFIT, log, steps]).returncode == -9
    shutil.copytree(steps, other)

    train(log, tmp_path / "model", **PLAIN, checkpoints=steps)
    resumed, whole = Models.load(tmp_path / "model"), train(log, **PLAIN)
    assert resumed.summary.notes[-1].endswith("checkpoints: click sample, click tuning.")
    assert checksum(msgspec.structs.replace(resumed, summary=whole.summary)) == checksum(whole)
    assert not list(steps.iterdir())
    assert checksum(train(log, **PLAIN, seed=1, checkpoints=other)) == checksum(train(log, **PLAIN, seed=1))
