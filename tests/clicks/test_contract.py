"""What every click model must do."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.special import logit

from bidwright.clicks import (
    CLICK_MODELS,
    ClickModel,
    UserHistory,
    attribute,
    fit_click_model,
    update_click_model,
)
from bidwright.clicks.metrics import score
from bidwright.errors import InputError
from bidwright.learning import saving
from bidwright.logs import read_log
from bidwright.market.simulation import MarketSettings, simulate

TRAINING_ROWS = 20_000


@pytest.fixture(scope="module")
def log():
    frame = simulate(28_000, days=2, settings=MarketSettings(ctr=0.08, drift=0, frequency=5))
    return read_log(frame.drop("city", "slotid", "slotwidth", "slotheight", "creative", "adexchange"))


@pytest.fixture(scope="module", params=CLICK_MODELS)
def fit(request, log):
    return fit_click_model(log.rows(0, TRAINING_ROWS), request.param)


@pytest.fixture(scope="module")
def pctr(fit, log):
    return fit.model.predict(log)


def scores(pctr, labels):
    return score(pctr, labels.cast(pl.Float64).to_numpy(), np.ones(len(labels)))


def test_it_ranks_new_rows_and_is_calibrated(pctr, log):
    result = scores(pctr[TRAINING_ROWS:], log.frame["click"][TRAINING_ROWS:])
    assert result.auc_interval[0] > 0.6
    assert result.log_loss < result.baseline_log_loss
    assert result.calibration == pytest.approx(1, abs=0.2)


def test_the_latest_rows_are_held_out(fit, log):
    np.testing.assert_array_equal(fit.held_out, np.arange(fit.held_out[0], TRAINING_ROWS))
    assert len(fit.held_out) == pytest.approx(TRAINING_ROWS / 5, rel=0.05)
    assert scores(fit.held_out_pctr, log.frame["click"][fit.held_out]).calibration == pytest.approx(
        1, abs=0.03
    )


def test_it_knows_its_training_rows(fit, log):
    assert fit.model.was_trained_on(log)
    assert not fit.model.was_trained_on(log.rows(TRAINING_ROWS))
    assert fit.model.trained_until == log.frame["time"][TRAINING_ROWS - 1]


def test_a_reloaded_model_predicts_the_same_one_request_at_a_time(fit, log, pctr, tmp_path):
    saving.save(fit.model, tmp_path)
    model = saving.load(ClickModel, tmp_path)
    np.testing.assert_array_equal(model.predict(log), pctr)

    busiest = log.frame["user"].value_counts().sort("count", "user")["user"][-5:].to_list()
    users = defaultdict(UserHistory)
    rows = log.frame.with_row_index().filter(pl.col("user").is_in(busiest))
    pending = rows.filter("click").sort("click_time").to_dicts()
    for request in rows.iter_rows(named=True):
        while pending and pending[0]["click_time"] < request["time"]:
            click = pending.pop(0)
            users[click["user"]].add(click["click_time"], model.context(click), click=True)
        (alone,) = model.predict_requests([request], [users[request["user"]]])
        assert alone == pytest.approx(pctr[request["index"]], rel=1e-4)
        users[request["user"]].add(request["time"], model.context(request))


def test_no_later_event_reaches_a_prediction(fit, log, pctr):
    """Rewrite all that was unknown at a moment: later auctions, and clicks that had not yet happened."""
    cut = log.frame["click"].arg_true()[1500] + 1
    now = log.frame["time"][cut]
    unknown = (pl.col("time") >= now) | (pl.col("click_time") >= now).fill_null(False)
    rewritten = log.frame.with_columns(
        click=pl.col("click") ^ unknown,
        click_time=pl.when(unknown).then(pl.col("time").clip(lower_bound=now)).otherwise("click_time"),
        user=pl.when(pl.int_range(pl.len()) > cut).then(pl.col("user").reverse()).otherwise("user"),
    )
    after = fit.model.predict(replace(log, frame=rewritten))
    np.testing.assert_array_equal(after[: cut + 1], pctr[: cut + 1])
    assert (after != pctr).any() == fit.model.uses_history


def test_row_order_and_start_change_nothing(fit, log, pctr):
    np.testing.assert_allclose(fit.model.predict(log, start=27_000), pctr[27_000:], rtol=1e-5)
    np.testing.assert_allclose(
        fit.model.predict(replace(log, frame=log.frame.reverse()))[::-1], pctr, rtol=1e-5
    )
    assert len(fit.model.predict(log, start=len(log))) == 0


def test_unknown_values_and_users_get_a_sane_probability(fit, log):
    strangers = fit.model.predict_requests(
        [{}, {"campaign": "new", "domain": 3.5, "usertag": [], "floor": "?"}]
    )
    assert ((strangers > 0.002) & (strangers < 0.6)).all()
    anonymous = replace(log, frame=log.frame.drop("user")[:5])
    np.testing.assert_allclose(
        fit.model.predict(anonymous), fit.model.predict_requests(anonymous.frame.to_dicts())
    )


def test_attribution_adds_up_to_the_prediction(fit, log, pctr):
    account = attribute(fit.model, log, 27_000)
    assert account.pctr == pytest.approx(pctr[27_000], rel=1e-4)
    total = sum(np.log(effect.odds_factor) for effect in account.effects)
    assert logit(account.baseline) + total == pytest.approx(logit(account.pctr))


def test_an_update_learns_a_new_value_and_keeps_what_it_knew(fit, log, pctr):
    with pytest.raises(InputError, match="already been trained"):
        update_click_model(fit.model, log)
    lucky = pl.int_range(pl.len()) % 20 == 0
    later = log.frame[TRAINING_ROWS:25_000].with_columns(
        region=pl.when(lucky).then(pl.lit("new")).otherwise(pl.col("region").cast(pl.String)),
        click=pl.col("click") | lucky,
    )
    updated = update_click_model(fit.model, replace(log, frame=later)).model
    request = log.frame.row(-1, named=True)
    ordinary, new = updated.predict_requests([request, request | {"region": "new"}])
    assert logit(new) > logit(ordinary) + 1
    clicks = log.frame["click"][25_000:]
    assert scores(updated.predict(log, start=25_000), clicks).auc > scores(pctr[25_000:], clicks).auc - 0.03
    assert updated.was_trained_on(log.rows(0, TRAINING_ROWS))
