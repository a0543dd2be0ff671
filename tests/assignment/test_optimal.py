import pickle
from concurrent.futures import Executor
from unittest.mock import patch

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bidwright import InputError
from bidwright.assignment import assign, optimal, store
from bidwright.assignment.campaigns import apportion
from bidwright.assignment.synthetic import simulate_campaigns, simulate_scores
from tests.assignment.cases import KINDS, Case, random_case


def cases(users):
    shares = st.sampled_from([1.0, 1.0, 0.7, 0.3])
    return st.builds(
        random_case, st.integers(0, 10**6), users, st.integers(1, 9), st.sampled_from(KINDS), shares
    )


def check_against_scipy(case):
    quotas = apportion(case.budgets, len(case.raw))
    if (best := case.optimum(quotas)) is None:
        with pytest.raises(InputError, match=r"eligible (is )?only"):
            assign(case.scores(), case.campaigns())
        return
    result = assign(case.scores(), case.campaigns(), compare=False)
    assert np.bincount(case.choices(result), minlength=len(quotas)).tolist() == quotas.tolist()
    assert case.value_of(result) == pytest.approx(best, rel=1e-9)
    assert result.summary.value == pytest.approx(best, rel=1e-9)
    assert result.summary.upper_bound == result.summary.value


@settings(max_examples=200)
@given(cases(st.integers(1, 40)))
def test_the_optimum_is_scipys(case):
    check_against_scipy(case)


@given(cases(st.integers(260, 400)))
def test_the_optimum_is_scipys_when_prices_start_from_a_sample(case):
    check_against_scipy(case)


@given(cases(st.integers(260, 300)))
def test_the_optimum_is_scipys_when_lists_must_be_narrowed_and_thinned(case):
    with patch.object(optimal, "MAX_ENTRIES", 30), patch.object(optimal, "_FEWEST_TIES_KEPT", 1):
        check_against_scipy(case)


@given(st.lists(st.floats(0, 1e9), min_size=1).filter(any), st.integers(0, 10**9))
def test_quotas_add_up_and_lie_within_one_user_of_their_share(budgets, users):
    budgets = np.array(budgets)
    quotas = apportion(budgets, users)
    assert quotas.sum() == users
    assert np.abs(quotas - budgets / budgets.sum() * users).max() < 1
    assert not quotas[budgets == 0].any()


def test_the_bound_holds_even_if_the_solver_is_wrong():
    case = random_case(0, 200, 4, "normal")

    def blunder(problem, rng):
        optimum = optimal.optimise(problem, rng)
        return optimum._replace(choices=rng.permutation(optimum.choices), prices=optimum.prices * 0.9)

    with patch("bidwright.assignment.run.optimise", blunder):
        summary = assign(case.scores(), case.campaigns()).summary
    assert summary.value < case.optimum(apportion(case.budgets, 200)) < summary.upper_bound


def test_ties_are_not_settled_by_the_order_of_the_file():
    case = Case(np.ones((4000, 2)), np.ones(2), np.array([True, False]))
    choices = case.choices(assign(case.scores(), case.campaigns()))
    assert choices.sum() == 2000
    assert choices[:2000].mean() == pytest.approx(0.5, abs=0.04)


def test_a_large_mean_does_not_hide_small_differences():
    case = random_case(1, 300, 4, "normal")
    shifted = Case(case.raw + 1e7, case.budgets, case.views)
    assert assign(shifted.scores(), case.campaigns()).summary.value == pytest.approx(
        assign(case.scores(), case.campaigns()).summary.value
    )


def test_campaigns_with_the_same_statistics_are_not_taken_for_twins():
    case = Case(np.array([[0.0, 1.0], [1.0, 0.0]] * 5), np.ones(2), np.zeros(2, bool))
    assert case.choices(assign(case.scores(), case.campaigns())).tolist() == [1, 0] * 5


class Pickling(Executor):
    """Runs each call on copies, last first, as other machines might."""

    def map(self, function, *arguments):
        def copy(anything):
            return pickle.loads(pickle.dumps(anything))

        calls = [copy((function, own)) for own in zip(*arguments, strict=True)]
        return reversed([copy(function(*own)) for function, own in reversed(calls)])


@pytest.fixture(scope="module")
def many():
    scores, campaigns = simulate_scores(140_000, 4), simulate_campaigns(4)
    return scores, campaigns, assign(scores, campaigns, compare=False)


@pytest.mark.parametrize("form", ["frame", "parquet", "csv", "long"])
def test_blocks_on_disk_and_other_executors_give_the_same_answer(many, form, tmp_path, monkeypatch):
    scores, campaigns, expected = many
    monkeypatch.setattr(store, "MEMORY_BYTES", 1_000_000)
    if form == "parquet":
        scores[:100_000].write_parquet(tmp_path / "1.parquet", row_group_size=9000)
        scores[100_000:].select(reversed(scores.columns)).write_parquet(tmp_path / "2.parquet")
    elif form == "csv":
        scores.cast({pl.Float32: pl.Float64}).write_csv(tmp_path / "all.csv")
    elif form == "long":
        scores.unpivot(index="user", variable_name="campaign").write_parquet(tmp_path / "long.parquet")

    result = assign(scores if form == "frame" else tmp_path, campaigns, compare=False, executor=Pickling())
    assert result.frame.cast(pl.String).equals(expected.frame.cast(pl.String))
    assert result.summary.value == pytest.approx(expected.summary.value, rel=1e-12)
    assert result.summary.upper_bound == result.summary.value


def test_best_users_are_close_when_judged_from_a_sample(many, monkeypatch):
    scores, campaigns, exact = many
    monkeypatch.setattr("bidwright.assignment.survey.SAMPLE_USERS", 20_000)
    sampled = assign(scores, campaigns, compare=False)
    assert sampled.frame.equals(exact.frame)
    for own, true in zip(sampled.summary.campaigns, exact.summary.campaigns, strict=True):
        assert 0 <= own.best_value - true.best_value + 1e-9 < 1e-3
