import numpy as np
import pytest
from scipy import stats

from bidwright.planning import Bayes
from bidwright.planning.rounds import equal_split
from bidwright.practice import (
    AUTO,
    LINEAR_PROGRAMME,
    PID,
    Entrant,
    HiBid,
    Hourly,
    Synthetic,
    compare,
)
from bidwright.practice.hierarchy import Stages, Team


def drawn(population=None, size=4):
    rng = np.random.default_rng(0)
    cohort = (population or Synthetic()).cohort(size, rng)
    return cohort, cohort.draw(0, rng), rng


def plain_pid(prices, values, budget):
    """The published controller, an auction at a time."""
    length = len(prices)
    bid = target = budget / length
    spent = bought = errors = last = 0.0
    for seen, (price, value) in enumerate(zip(prices, values, strict=True), 1):
        if min(bid, budget - spent) >= price:
            spent, bought = spent + price, bought + value
        error = target - spent / seen
        errors += error
        if seen > 1:
            bid += 0.1 * error + 0.1 * length / 1e7 * errors + 0.1 * 100 / length * (error - last)
        last = error
    return spent, bought


def test_the_synthetic_market_has_the_published_distributions():
    cohort, draw, _ = drawn(size=20)
    price = draw.price_nanos / 1e9
    shape = 1 + price / draw.mean_value

    assert (draw.counts.sum(axis=1) == 6000).all()
    assert set(cohort.budgets) <= set(range(100, 200))
    assert stats.kstest(price, stats.lognorm(0.1, scale=0.1).cdf).pvalue > 0.01
    assert stats.kstest(stats.lomax.cdf(draw.value / price, shape), "uniform").pvalue > 0.01
    assert 2 <= shape.min() < shape.max() <= 4


@pytest.mark.parametrize(("anywhere", "earliest", "latest"), [(False, 0.5, 0.66), (True, 0, 1)])
def test_where_the_peak_lies(anywhere, earliest, latest):
    _, draw, _ = drawn(Synthetic(peak_anywhere=anywhere), 100)

    peaks = (draw.mean_value / draw.price_nanos).reshape(100, -1).argmax(axis=1) / 6000

    assert (peaks.min(), peaks.max()) == pytest.approx((earliest, latest), abs=0.04)


def test_the_compiled_pid_is_the_published_one_with_and_without_a_plan():
    cohort, draw, rng = drawn()
    team, stages, plans = Team(PID.start(cohort, rng)), Stages(draw), np.outer(cohort.budgets, [1 / 6] * 6)

    def plainly(edges, budgets):
        runs = zip(map(slice, edges[:-1], edges[1:], strict=True), budgets, strict=True)
        return np.transpose(
            [plain_pid(draw.price_nanos[rows] / 1e9, draw.value[rows], each) for rows, each in runs]
        )

    planned, free = team.bid(stages, cohort.budgets, plans), team.bid(stages, cohort.budgets, None)

    assert np.reshape(planned[1:3], (2, -1)) == pytest.approx(plainly(draw.edges, plans.ravel()))
    assert np.sum(free[1:3], axis=(2, 3)) == pytest.approx(plainly(draw.edges[::6], cohort.budgets))


@pytest.mark.parametrize("bidder", [PID, LINEAR_PROGRAMME, AUTO], ids=["pid", "lp", "auto"])
def test_a_cap_is_never_passed_and_a_reference_passes_on_what_a_stage_cannot_spend(bidder):
    cohort, draw, rng = drawn()
    budgets, plans = cohort.budgets, np.zeros((4, 6))
    plans[:, [0, 2, 3, 4, 5]] = cohort.budgets[:, None] * [0.8, 0.05, 0.05, 0.05, 0.05]
    bidders = bidder.start(cohort, rng)

    capped, guided = (
        Team(bidders, how).bid(Stages(draw), budgets, plans).cost[:, 0] for how in ("cap", "reference")
    )

    assert (capped <= plans).all()
    assert (guided.sum(axis=1) <= budgets).all()
    assert not guided[:, 1].any()
    assert capped.sum() < 0.9 * budgets.sum() < 0.95 * budgets.sum() < guided.sum()


def test_with_the_published_pid_the_planners_rank_as_they_should():
    entrants = {
        "equal": equal_split,
        "bayes": Bayes(),
        "hibid": HiBid.train(Synthetic(), PID, 200),
        "oracle": "oracle",
    }

    trial = compare(Synthetic(), PID, {name: Entrant(each) for name, each in entrants.items()}, 100, seed=5)

    equal, bayes, hibid, oracle = (trial.gain(name, 2, 8).mean for name in entrants)
    assert trial.unplanned.mean() == pytest.approx(76, rel=0.05)
    assert abs(equal) < 0.03
    assert 0.8 * oracle < bayes < oracle
    assert 0.7 * oracle < hibid < oracle
    assert oracle == pytest.approx(0.24, abs=0.04)
    assert trial.gain("bayes", 1) == (0, 0)


def test_a_bidder_that_goes_by_value_is_soon_left_alone():
    entrants = {
        "told": Entrant(Bayes("value-aware")),
        "not told": Entrant(Bayes()),
        "oracle": Entrant("oracle"),
    }

    trial = compare(Synthetic(), AUTO, entrants, 25, rounds=5, seed=5)

    assert trial.gain("told", 2, 5).mean > -0.005
    assert trial.gain("not told", 3, 5).mean > -0.01
    assert trial.gain("oracle", 2, 5).mean > -0.01


def test_the_hourly_market_follows_its_curves():
    rng, day = np.random.default_rng(0), np.arange(1.0, 25)
    levels = np.array([[2.0] + [1.0] * 23])
    market = Hourly(
        rng.integers(1, 100, 500) * 1.0, rng.random(500), np.tile(day, (1, 7)), levels, levels**2, 300_000
    )

    _, draw, _ = drawn(market, 1)

    price, value = (np.add.reduceat(part, draw.edges[:-1]) / draw.counts[0] for part in draw[:2])
    assert draw.counts[0] == pytest.approx(1000 * day, rel=0.1)
    assert np.sort(price / 1e6 / market.price.mean()) == pytest.approx(np.sort(levels[0]), rel=0.1)
    assert value.argmax() == price.argmax()
    assert value.max() == pytest.approx(4 * market.value.mean(), rel=0.1)
