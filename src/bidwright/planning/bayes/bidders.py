"""The kinds of bidder that may be behind a history."""

from itertools import product
from typing import Literal, NamedTuple, Self

import numpy as np

from bidwright.arrays import Flags, Floats
from bidwright.planning.bayes.habits import Habits

Bidding = Literal["unknown", "value-aware", "value-blind"]

_ELASTICITIES = {0.15: 0.06, 0.3: 0.17, 0.45: 0.3, 0.6: 0.23, 0.75: 0.13, 0.88: 0.11}
"""Those below 1, each with its chance among them."""
_PRIORS: dict[Bidding, tuple[float, float]] = {
    "unknown": (0.5, 0.42),
    "value-aware": (0.01, 0.85),
    "value-blind": (0.8, 0.001),
}
"""The chance of an elasticity of 1, and that of a bidder who optimises."""
_SELECTIVE_SLOPES = (0.0, 0.6)
"""Where an optimising bidder spends more, it buys as well or better."""
_STEADY_ODDS, _ERRATIC_ODDS = 12.0, 0.15
"""By how much each kind of spending multiplies the odds that the bidder buys the best auctions first."""
_SELECTIVE_ODDS = 1000.0
"""And by how much selective spending multiplies those that an unknown bidder optimises. It overstates the
evidence on purpose: one more unplanned round only delays a gain, and a needless test is a loss."""


class Kinds(NamedTuple):
    """One entry for each kind."""

    elasticity: Floats
    """ε: 1 if value grows in step with spend, and lower if the best or cheapest auctions are bought first."""
    slope: Floats
    """β: how value per cost differs with what the bidder spends per auction when it is left alone."""
    optimises: Flags
    """Whether, left alone, it spends so that a unit more brings the same in every stage."""
    chance: Floats
    """(advertisers, kinds), up to a factor."""

    @classmethod
    def of(cls, bidding: Bidding, habits: Habits) -> Self:
        (linear, optimising), erratic = _PRIORS[bidding], habits.erratic
        kinds = [(1.0, 0.0, False, linear)]
        for (elasticity, chance), i in product(_ELASTICITIES.items(), range(2)):
            # A bidder that spends unevenly by accident moves along the curve, wholly or not at all.
            kinds.append((elasticity, i * (elasticity - 1), False, chance * (1 - linear - optimising) / 2))
            kinds.append((elasticity, _SELECTIVE_SLOPES[i], True, chance * optimising / 2))
        elasticities, slopes, optimises, chances = map(np.array, zip(*kinds, strict=True))
        odds = np.nan_to_num(_STEADY_ODDS ** (1 - erratic) * _ERRATIC_ODDS**erratic, nan=1)[:, None]
        weighed = elasticities < 1 if bidding == "unknown" else optimises
        trusted = habits.selective[:, None] & optimises
        odds = np.where(weighed, odds, 1) * np.where(trusted, _SELECTIVE_ODDS, 1)
        return cls(elasticities, slopes, optimises, chances * odds)
