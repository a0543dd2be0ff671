import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from bidwright.planning import Bayes, Rounds, plan
from tests.planning.made_up import as_table, followed, history, plan_of

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

WORTH = np.array([1.0, 1.3, 2.0, 1.6, 0.8, 0.6])


def noisy_days(days=6):
    """Budgets that vary, under returns that grow as the root of spend."""
    rng = np.random.default_rng(0)
    budget = 20 * rng.lognormal(0, 0.3, (days, 6))
    return history(budget, value=WORTH * budget**0.5 * rng.lognormal(0, 0.05, budget.shape))


def test_diminishing_returns_are_met_with_equal_marginal_returns():
    best = 120 * WORTH**2 / (WORTH**2).sum()

    assert followed(Bayes(), WORTH, 0.5) == pytest.approx(best, rel=0.15)


def test_linear_returns_fill_the_best_stages_to_their_capacity():
    planned = followed(Bayes(), WORTH, 1.0, capacity=50.0)

    assert np.minimum(planned, 50) @ WORTH > 0.97 * (50 * 2.0 + 50 * 1.6 + 20 * 1.3)


def test_budgets_may_differ_between_rounds():
    planned = followed(Bayes(), WORTH, 0.5, budgets=(40, 300, 90, 500, 120, 1000))

    assert planned == pytest.approx(1000 * WORTH**2 / (WORTH**2).sum(), rel=0.15)


@pytest.mark.parametrize(("money", "worth"), [(1e-6, 1.0), (1e6, 1e-7), (1.0, 1e9)])
def test_the_units_of_money_and_value_do_not_matter(money, worth):
    past = noisy_days()
    scaled = Rounds(past.budget * money, past.cost * money, past.value * worth, past.auctions)

    assert plan_of(Bayes(), scaled, 120 * money) / money == pytest.approx(
        plan_of(Bayes(), past, 120), rel=1e-4
    )


@pytest.mark.parametrize("day", [0, 3, 5])
@pytest.mark.parametrize(
    "freak",
    [
        {"value": [1, 1, 1, 1, 1, 100]},
        {"value": 30},
        {"value": [0.2, 0.1, 0.05, 0.1, 4, 9]},
        {"value": [1, 1, 0, 1, 1, 1]},
        {"cost": [1, 1, 0, 1, 1, 1], "value": [1, 1, 0, 1, 1, 1]},
        {"cost": 0.02, "value": 0.02},
    ],
    ids=["a windfall", "a boom", "all reversed", "nothing bought", "an outage", "a day's outage"],
)
def test_one_freak_day_hardly_moves_the_plan(freak, day):
    usual, odd = noisy_days(), noisy_days()
    for name, factors in freak.items():
        getattr(odd, name)[0, day] *= factors

    moved = np.abs(plan_of(Bayes(), odd, 120) - plan_of(Bayes(), usual, 120)).sum() / 2

    assert moved < 0.1 * 120


def test_a_stage_that_never_spends_its_budget_loses_it():
    cost = np.tile([30.0, 30, 0, 30], (4, 1))

    assert plan_of(Bayes(), history(30.0, cost), 120)[2] < 2


@pytest.mark.parametrize("cell", [0.0, np.nan], ids=["never funded", "missing"])
def test_a_stage_that_was_never_tried_gets_its_chance(cell):
    budget = np.tile([30.0, 30, cell, 30], (4, 1))

    assert 15 < plan_of(Bayes(), history(budget), 120)[2] < 70


def test_stages_that_are_alike_get_the_same():
    assert plan_of(Bayes(), history(np.full((3, 5), 10.0)), 50) == pytest.approx([10] * 5)


def test_a_few_clicks_are_not_taken_for_a_pattern():
    clicks = np.random.default_rng(1).poisson(0.4, (3, 24))

    planned = plan_of(Bayes("value-aware"), history(np.full((3, 24), 5.0), value=clicks), 120)

    assert 3 < planned.min() < planned.max() < 8


def test_a_bidder_that_already_spends_well_is_left_alone():
    """Its spend follows the market's luck at a steady return, which is no proof that returns are linear."""
    rng = np.random.default_rng(0)
    cost = (10 + 6 * np.sin(np.arange(24) / 4)) * rng.lognormal(0, 0.2, (7, 24))
    past = history(np.nan, cost, cost * rng.lognormal(0, 0.05, cost.shape))

    advice = Bayes("value-aware").advise(past, np.array([240.0]))

    assert advice.needless.all()
    assert advice.plans[0] == pytest.approx(240 * cost.mean(axis=0) / cost.mean(axis=0).sum(), rel=0.3)
    assert np.isnan(plan_of(Bayes("value-aware"), past, 240)).all()


WAVE = np.cos(np.arange(6) * np.pi / 3)


@pytest.mark.parametrize(
    ("tilts", "needless"),
    [
        ([0.15 * WAVE], True),
        ([0 * WAVE], False),
        ([0.3 * (-1.0) ** np.arange(6)], False),
        ([0.15 * WAVE + sign * 0.3 * (-1.0) ** np.arange(6) for sign in (1, -1)], False),
    ],
    ids=["smooth", "flat", "jumpy", "jumps that cancel"],
)
def test_an_unknown_bidder_is_tested_only_if_it_does_not_spend_as_if_by_value(tilts, needless):
    cost = 20 * np.exp(tilts)

    advice = Bayes().advise(history(np.nan, cost, cost * WORTH, auctions=1000), np.array([120.0]))

    assert advice.needless.tolist() == [needless]
    assert (advice.plans.max() < 25) == needless


def test_a_bidder_that_runs_dry_at_noon_is_given_the_afternoon():
    cost = np.tile([20.0] * 6 + [0.0] * 6, (3, 1))

    planned = plan_of(Bayes("value-aware"), history(np.nan, cost, auctions=1000), 120)

    assert planned == pytest.approx([10] * 12, rel=0.05)


def test_advertisers_planned_together_do_not_affect_each_other():
    one, other = noisy_days(), history(np.full((6, 6), 5.0), auctions=100)
    both = Rounds(*np.concatenate([one, other], axis=1))

    together = Bayes()(both, np.array([120.0, 30.0]))

    assert together == pytest.approx(np.array([plan_of(Bayes(), one, 120), plan_of(Bayes(), other, 30)]))


AMOUNTS = st.sampled_from([np.nan, 0.0, 1e-9, 1e15]) | st.floats(0.01, 1000)


@pytest.mark.parametrize("planner", ["bayes", "q-mckp", "traffic"])
@given(
    cells=arrays(
        np.float64, st.tuples(st.just(4), st.integers(1, 4), st.sampled_from([2, 3, 7, 96])), elements=AMOUNTS
    ),
    budget=st.floats(0, 9e9),
)
@example(
    cells=np.where(np.arange(36).reshape(4, 3, 3) == 9, 1, 1e-9) * (np.arange(36).reshape(4, 3, 3) != 18),
    budget=1.0,
)
@example(cells=np.ones((4, 1, 2)), budget=5e-324)
def test_any_history_gives_a_plan_that_is_never_negative_and_sums_exactly(planner, cells, budget):
    amounts = plan(as_table(history(*cells)), budget, planner=planner).plan

    assert len(amounts) == cells.shape[2]
    assert min(amounts) >= 0
    assert sum(amounts) == sum(reversed(amounts)) == budget
