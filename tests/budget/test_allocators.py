import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

from bidwright.budget import SlotsAhead, slots
from bidwright.budget.optimal_slots import optimal_budgets
from bidwright.budget.outlook import PastRows, ReturnCurves, Thresholds


def returns(widths, slopes, plan):
    starts = widths.cumsum(axis=1) - widths
    return (slopes * np.clip(plan[:, None] - starts, 0, widths)).sum()


def solved_by_highs(widths, slopes, budget, cost_weight, change, last):
    """A variable for the money in each stretch of each curve, and one for money past a curve's end."""
    count, stretches = len(widths), widths.shape[1] + 1
    total = np.kron(np.eye(count), np.ones(stretches))
    steps = np.diff(total, axis=0)
    limits, bounds = [total.sum(axis=0), *steps, *-steps], [budget, *[change] * (2 * count - 2)]
    if last is not None:
        limits, bounds = [*limits, total[0], -total[0]], [*bounds, last + change, change - last]
    gains = np.pad(slopes, ((0, 0), (0, 1))).ravel() - cost_weight
    room = np.pad(widths, ((0, 0), (0, 1)), constant_values=np.inf).ravel()
    return linprog(-gains, A_ub=limits, b_ub=bounds, bounds=np.column_stack([np.zeros_like(room), room]))


@given(
    seed=st.integers(0, 9999),
    count=st.integers(1, 8),
    budget=st.floats(0.1, 60),
    cost_weight=st.sampled_from([0, 0, 0.4]),
    change=st.sampled_from([0.05, 0.5, 2, 1000]),
    last=st.one_of(st.none(), st.floats(0, 8)),
)
def test_oaa_equals_a_general_solver(seed, count, budget, cost_weight, change, last):
    rng = np.random.default_rng(seed)
    widths = rng.integers(0, 4, (count, 4)) * rng.random((count, 1))
    slopes = -np.sort(-rng.integers(1, 9, (count, 4)) / 4)
    solved = solved_by_highs(widths, slopes, budget, cost_weight, change, last)
    if not solved.success:  # There is too little money to stay near the last slot.
        solved = solved_by_highs(widths, slopes, budget, cost_weight, change, None)

    plan = optimal_budgets(widths, slopes, budget, cost_weight, change, last)

    assert returns(widths, slopes, plan) - cost_weight * plan.sum() == pytest.approx(-solved.fun, abs=1e-6)
    assert plan.min() >= 0
    assert plan.sum() <= budget + 1e-9
    assert np.abs(np.diff(plan)).max(initial=0) <= change + 1e-9


def past_rows():
    """Clicks are four times as likely at the odd hours."""
    rng = np.random.default_rng(0)
    hour = rng.integers(0, 24, 100_000)
    pctr = rng.uniform(0.001, 0.002, len(hour)) * (1 + 3 * (hour % 2))
    return PastRows(pctr, pctr, rng.uniform(1, 100, len(hour)), hour * 3600.0, hour)


CURVES = ReturnCurves.of(past_rows())
ALLOCATORS = {
    "nba": slots.no_allocation,
    "ua": slots.uniform,
    "uaa": slots.uniform_adaptive,
    "taa": slots.by_traffic,
    "oaa": lambda ahead: CURVES.optimal(ahead, cost_weight=0, smoothness=0.5),
}


@pytest.mark.parametrize("name", ALLOCATORS)
@given(
    left=st.floats(0, 100),
    auctions=st.lists(st.sampled_from([0.0, 3.0, 900.0, 1e5]), min_size=1, max_size=60),
    last=st.one_of(st.none(), st.floats(0, 100)),
)
def test_no_plan_exceeds_the_budget(name, left, auctions, last):
    count = len(auctions)

    plan = ALLOCATORS[name](
        SlotsAhead(100, left, last, np.full(count, 1 / 60), np.array(auctions), np.arange(count))
    )

    assert len(plan) == count
    assert plan.min() >= 0
    assert plan.sum() <= left + 1e-9


@pytest.mark.parametrize(
    ("name", "expected"), [("nba", [60, 0]), ("ua", [25, 25]), ("uaa", [30, 30]), ("taa", [15, 45])]
)
def test_the_simple_allocators_halfway_through_a_day(name, expected):
    ahead = SlotsAhead(100, 60, 20, np.array([0.25, 0.25]), np.array([1000.0, 3000.0]), np.array([12, 18]))

    assert ALLOCATORS[name](ahead).tolist() == expected


def test_oaa_favours_the_better_hours_as_far_as_smoothness_allows():
    ahead = SlotsAhead(20, 20, None, np.full(4, 0.25), np.full(4, 1000.0), np.arange(4))

    free, smooth = (CURVES.optimal(ahead, 0, smoothness) for smoothness in (100, 0.2))

    assert free[1] > 10 * free[0]
    assert smooth[1] - smooth[0] == pytest.approx(1)
    assert CURVES.optimal(ahead, cost_weight=1, smoothness=100).sum() < 1


def test_the_threshold_is_the_lowest_that_fits():
    past = past_rows()
    thresholds = Thresholds.of(past, paid_cpm=np.full(len(past.pctr), 10.0))
    ahead = SlotsAhead(1, 1, None, np.ones(1), np.array([1000.0]), np.array([1]))

    assert thresholds.fitting(11, ahead) == 0
    assert thresholds.fitting(5, ahead) == pytest.approx(0.006, rel=0.05)
