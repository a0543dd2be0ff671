"""Planners side by side: the same advertisers, the same auctions and the same kind of bidder."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from bidwright.arrays import Floats
from bidwright.intervals import Z_95
from bidwright.planning.rounds import Following, Planner, Rounds, plans_for
from bidwright.practice.bidders import LowLevel
from bidwright.practice.cohort import Population, in_threads, split_into_cohorts
from bidwright.practice.hierarchy import Stages, Team
from bidwright.practice.oracle import Oracle

ROUNDS = 8


class Entrant(NamedTuple):
    planner: Planner | Literal["oracle"]
    follow: Following = "cap"


class Gain(NamedTuple):
    """Value over that of no plan, less 1."""

    mean: float
    margin: float
    """Half the width of the 95% interval."""


@dataclass(frozen=True)
class Trial:
    unplanned: Floats
    """The value that each advertiser bought in each round with no plan."""
    values: dict[str, Floats]
    """The same under each entrant."""

    def gain(self, name: str, first: int, last: int | None = None) -> Gain:
        """Over these rounds, counted from 1: a ratio of sums over advertisers, paired by advertiser."""
        planned, unplanned = (
            values[:, first - 1 : last or first].sum(axis=1) for values in (self.values[name], self.unplanned)
        )
        ratio = planned.sum() / unplanned.sum()
        error = (planned - ratio * unplanned).std(ddof=1) / np.sqrt(len(planned)) / unplanned.mean()
        return Gain(float(ratio - 1), float(Z_95 * error))


def compare(
    population: Population,
    bidder: LowLevel,
    entrants: Mapping[str, Entrant],
    advertisers: int = 1000,
    rounds: int = ROUNDS,
    seed: int = 0,
) -> Trial:
    """Round 1 is unplanned for everyone. Each later one is planned from the entrant's own earlier rounds."""

    def play(job: tuple[int, np.random.Generator]) -> list[Floats]:
        size, rng = job
        cohort = population.cohort(size, rng)
        for_bidders, for_oracle = rng.spawn(2)  # Neither may change which auctions are drawn.
        bidders, budgets = bidder.start(cohort, for_bidders), cohort.budgets
        knows_all = any(entrant.planner == "oracle" for entrant in entrants.values())
        oracle = Oracle(cohort, bidder, for_oracle) if knows_all else None
        planners = [None, *(oracle if isinstance(each, str) else each for each, _ in entrants.values())]
        teams = [Team(bidders), *(Team(bidders, follow) for _, follow in entrants.values())]
        pasts = [Rounds.blank(0, population.stages, size)] * len(teams)
        for number in range(rounds):
            stages = Stages(cohort.draw(number, rng))
            for place, (planner, team, past) in enumerate(zip(planners, teams, pasts, strict=True)):
                plans = plans_for(planner, past, budgets) if planner and number else None
                pasts[place] = past.then(team.bid(stages, budgets, plans))
        return [past.value.sum(axis=2) for past in pasts]

    played = in_threads(play, split_into_cohorts(advertisers, np.random.default_rng(seed)))
    unplanned, *values = np.concatenate(played, axis=1)
    return Trial(unplanned, dict(zip(entrants, values, strict=True)))
