"""In the style of HiBid's planner (Wang et al. 2023): learned offline from many advertisers, then fixed."""

from dataclasses import dataclass
from typing import Self, final

import numpy as np

from bidwright.arrays import Floats, Integers
from bidwright.planning.allocation import fill_best_first
from bidwright.planning.rounds import Rounds, in_proportion
from bidwright.practice.bidders import LowLevel
from bidwright.practice.cohort import Population, in_threads, split_into_cohorts
from bidwright.practice.hierarchy import Stages, Team
from bidwright.practice.oracle import concave_slopes

_LOGGED_ROUNDS = 4
_LOGGED_SPREAD = 0.9
"""Of the log of a logged plan around one that follows traffic."""
_TIMES, _CLASSES = 10, 64


@final
@dataclass(frozen=True)
class HiBid:
    """Its state is how far the round has gone and the money left, and its action is the next stage's budget.

    It knows an advertiser's budget and traffic, and never its returns. Each action's reward is estimated from
    logged rounds with random plans. As that is concave in the budget, the best policy fills by slope.
    """

    widths: Floats
    """For each time of the round, steps of budget per auction."""
    slopes: Floats
    """The value per unit of money in each."""

    @classmethod
    def train(cls, population: Population, bidder: LowLevel, advertisers: int = 2000, seed: int = 0) -> Self:
        def log(job: tuple[int, np.random.Generator]) -> Floats:
            size, rng = job
            cohort = population.cohort(size, rng)
            team, logged = Team(bidder.start(cohort, rng)), []
            for number in range(_LOGGED_ROUNDS + 1):
                weights = cohort.traffic(number) * rng.lognormal(0, _LOGGED_SPREAD, (size, population.stages))
                plans = in_proportion(weights, cohort.budgets)
                logged.append(team.bid(Stages(cohort.draw(number, rng)), cohort.budgets, plans))
            return np.concatenate(logged[1:], axis=2)  # In the first round the bidder was new.

        jobs = split_into_cohorts(advertisers, np.random.default_rng(seed))
        logs = Rounds._make(np.concatenate(in_threads(log, jobs), axis=1))
        times, curves = _times(logs.auctions), []
        for time in range(_TIMES):
            rows = (times == time) & (logs.auctions > 0)
            stages = np.stack([logs.budget[rows], logs.value[rows], logs.auctions[rows]])
            classes = np.array_split(stages[:, np.argsort(stages[0] / stages[2])], _CLASSES, axis=1)
            money, value, auctions = np.transpose([each.sum(axis=1) for each in classes])
            widths = np.diff(money / auctions, prepend=0)
            curves.append((widths, concave_slopes(np.diff(value / auctions, prepend=0), widths)))
        return cls(*np.swapaxes(curves, 0, 1))

    def __call__(self, past: Rounds, budgets: Floats) -> Floats:
        auctions = past.auctions.mean(axis=1)
        times = _times(auctions)
        return fill_best_first(self.widths[times] * auctions[..., None], self.slopes[times], budgets)


def _times(auctions: Floats) -> Integers:
    """The part of the round, by auctions, in which the middle of each stage lies."""
    middles = (auctions.cumsum(axis=-1) - auctions / 2) / auctions.sum(axis=-1, keepdims=True)
    return np.asarray(_TIMES * middles, np.int64).clip(max=_TIMES - 1)
