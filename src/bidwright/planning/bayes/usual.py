"""How an advertiser's traffic and spend fall over the stages when nobody steers them."""

from typing import NamedTuple, Self

import numpy as np

from bidwright.arrays import Flags, Floats
from bidwright.planning.rounds import Rounds, mean_where

SHORT_STAGES = 12
"""From so many to a round, one stage's results are mostly luck."""
_SMOOTHING = 0.15
"""Without counts of auctions, traffic is taken from the spend within about this share of the round."""
_LEAST = 0.1
"""A stage that spent nothing is taken to want this share of the mean stage's money, until it shows less."""
_DRY_SHARE = 0.05
"""Of the traffic."""


class Usual(NamedTuple):
    """Each is (advertisers, stages) in currency, unless it says otherwise."""

    traffic: Floats
    """The usual total spend, split in proportion to auctions. Without their counts, spend stands in."""
    spend: Floats
    """What the bidder spends when left alone; or else what it first spent."""
    tilt: Floats
    """The log of `spend` over `traffic`, up to a constant."""
    effort: Floats
    """(advertisers, rounds, stages): the money put behind a usual amount of traffic."""
    busyness: Floats
    """(advertisers, rounds, stages): auctions over their usual number, or 1 if they were not counted."""
    counted: Flags
    """(advertisers,): whether auctions were counted."""
    left_alone: Flags
    """(advertisers,): whether the bidder has been seen without a plan, and paced itself."""
    ran_dry: Flags
    """(advertisers,): whether, left alone, it bought nothing in a real part of its traffic."""

    @classmethod
    def of(cls, past: Rounds) -> Self:
        spent, free = past.cost > 0, np.isfinite(past.cost) & np.isnan(past.budget)
        own = _own_spend(past, free)
        auctions = _usual_auctions(past)
        counted = np.asarray((auctions > 0).any(axis=1))
        traffic = _traffic(own, auctions, counted, past.closed)

        # Buying nothing where there were auctions shows that the money was gone, and not that they were poor.
        dry = counted[:, None] & (own == 0)
        dry_share = mean_where(dry.astype(np.float64), traffic, 1, 0.0)
        spend = np.where(dry, traffic / (1 - dry_share[:, None]), np.maximum(own, _LEAST * traffic))
        ran_dry = dry_share > _DRY_SHARE

        busyness = np.nan_to_num((past.auctions + 1) / (auctions[:, None] + 1), nan=1.0)
        # Only a budget is an experiment. What a bidder spends of its own accord, or short of a budget that it
        # never reaches, follows the market's luck, and so says nothing of what more money would buy.
        most = np.max(past.cost / busyness, axis=1, where=spent, initial=0, keepdims=True)
        effort = np.where(free, spend[:, None], np.fmin(past.budget / busyness, most))
        left_alone = free.any(axis=(1, 2)) & ~ran_dry
        return cls(
            traffic * _usual_level(past, traffic),
            spend,
            np.log(spend / traffic),
            effort,
            busyness,
            counted,
            left_alone,
            ran_dry,
        )


def _own_spend(past: Rounds, free: Flags) -> Floats:
    """In the unplanned rounds, or else in the first round in which the stage spent anything."""
    spent = past.cost > 0
    first = np.where(spent.any(axis=1, keepdims=True), spent, np.isfinite(past.cost) & (past.budget > 0))
    first &= first.cumsum(axis=1) == 1
    typical = mean_where(past.cost, spent, (1, 2), 1.0)[:, None]
    own = _filled(_median_where(past.cost, np.where(free.any(axis=1, keepdims=True), free, first)), typical)
    return np.where(own.any(axis=1, keepdims=True), own, typical)


def _usual_auctions(past: Rounds) -> Floats:
    """The median; or the mean, for a stage that is quiet in most rounds but not in all."""
    known = np.isfinite(past.auctions)
    median = _median_where(past.auctions, known)
    return np.where(median > 0, median, mean_where(past.auctions, known, 1, np.nan))


def _traffic(own: Floats, auctions: Floats, counted: Flags, closed: Flags) -> Floats:
    """It is never quite 0, since other amounts are measured against it."""
    mean = own.mean(axis=1, keepdims=True)
    guess = np.fmax(_smoothed(np.where(closed, np.nan, own), _SMOOTHING), _LEAST * mean)
    shape = np.where(closed, 0, np.where(counted[:, None], _filled(auctions, mean), guess))
    least = np.where(closed, 1e-9, 1e-3)
    return np.asarray(mean * np.maximum(shape / shape.mean(axis=1, keepdims=True), least))


def _usual_level(past: Rounds, traffic: Floats) -> Floats:
    """The median round's cost as a multiple of `traffic`, which one round may have set."""
    seen = np.isfinite(past.cost)
    levels = mean_where(past.cost / traffic[:, None], seen * traffic[:, None], 2, 0.0)[..., None]
    return _median_where(levels, levels > 0)


def _median_where(values: Floats, where: Flags) -> Floats:
    """Over the rounds, so that one freak day does not move it; NaN for a stage with none."""
    rising, count = np.sort(np.where(where, values, np.nan), axis=1), where.sum(axis=1, keepdims=True)
    low, high = (np.take_along_axis(rising, middle, 1)[:, 0] for middle in ((count - 1) // 2, count // 2))
    return np.asarray((low + high) / 2)


def _filled(values: Floats, otherwise: Floats) -> Floats:
    """An unknown stage takes after its nearest known ones."""
    near = _smoothed(values, 1 / values.shape[1])
    return np.where(np.isnan(values), np.where(np.isnan(near), otherwise, near), values)


def _smoothed(values: Floats, width: float) -> Floats:
    weights = np.isfinite(values)[:, None] / (1 + (distances(values.shape[1]) / width) ** 4)
    return mean_where(np.broadcast_to(values[:, None], weights.shape), weights, 2, np.nan)


def distances(stages: int) -> Floats:
    """Between every two stages, as a share of the round. The last stage lies next to the first."""
    apart = np.abs(np.subtract.outer(np.arange(stages), np.arange(stages))) / stages
    return np.asarray(np.minimum(apart, 1 - apart))
