import numpy as np
import polars as pl
import pytest
from scipy.special import logit

from bidwright.clicks import fit_click_model
from bidwright.logs import read_log


@pytest.fixture(scope="module")
def model(market):
    return fit_click_model(read_log(market(40_000)), "logistic").model


def test_it_starts_as_the_model_and_is_less_sure_of_the_unseen(model):
    requests = [{"site": 5, "slot": 1, "device": 1}, {"site": "new", "slot": 1, "device": 1}]
    posterior, scored = model.posterior(), model.score_requests(requests)
    np.testing.assert_array_equal(posterior.mean(scored), model.predict_requests(requests))
    known, unseen = posterior.variance(scored)
    assert unseen > 10 * known > 0
    assert (posterior.upper_bound(scored) > posterior.mean(scored)).all()


def test_thompson_draws_have_the_stated_mean_and_variance(model):
    posterior, scored, rng = (
        model.posterior(),
        model.score_requests([{"site": 2, "slot": 0}]),
        np.random.default_rng(0),
    )
    draws = [posterior.thompson(scored, rng)[0] for _ in range(4000)]
    assert np.mean(draws) == pytest.approx(posterior.mean(scored)[0], rel=0.01)
    assert np.var(draws) == pytest.approx(posterior.variance(scored)[0], rel=0.1)


def test_it_follows_a_change_in_the_click_rate(model, market):
    log = read_log(market(48_000, 1, base=-3.7))
    posterior, scored, truth = model.posterior(), model.score(log), log.frame["true_pctr"].mean()
    assert posterior.mean(scored).mean() > 1.8 * truth
    for tick in np.split(np.arange(len(log)), 96):
        posterior.update(scored.take(tick), log.frame["click"][tick], elapsed_s=900)
    assert posterior.mean(scored).mean() == pytest.approx(truth, rel=0.15)


def test_results_teach_it_an_unseen_value_and_time_makes_it_unsure_again(model):
    bought = model.score(read_log(pl.DataFrame({"site": ["new"] * 400, "slot": 1, "device": 1})))
    other = model.score_requests([{"site": 5, "slot": 1, "device": 1}])
    posterior = model.posterior()
    before = posterior.mean(other)
    posterior.update(bought, np.arange(400) < 100)
    assert posterior.mean(bought)[0] == pytest.approx(0.25, abs=0.02)
    assert logit(posterior.mean(other)) == pytest.approx(logit(before), abs=0.05)

    sure = posterior.variance(other)
    posterior.update(bought.take(slice(0)), [], elapsed_s=7 * 86_400)
    assert posterior.variance(other) > 5 * sure
