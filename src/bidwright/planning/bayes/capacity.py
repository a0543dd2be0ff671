"""The posterior of how much money each stage can take.

    cost = min(budget x exp(-shortfall), capacity x noise)

A bidder that misses its budget by a little is only imprecise. One that misses it by much, and again, has run
out of auctions. Capacity per auction is much the same in all stages, so one full stage warns of the others.
"""

import functools

import numpy as np
from scipy.special import expit, softmax

from bidwright.arrays import Floats
from bidwright.planning.bayes.usual import Usual
from bidwright.planning.rounds import Rounds, mean_where

_GRID = np.arange(-3.5, 4.5, 0.05)
"""The logs of the capacities considered, as multiples of `Usual.traffic`."""

_HEADROOM, _HEADROOM_DEVIATION = 4.3, 0.5
"""Before any stage has been filled: the median capacity, and the deviation of its log."""
_SPREADS = (0.04, 0.2, 1.5)
"""Of a stage's log capacity around the common one."""
_COUNTED, _GUESSED = (0.8, 0.17, 0.03), (0.01, 0.93, 0.06)
"""The chance of each spread, where auctions were counted and where they were not."""
_NOISE = 0.02
"""The scale of its log, which is logistic."""
_SHORTFALL, _SHORTFALL_WEIGHT = 0.04, 4
"""Its mean before any has been seen, and how many stages that counts as."""
_FREAKS, _FREAK_SHORTFALL = 0.02, 1.5
_LEAST_CHANCE = 1e-6


def chances_of_room(past: Rounds, usual: Usual, recency: Floats, amounts: Floats) -> Floats:
    """For each advertiser and stage, the chance that it can take each of these amounts."""
    own = _own_evidence(past, usual, recency)
    given_common = np.where(usual.counted[:, None, None], _given_common(_COUNTED), _given_common(_GUESSED))
    votes = np.log(own @ given_common.mT)
    prior = -(((_GRID - np.log(_HEADROOM)) / _HEADROOM_DEVIATION) ** 2) / 2
    common = softmax(prior + votes.sum(axis=1, keepdims=True) - votes, axis=-1)  # by the other stages alone
    chances = own * (common @ given_common)
    chances /= chances.sum(axis=-1, keepdims=True)
    above = (1 - chances.cumsum(axis=-1) + chances / 2).clip(min=_LEAST_CHANCE)
    # One interpolation serves all stages, laid end to end.
    places = np.interp(np.log(amounts / usual.traffic[..., None]), _GRID, range(len(_GRID)))
    offsets = np.arange(0, above.size, len(_GRID)).reshape(*above.shape[:2], 1)
    return np.asarray(np.interp(places + offsets, np.arange(above.size), above.ravel()))


def _own_evidence(past: Rounds, usual: Usual, recency: Floats) -> Floats:
    """The likelihood of each capacity, from a stage's own rounds."""
    seen = np.isfinite(past.cost) & ((past.budget > 0) | (past.cost > 0))
    unit = usual.traffic[:, None] * usual.busyness
    cost = np.log(np.where(seen, past.cost / unit, 0).clip(*np.exp(_GRID[[0, -1]])))
    shortfall = (np.log(np.where(past.budget > 0, past.budget / unit, np.nan)) - cost).clip(min=0)
    # A stage that spent clearly more in another round was not full, so it shows how precise the bidder is.
    roomy = np.isfinite(shortfall) & seen & (cost < cost.max(axis=1, keepdims=True) - 0.1)
    count = roomy.sum(axis=(1, 2))
    mean = mean_where(shortfall.clip(max=0.5), roomy, (1, 2), 0.0)
    scale = ((count * mean + _SHORTFALL_WEIGHT * _SHORTFALL) / (count + _SHORTFALL_WEIGHT))[:, None, None]

    miss = np.exp(-shortfall / scale)
    by_budget, by_capacity, by_accident, weight = (
        np.nan_to_num(part, nan=unplanned).astype(np.float32)[..., None]
        for part, unplanned in (
            (miss / scale, 1),
            ((1 - miss) / _NOISE, 0),
            (_FREAKS * np.exp(-shortfall.clip(max=20) / _FREAK_SHORTFALL) / _FREAK_SHORTFALL, _FREAKS),
            (seen * recency[:, None], 0),
        )
    )
    above = expit((_GRID / _NOISE).astype(np.float32) - (cost / _NOISE).astype(np.float32)[..., None])
    likelihood = above * (by_budget + by_capacity * (1 - above)) + by_accident
    return np.asarray(softmax((np.log(likelihood) * weight).sum(axis=1, dtype=np.float64), axis=-1))


@functools.cache
def _given_common(chances: tuple[float, ...]) -> Floats:
    apart = np.subtract.outer(_GRID, _GRID)
    return np.asarray(softmax(-((apart[..., None] / _SPREADS) ** 2) / 2, axis=1) @ chances)
