"""The smoothed Kaplan-Meier estimate: one distribution for all requests, and where every model starts."""

import numpy as np
from numpy.typing import ArrayLike

from bidwright.arrays import Floats, Integers
from bidwright.prices.grid import Grid
from bidwright.prices.outcomes import Outcomes

_BANDWIDTH = 0.2
"""Of the smoothing kernel, in log price."""
_PRIOR_EVENTS = 1.0
_ROUNDS = 25
_MAX_HAZARD = 0.999


def kaplan_meier(outcomes: Outcomes, grid: Grid) -> Floats:
    """The hazard of each closed level: P(the price is in it | the price is not under it).

    Each level's count is shrunk toward a smooth curve, so that spikes stay and no price is ruled out.
    Rows that only bound a price from above are spread over their levels by Turnbull's (1976) iteration.
    """
    closed, wins = len(grid) - 1, outcomes.take(outcomes.bounded)
    first = wins.start.astype(np.int64)
    stop = np.ceil(wins.stop).astype(np.int64).clip(first + 1, closed)
    lost = outcomes.take(~outcomes.bounded)
    reached = lost.start.astype(np.int64)
    lost_at_risk = _from_the_top(np.bincount(reached, lost.weights, closed + 1))[1:]
    lost_at_risk += np.bincount(reached, lost.weights * (lost.start - reached), closed + 1)[:-1]

    widths, centres = np.diff(grid.log_bounds), (grid.log_bounds[1:] + grid.log_bounds[:-1]) / 2
    kernel = np.exp(-np.abs(centres[:, None] - centres) / _BANDWIDTH)
    # Before any data, prices are log-logistic about the middle of those in the log.
    middle = np.median(centres[stop - 1])
    prior_rates = 2 / (1 + np.exp(2 * (middle - centres).clip(-30, 4)))
    hazards: Floats = -np.expm1(-prior_rates * widths)
    for _ in range(_ROUNDS if np.any(stop > first + 1) else 1):
        events = _spread(to_probabilities(hazards)[:-1], first, stop, wins.weights)
        at_risk = _from_the_top(events) + lost_at_risk
        rates = (kernel @ events + _PRIOR_EVENTS) / (
            kernel @ (at_risk * widths) + _PRIOR_EVENTS / prior_rates
        )
        smooth = -np.expm1(-rates * widths)
        hazards = ((events + _PRIOR_EVENTS) / (at_risk + _PRIOR_EVENTS / smooth)).clip(max=_MAX_HAZARD)
    return hazards


def to_probabilities(hazards: Floats) -> Floats:
    """The probability of each level, the open one included."""
    probabilities: Floats = np.append(hazards, 1) * np.append(1, np.cumprod(1 - hazards))
    return probabilities


def _spread(probabilities: Floats, first: Integers, stop: Integers, weights: Floats) -> Floats:
    """Each row's weight, shared among its levels in proportion to their probabilities."""
    levels, single = len(probabilities), stop == first + 1
    under = np.append(0, np.cumsum(probabilities))
    shares = np.where(single, 0, weights / (under[stop] - under[first]).clip(min=1e-12))
    covering = np.cumsum(np.bincount(first, shares, levels + 1) - np.bincount(stop, shares, levels + 1))
    events: Floats = np.bincount(first, weights * single, levels) + probabilities * covering[:-1].clip(min=0)
    return events


def _from_the_top(counts: ArrayLike) -> Floats:
    return np.cumsum(np.flip(counts), dtype=np.float64)[::-1]
