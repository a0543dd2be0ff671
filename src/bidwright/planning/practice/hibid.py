"""In the style of HiBid's planner (Wang et al. 2023): learned offline from many advertisers, then fixed."""

from dataclasses import dataclass
from typing import Self, final

import numpy as np

from bidwright.arrays import Floats
from bidwright.planning.knapsack import best_shares, choices
from bidwright.planning.practice.bidders import LowLevel
from bidwright.planning.practice.cohort import Population, in_threads, split_into_cohorts
from bidwright.planning.practice.hierarchy import Stages, Team
from bidwright.planning.rounds import Rounds, in_proportion

_LOGGED_ROUNDS = 4
_LOGGED_SPREAD = 0.9
"""Of the log of a logged plan around one that follows traffic."""
_CLASSES = 24


@final
@dataclass(frozen=True)
class HiBid:
    """Its state is the stage and the money left, and its action is that stage's budget.

    It knows an advertiser's budget and traffic, and never its returns. The reward of each action is estimated
    from logged rounds, less one standard error, and backward induction gives the rest of the Q function.
    """

    money: Floats
    """For each stage, rising budgets per auction."""
    value: Floats
    """What each of those brings per auction."""

    @classmethod
    def train(cls, population: Population, bidder: LowLevel, advertisers: int = 2000, seed: int = 0) -> Self:
        def log(job: tuple[int, np.random.Generator]) -> Floats:
            size, rng = job
            cohort = population.cohort(size, rng)
            team, logged = Team(bidder.start(cohort, rng)), []
            for number in range(_LOGGED_ROUNDS + 1):
                traffic = cohort.traffic(number)
                plans = in_proportion(
                    traffic * rng.lognormal(0, _LOGGED_SPREAD, traffic.shape), cohort.budgets
                )
                logged.append(team.bid(Stages(cohort.draw(number, rng)), cohort.budgets, plans))
            return np.concatenate(logged[1:], axis=1)  # In the first round the bidder was new.

        parts = in_threads(log, split_into_cohorts(advertisers, np.random.default_rng(seed)))
        logs = Rounds._make(
            np.concatenate([part.reshape(4, -1, population.stages) for part in parts], axis=1)
        )
        money, value = (amount / logs.auctions.clip(min=1) for amount in (logs.budget, logs.value))
        order = np.argsort(money, axis=0)
        money_classes, value_classes = (
            np.array_split(np.take_along_axis(amount, order, 0), _CLASSES) for amount in (money, value)
        )
        means = [each.mean(axis=0) for each in money_classes]
        lows = [each.mean(axis=0) - each.std(axis=0) / np.sqrt(len(each)) for each in value_classes]
        return cls(*(np.pad(np.transpose(curve), ((0, 0), (1, 0))) for curve in (means, lows)))

    def __call__(self, past: Rounds, budgets: Floats) -> Floats:
        auctions = past.auctions.mean(axis=1).clip(min=1)[..., None]
        money = budgets[:, None, None] * choices(past.stages) / auctions
        curves = [np.interp(money[:, s], self.money[s], self.value[s]) for s in range(past.stages)]
        return best_shares(auctions * np.stack(curves, axis=1)) * budgets[:, None]
