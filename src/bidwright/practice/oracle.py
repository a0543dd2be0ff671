"""The planner that knows the market: each stage's true return curve and traffic, but not a round's luck."""

from typing import final

import numpy as np
from scipy.optimize import isotonic_regression

from bidwright.arrays import Floats
from bidwright.money import NANOS_PER_UNIT
from bidwright.planning.allocation import fill_best_first
from bidwright.planning.rounds import Rounds
from bidwright.practice.bidders import LowLevel
from bidwright.practice.cohort import Cohort, Draw
from bidwright.practice.hierarchy import Stages, Team

_SHARES = np.array([0, *np.geomspace(0.02, 0.8, 15), 0.9, 0.95, 1])
"""The budgets that are rehearsed, as shares of what all of a stage's auctions cost."""
_REHEARSALS, _SAMPLES = 8, 12
_GRADES, _GRADES_A_DOUBLING = 192, 12


@final
class Oracle:
    def __init__(self, cohort: Cohort, bidder: LowLevel, rng: np.random.Generator) -> None:
        self._cohort = cohort
        self._widths, self._slopes = (
            _ideal(cohort, rng) if bidder.sees_value else _rehearsed(cohort, bidder, rng)
        )

    def __call__(self, past: Rounds, budgets: Floats) -> Floats:
        traffic = self._cohort.traffic(past.length)
        return fill_best_first(self._widths * traffic[..., None], self._slopes, budgets)


def _ideal(cohort: Cohort, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """The cost per auction of each grade of value per price, and its return up to a factor."""
    shape = (*cohort.traffic(0).shape, _GRADES)
    cost, auctions, middle = np.zeros(shape), np.zeros(shape[:2]), 0.0
    for number in range(_SAMPLES):
        draw = cohort.draw(number, rng)
        middle = middle or draw.value.sum() / draw.price_nanos.sum()
        doublings = np.log2((draw.value / (draw.price_nanos + 1) / middle).clip(min=1e-30))
        grade = (_GRADES / 2 - _GRADES_A_DOUBLING * doublings).clip(0, _GRADES - 1).astype(np.int64)
        cost += np.bincount(_GRADES * _cells(draw) + grade, draw.price_nanos, cost.size).reshape(shape)
        auctions += draw.counts
    widths = cost / NANOS_PER_UNIT / auctions.clip(min=1)[..., None]
    return widths, np.broadcast_to(2 ** (-np.arange(_GRADES) / _GRADES_A_DOUBLING), shape)


def _rehearsed(cohort: Cohort, bidder: LowLevel, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """The concave hull of what the bidder itself buys, at each of `_SHARES`."""
    team, shape = Team(bidder.start(cohort, rng)), cohort.traffic(0).shape
    cost, auctions, value = np.zeros(shape), np.zeros(shape), np.zeros((*shape, len(_SHARES)))
    for number in range(_REHEARSALS):
        draw = cohort.draw(number, rng)
        whole = np.bincount(_cells(draw), draw.price_nanos, cost.size).reshape(shape) / NANOS_PER_UNIT
        stages = Stages(draw._replace(value=draw.mean_value.astype(np.float64)))
        for level in range(1, len(_SHARES)):
            value[..., level] += team.bid(stages, whole.sum(axis=1), whole * _SHARES[level]).value[:, 0]
        cost, auctions = cost + whole, auctions + draw.counts
    steps = np.diff(_SHARES)
    hull = np.apply_along_axis(concave_slopes, 2, np.diff(value) / cost.clip(min=1e-30)[..., None], steps)
    return (cost / auctions.clip(min=1))[..., None] * steps, hull


def concave_slopes(rises: Floats, widths: Floats) -> Floats:
    """Those of the lowest concave curve that lies nowhere below this one."""
    return isotonic_regression(rises / widths, weights=widths, increasing=False).x


def _cells(draw: Draw) -> np.typing.NDArray[np.intp]:
    """For each auction, the number of its advertiser and stage."""
    return np.repeat(np.arange(draw.counts.size), draw.counts.ravel())
