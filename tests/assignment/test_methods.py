import numpy as np
import pytest

from bidwright.assignment import assign, greedy
from bidwright.assignment.campaigns import apportion
from bidwright.assignment.experiment import simulated_experiment
from tests.assignment.cases import Case, random_case

CASE = Case(random_case(3, 500, 4, "skewed").raw * [1, 2, 3, 4], np.array([1.0, 4, 0, 2]), np.zeros(4, bool))
QUOTAS = apportion(CASE.budgets, 500)


def plainly(method, seed):
    counts, choices, values = np.zeros(4), np.empty(500, int), CASE.values()
    for user in np.random.default_rng(seed).spawn(2)[0].permutation(500):
        psi = (7 * np.e) ** (counts / np.maximum(QUOTAS, 1)) / np.e
        appeal = {"m2": CASE.raw[user], "m3": CASE.raw[user], "m4": values[user], "m5": values[user] / psi}[
            method
        ]
        allowed = (0 if method == "m2" else counts) < QUOTAS
        choices[user] = np.argmax(np.where(allowed, appeal, -np.inf))
        counts[choices[user]] += 1
    return choices


@pytest.mark.parametrize("method", ["m2", "m3", "m4", "m5"])
@pytest.mark.parametrize("batch_cells", [10**6, 600])
def test_each_method_follows_its_definition(method, batch_cells, monkeypatch):
    monkeypatch.setattr(greedy, "BATCH_CELLS", batch_cells)
    result = assign(CASE.scores(), CASE.campaigns(), method=method, seed=5)
    assert CASE.choices(result).tolist() == plainly(method, 5).tolist()
    assert result.summary.value == pytest.approx(CASE.value_of(result))
    assert result.summary.upper_bound == pytest.approx(CASE.optimum(QUOTAS))


def test_m1_draws_evenly_and_its_divergence_shows_it():
    result = assign(CASE.scores(), CASE.campaigns(), method="M1")
    shares = np.bincount(CASE.choices(result))[[0, 1, 3]] / 500
    assert shares.sum() == pytest.approx(1)
    assert shares == pytest.approx([1 / 3] * 3, abs=0.06)
    assert result.summary.kl == pytest.approx((shares * np.log(shares * 7 / [1, 4, 2])).sum())
    assert "m1 misses the quotas" in result.summary.notes[0]


@pytest.mark.parametrize("method", list(greedy.RULES))
def test_no_method_gives_a_user_to_a_campaign_that_may_not_have_them(method):
    case = Case(random_case(0, 300, 4, "normal", 0.4).raw, np.ones(4), np.zeros(4, bool))
    result = assign(case.scores(), case.campaigns(), method=method)
    assert not np.isnan(case.raw[np.arange(300), case.choices(result)]).any()


def test_the_figures_of_the_report():
    case = Case(CASE.raw, CASE.budgets, np.array([False, False, False, True]))
    result, values = assign(case.scores(), case.campaigns()), case.values()
    summary, choices = result.summary, case.choices(result)
    for number in (0, 1, 3):
        own = summary.campaigns[number]
        assert own.value == pytest.approx(values[choices == number, number].mean())
        assert own.score == pytest.approx(case.raw[choices == number, number].mean())
        assert own.best_value == pytest.approx(np.sort(values[:, number])[-QUOTAS[number] :].mean())
    assert (summary.campaigns[2].users, summary.campaigns[2].value, summary.campaigns[2].price) == (
        0,
        None,
        None,
    )
    assert summary.random_value == pytest.approx(QUOTAS @ values.mean(axis=0))
    assert np.array(summary.correlation)[:3, :3].astype(float) == pytest.approx(
        np.corrcoef(values.T[:3]), abs=1e-4
    )
    assert summary.correlation[3] == (None,) * 4


def test_ottos_experiment_ranks_the_methods():
    summary = simulated_experiment().summary
    assert [each.users for each in summary.campaigns] == [10_000, 40_000, 30_000, 10_000, 10_000]
    gains = {each.method: each.share_of_gain for each in summary.methods}
    assert abs(gains["m1"]) < 0.02 < gains["m3"] < gains["m4"] < gains["m5"] < gains["optimal"] == 1
    assert [each.method for each in summary.methods if each.kl > 1e-9] == ["m1", "m2"]
