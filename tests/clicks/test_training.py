import numpy as np
import polars as pl
import pytest

from bidwright.clicks import attribute_request, fit_click_model
from bidwright.clicks.metrics import auc
from bidwright.errors import InputError
from bidwright.logs import read_log
from bidwright.market.simulation import MarketSettings, simulate


def fitted(frame, name="logistic", **options):
    return fit_click_model(read_log(frame), name, **options).model


def error_against_truth(model, frame):
    return np.abs(np.log(model.predict(read_log(frame)) / frame["true_pctr"].to_numpy())).mean()


def test_down_sampling_is_corrected(market):
    assert error_against_truth(fitted(market(400_000, base=-5.5)), market(1000, 1, base=-5.5)) < 0.12


def test_row_weights_restore_the_true_rate(market):
    thinned = market(100_000).filter(pl.col("click") | (pl.int_range(pl.len()) % 10 == 0))
    weighted = thinned.with_columns(weight=pl.when("click").then(3.0).otherwise(30.0))
    assert error_against_truth(fitted(weighted), market(1000, 1)) < 0.1


def test_lost_auctions_are_not_labels(market):
    won = pl.int_range(pl.len()) % 3 == 0
    frame = market(90_000).with_columns(won=won, click=pl.col("click") & won, price=pl.when(won).then(5.0))
    assert error_against_truth(fitted(frame), market(1000, 1)) < 0.12


def test_a_file_sorted_by_label_trains_as_well(market):
    assert (
        error_against_truth(fitted(market(40_000).sort("click", maintain_order=True)), market(1000, 1)) < 0.12
    )


def test_a_large_change_in_the_click_rate_is_followed_and_counted_once(market):
    frame = pl.concat([market(80_000), market(20_000, 1, base=-2.2)])
    frame = frame.with_columns(time=(10**12 + pl.int_range(pl.len())).cast(pl.Datetime("ms")))
    fresh = frame[-1000:]
    assert fitted(frame).predict(read_log(fresh)).mean() == pytest.approx(fresh["true_pctr"].mean(), rel=0.1)


@pytest.mark.parametrize("name", ["auto", "fm", "ffm", "deepfm"])
def test_networks_learn_an_interaction_that_logistic_cannot(market, name):
    frame, fresh = market(30_000, interaction=0.8), market(1000, 1, interaction=0.8)
    assert (
        error_against_truth(fitted(frame, name), fresh)
        < 0.25
        < 0.6
        < error_against_truth(fitted(frame), fresh)
    )


def test_auto_drops_a_network_that_does_not_help_and_a_seed_repeats_a_run(market):
    assert fitted(market(30_000), "auto").parts == ("logistic",)
    frame = market(30_000, interaction=0.8)
    first, again, other = (fitted(frame, "fm", seed=seed).predict(read_log(frame[:50])) for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).any()


def test_attribution_names_the_feature_that_matters(market):
    strongest, *others = attribute_request(
        fitted(market(40_000)), {"site": 9, "slot": 1, "device": 0}
    ).effects
    assert (strongest.feature, strongest.value) == ("site", "9")
    assert strongest.odds_factor == pytest.approx(np.exp(4.5 / 4), rel=0.15)
    assert [effect.odds_factor for effect in others] == pytest.approx([1, 1], abs=0.08)


@pytest.mark.parametrize("clicks", [1, 3, 8])
@pytest.mark.parametrize("features", [[], ["site", "slot"]])
def test_a_handful_of_clicks_gives_about_the_base_rate(market, clicks, features):
    frame = market(2000).select(
        *features, click=pl.int_range(2000) % 100 + pl.int_range(2000) // (100 * clicks) == 0
    )
    pctr = fitted(frame, "auto").predict(read_log(frame))
    assert pctr == pytest.approx(np.full(2000, frame["click"].mean()), rel=0.5)


def test_a_network_trains_on_two_rows_with_no_features():
    frame = pl.DataFrame({"click": [0, 1]})
    assert fitted(frame, "transformer-fm").predict(read_log(frame)) == pytest.approx([0.5, 0.5], abs=0.1)


@pytest.mark.parametrize(
    ("columns", "name", "message"),
    [
        ({"click": [0, 0]}, "auto", "no clicks"),
        ({"click": [1, 1]}, "auto", "Every impression"),
        ({"site": [0, 1]}, "auto", "no `click` column"),
        ({"click": [0, 1]}, "xgboost", "Choose from auto, logistic"),
    ],
)
def test_what_cannot_be_learned_is_refused(columns, name, message):
    with pytest.raises(InputError, match=message):
        fitted(pl.DataFrame(columns), name)


def test_transformer_fm_beats_fm_by_the_history_alone():
    frame = simulate(100_000, days=4, settings=MarketSettings(ctr=0.04, frequency=4))
    frame = frame.drop("city", "slotid", "slotwidth", "slotheight", "creative", "usertag")
    shuffled = frame.with_columns(pl.col("user").shuffle(seed=0))
    labels = frame["click"][70_000:].cast(pl.Float64).to_numpy()

    def predictions(frame, name):
        return fitted(frame[:70_000], name).predict(read_log(frame), start=70_000)

    fm = predictions(frame, "fm")
    lead, error = auc(predictions(frame, "transformer-fm"), labels, np.ones(len(labels)), fm)
    assert lead > 4 * error
    shuffled_lead, _ = auc(predictions(shuffled, "transformer-fm"), labels, np.ones(len(labels)), fm)
    assert abs(shuffled_lead) < lead / 4


def test_auto_on_real_logs_is_calibrated_the_next_day(data):
    model = fit_click_model(read_log(data / "season2-clicks/train.csv.gz")).model
    test = read_log(data / "season2-clicks/test.csv.gz")
    predicted = model.predict(test) @ test.frame["weight"].to_numpy()
    assert predicted == pytest.approx(test.frame["click"].sum(), rel=0.1)
