from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from bidwright.errors import InputError
from bidwright.learning import saving
from bidwright.logs import read_log
from bidwright.prices import PRICE_MODELS, PriceModel, censor, fit_price_model, update_price_model
from bidwright.prices.metrics import score_prices
from bidwright.prices.training import price_notes

FIRST_ROWS = np.arange(50)


def anlp(model, log):
    return score_prices(model, log).anlp


def worst_error(model, log, bids):
    """The largest gap between a predicted and an actual win rate, over sites and bids."""
    predicted, sites = model.distributions(log, np.arange(len(log))), log.frame["site"].cast(int).to_numpy()
    errors = (predicted.win_probability(bid) - (log.frame["price"].to_numpy() <= bid) for bid in bids)
    return max(np.abs(np.bincount(sites, error) / np.bincount(sites)).max() for error in errors)


def with_bids(log, **terms):
    return censor(log, np.random.default_rng(99).integers(5, 70, len(log)), **terms)


@pytest.fixture(scope="module")
def later(market):
    return market(8000, seed=1)


@pytest.fixture(scope="module")
def censored(market):
    return with_bids(market(8000, seed=0))


@pytest.fixture(scope="module")
def model(censored):
    return fit_price_model(censored)


@pytest.mark.parametrize("name", PRICE_MODELS)
def test_every_model_learns_saves_and_serves_requests(name, censored, later, model, tmp_path):
    trained = (
        model if name == "auto" else fit_price_model(censored.rows(0, 400 if name == "dlf" else 3000), name)
    )
    predicted = trained.distributions(later, FIRST_ROWS).probabilities
    np.testing.assert_allclose(predicted.sum(axis=1), 1, atol=1e-5)
    assert anlp(model, later.rows(0, 1000)) <= anlp(trained, later.rows(0, 1000)) < np.log(len(trained.grid))

    saving.save(trained, tmp_path)
    live = saving.load(PriceModel, tmp_path).request_distributions(later.frame[:50].to_dicts())
    np.testing.assert_allclose(live.probabilities, predicted, rtol=1e-4)
    assert trained.was_trained_on(censored)
    assert not trained.was_trained_on(later)


def test_the_censored_fit_recovers_the_truth_and_a_fit_to_wins_alone_does_not(censored, later, model):
    wins = replace(censored, frame=censored.frame.filter("won"))
    assert worst_error(model, later, range(10, 60, 3)) < 0.06
    assert worst_error(fit_price_model(wins, "kaplan-meier-segments"), later, range(10, 60, 3)) > 0.15


@pytest.mark.parametrize("ties", ["win", "lose"])
def test_first_price_logs_recover_it_too(market, later, ties):
    log = with_bids(market(12_000, seed=0), ties=ties, first_price=True)
    assert worst_error(fit_price_model(log, ties=ties), later, [12, 17, 23, 28, 35, 50]) < 0.12


def test_decimal_prices_keep_their_spikes(market):
    log = market(6000, seed=0, scale=0.0625, decimals=4)
    requests = [{"site": "2", "floor": 1.0625}, {"site": "1"}, {"site": "2", "floor": 1.2345}]
    predicted = fit_price_model(log).request_distributions(requests)
    spikes = [1.0625, 1.25, 1.2345]
    at_spikes = predicted.win_probability(spikes, "win") - predicted.win_probability(spikes, "lose")
    assert at_spikes[:2] == pytest.approx([0.17, 0.4], abs=0.04)
    assert at_spikes[2] > 0.05
    assert all(spike in prices for spike, prices in zip(spikes, predicted.prices, strict=True))


def test_prices_above_every_bid_keep_their_mass(market):
    full = market(3000, seed=0)
    log = censor(full, 25, ties="win")
    model = fit_price_model(log, "kaplan-meier")
    chances = model.distributions(log, FIRST_ROWS).win_probability(25)
    assert chances == pytest.approx((full.frame["price"] <= 25).mean(), abs=0.01)
    assert "above a CPM of 25" in price_notes(model, log)[0]


def test_weights_count():
    log = read_log(pl.DataFrame({"price": [10, 20] * 200, "weight": [9, 1] * 200}))
    assert fit_price_model(log).request_distributions([{}]).win_probability(15) == pytest.approx(
        0.9, abs=0.02
    )


def test_a_model_that_used_pctr_does_without_it():
    rng = np.random.default_rng(7)
    keen = rng.random(4000) < 0.5
    log = read_log(pl.DataFrame({"pctr": 0.001 + 0.002 * keen, "price": rng.poisson(10 + 30 * keen)}))
    model = fit_price_model(log, "kaplan-meier-segments")
    means = model.request_distributions([{"pctr": 0.001}, {"pctr": 0.003}, {}]).mean()
    assert means == pytest.approx([10, 40, 25], abs=2)
    assert model.distributions(read_log(log.frame.select("price")), FIRST_ROWS).mean() == pytest.approx(
        means[2]
    )


def test_wins_at_first_price_alone_are_called_a_guess():
    log = read_log(pl.DataFrame({"price": [1.5, 2.25, 3], "auction_type": "first"}))
    model = fit_price_model(log)
    assert 0 < model.request_distributions([{}]).quantiles(0.5) < 3
    assert "is a guess" in price_notes(model, log)[0]


def test_an_update_follows_the_market_and_keeps_the_rest(model, market, later):
    def with_new_rival(log):
        price = pl.when(site="0").then(33.0).otherwise("price")
        return replace(log, frame=log.frame.with_columns(price=price))

    new = with_new_rival(market(2000, seed=2))
    updated = update_price_model(model, new)
    assert anlp(updated, with_new_rival(later)) < anlp(model, with_new_rival(later)) - 0.5
    others = replace(later, frame=later.frame.filter(pl.col("site") != "0"))
    assert anlp(updated, others) < anlp(model, others) + 0.15
    with pytest.raises(InputError, match="already been trained"):
        update_price_model(updated, new)


def test_chunks_cover_the_rows_in_order(model, later):
    means = np.empty(len(later))
    for place, distributions in model.chunks(later, np.arange(len(later))[::-1]):
        means[place] = distributions.mean()
    np.testing.assert_allclose(means[::-1][:50], model.distributions(later, FIRST_ROWS).mean(), rtol=1e-4)


def test_scores_of_a_censored_log_use_its_own_bids(model, later):
    log = with_bids(later)
    scores = score_prices(model, log)
    assert not scores.bids_drawn
    assert scores.exact_rows == log.frame["won"].sum()
    assert scores.c_index > 0.85
    assert all(abs(band.predicted - band.actual) < 0.05 for band in scores.curves.win_bands)


def test_mistakes_are_named(later):
    with pytest.raises(InputError, match="Choose from auto, dlf"):
        fit_price_model(later, "gamma")
    with pytest.raises(InputError, match="no won auction"):
        fit_price_model(censor(later, 0))


def test_the_default_beats_the_best_peer_on_real_prices(data):
    model = fit_price_model(read_log(data / "season2-prices/train.csv.gz"))
    assert anlp(model, read_log(data / "season2-prices/test.csv.gz")) < 3.4
