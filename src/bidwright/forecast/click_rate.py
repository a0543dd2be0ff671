"""How far a log's clicks bear out its pCTR: overall, from period to period, and from low pCTR to high.

Spreads are standard deviations of a logarithm.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import gammaln, softmax

from bidwright.arrays import Floats, Integers
from bidwright.forecast.periods import PRIOR_PERIODS, Periods

USUAL_DRIFT = 0.1
"""The spread of the click rate between periods."""
_SELECTION_SPREAD = 0.1
"""Of true over predicted clicks among the auctions that are bought, over the same ratio among all."""
_BAND_WIDTH = np.log(3)

# Each prior gives the chance of each spread. Most models are about right, and a few are far out.
_USUAL_ERROR = 0.2
_OVERALL = {_USUAL_ERROR: 0.97, 1.5: 0.03}
"""Of true over predicted clicks, before any click is counted."""
_BETWEEN_BANDS = {0.03: 0.5, 0.1: 0.35, 0.3: 0.12, 1.0: 0.03}
"""Of that ratio between bands of pCTR."""


class ClickRate(NamedTuple):
    """For each row, in the coming period."""

    chance: Floats
    variance: Floats
    """Of the log of that chance."""

    @classmethod
    def unchecked(cls, pctr: Floats) -> Self:
        return cls(pctr, np.full_like(pctr, _USUAL_ERROR**2 + USUAL_DRIFT**2 + _SELECTION_SPREAD**2))

    @classmethod
    def of(cls, periods: Periods, pctr: Floats, clicks: Floats, shown: Floats, *, new_rows: bool) -> Self:
        """`shown` counts each row's impressions: none, if it was lost.

        Only `new_rows` can check a model's bands, since it has fitted the luck of its own training rows.
        """
        if not shown @ pctr:
            return cls.unchecked(pctr)
        # Counted in clicks of ordinary weight, whose number is Poisson.
        unit = (shown**2 @ clicks) / (shown @ clicks) if shown @ clicks else shown[shown > 0].mean()
        expected, actual = shown * pctr / unit, shown * clicks / unit
        ratio, variance = _overall(periods, *_sums(periods.numbers, expected, actual))
        unbanded = np.ones_like(pctr), np.zeros_like(pctr)
        factors, doubts = _by_band(pctr, expected, actual) if new_rows else unbanded
        return cls(np.minimum(pctr * ratio * factors, 1), variance + _SELECTION_SPREAD**2 + doubts)


def _overall(periods: Periods, expected: Floats, actual: Floats) -> tuple[float, float]:
    """Clicks for each expected click, and its variance, from each period's sums."""
    means = expected * _ratios(actual.sum(keepdims=True), expected.sum(keepdims=True), _OVERALL)[0]
    precisions = (means / (1 + means * USUAL_DRIFT**2) * USUAL_DRIFT**2) ** 2
    excesses = ((actual - means) ** 2 - means) / means.clip(min=1e-9) ** 2
    drift = (precisions @ excesses + PRIOR_PERIODS * USUAL_DRIFT**2) / (precisions.sum() + PRIOR_PERIODS)
    weights = periods.likeness[None] / (periods.likeness**2).sum()
    [ratio], [doubt] = _ratios(weights @ actual, weights @ expected, _OVERALL)
    return ratio, max(drift, 0) * periods.novelty + doubt


def _by_band(pctr: Floats, expected: Floats, actual: Floats) -> tuple[Floats, Floats]:
    """For each row: its band's ratio over the overall one, and the variance of that.

    A small budget buys the highest pCTR, where a model's errors need not cancel as they do overall.
    """
    above_mean = np.log((pctr / pctr.mean()).clip(min=1e-3))
    bands = np.unique(above_mean // _BAND_WIDTH, return_inverse=True)[1]
    clicks, due = _sums(bands, actual, expected * actual.sum() / expected.sum())
    ratios, doubts = _ratios(clicks, due, _BETWEEN_BANDS)
    return ratios[bands], doubts[bands]


def _sums(groups: Integers, *figures: Floats) -> Floats:
    return np.array([np.bincount(groups, figure) for figure in figures])


def _ratios(clicks: Floats, due: Floats, spreads: dict[float, float]) -> tuple[Floats, Floats]:
    """The posterior mean of each true rate over its due one, and the variance of its logarithm.

    All have one gamma prior of mean 1, whose spread is summed over.
    """
    prior = np.array([*spreads])[:, None] ** -2
    shape, rate = prior + clicks, prior + due
    evidence = gammaln(shape) - gammaln(prior) + prior * np.log(prior) - shape * np.log(rate)
    chances = softmax(evidence.sum(axis=1) + np.log([*spreads.values()]))
    mean, square = chances @ (shape / rate), chances @ (shape * (shape + 1) / rate**2)
    return mean, np.log(square / mean**2)
