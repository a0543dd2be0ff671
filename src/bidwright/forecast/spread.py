"""From what past periods would have bought, to intervals for the coming one.

Spreads are standard deviations of a logarithm. That between periods is measured, and where periods are few
it leans on a prior. The others cannot be measured from the log.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import stdtrit
from scipy.stats import nbinom

from bidwright.arrays import Floats
from bidwright.forecast.periods import Periods
from bidwright.forecast.results import Estimate, Outlook
from bidwright.forecast.supply import Bought

_PRIOR_PERIODS = 3
_USUAL_SPREAD, _USUAL_CLICK_RATE_SPREAD = 0.04, 0.1
_NEIGHBOURING_PERIODS = 2
"""So many in a row are as alike as one, since a market drifts."""
_PACING_SPREAD = 0.01
"""A live bidder learns its multiplier as it goes, and so buys a little differently."""
_PRICE_MODEL_SPREAD = 0.05
_CLICK_MODEL_SPREAD = 0.2
"""Of true over predicted clicks, before any click is counted."""
_SELECTION_SPREAD = 0.1
"""Of that ratio among the auctions that are bought, over the same ratio among all."""


class ClickRate(NamedTuple):
    """Clicks for each expected click, in the coming period."""

    ratio: float = 1.0
    variance: float = _CLICK_MODEL_SPREAD**2 + _USUAL_CLICK_RATE_SPREAD**2 + _SELECTION_SPREAD**2

    @classmethod
    def of(cls, periods: Periods, pctr: Floats, clicks: Floats, weights: Floats) -> Self:
        """`weights` count each row's impressions in the log: none, if it was lost."""
        expected, actual = (np.bincount(periods.numbers, weights * x) for x in (pctr, clicks))
        if not expected.any():
            return cls()
        # Counted in clicks of ordinary weight, whose number is Poisson.
        unit = (weights**2 @ clicks) / actual.sum() if actual.any() else weights[weights > 0].mean()
        expected, actual, prior = expected / unit, actual / unit, _CLICK_MODEL_SPREAD**-2
        ratio = (actual.sum() + prior) / (expected.sum() + prior)
        means = ratio * expected
        precisions = (means / (1 + means * _USUAL_CLICK_RATE_SPREAD**2) * _USUAL_CLICK_RATE_SPREAD**2) ** 2
        excesses = ((actual - means) ** 2 - means) / means.clip(min=1e-9) ** 2
        drift = (precisions @ excesses + _PRIOR_PERIODS * _USUAL_CLICK_RATE_SPREAD**2) / (
            precisions.sum() + _PRIOR_PERIODS
        )
        variance = max(drift, 0) * _for_a_new_period(len(means)) + 1 / (actual.sum() + prior)
        return cls(float(ratio), float(variance + _SELECTION_SPREAD**2))


def outlooks(
    budgets: Floats, periods: Periods, likeness: Floats, bought: Bought, rate: ClickRate, confidence: float
) -> list[Outlook]:
    count, tails = periods.number, np.array([1 - confidence, 1 + confidence]) / 2
    spend, impressions, expected, squares, modelled = (likeness @ figure for figure in bought)
    modelled_share = np.divide(modelled, spend, np.zeros(len(spend)), where=spend > 0)
    unmeasured = _PACING_SPREAD**2 + (_PRICE_MODEL_SPREAD * modelled_share) ** 2
    # A period with fewer auctions than the past ones has more noise than their spread shows.
    added_noise = max(1 - periods.weights.mean(), 0)
    unmeasured += 1 / (1 + impressions) + added_noise * np.minimum(squares / expected**2, 1)
    widths: Floats = stdtrit(count - 1 + _PRIOR_PERIODS, tails)[:, None]

    def variance(figure: Floats) -> Floats:
        scatter = np.nansum((figure / np.nanmean(figure, axis=0) - 1) ** 2, axis=0)
        between = (scatter + _PRIOR_PERIODS * _USUAL_SPREAD**2) / (count - 1 + _PRIOR_PERIODS)
        total: Floats = between * _for_a_new_period(count) + unmeasured
        return total

    def about(means: Floats, variances: Floats, most: float = np.inf) -> list[Estimate]:
        bounds: Floats = means * np.exp(widths * np.sqrt(variances))
        return _estimates(means, bounds.clip(max=most))

    clicks, shape = rate.ratio * expected, 1 / (variance(bought.expected_clicks) + rate.variance)
    costs = bought.spend / np.where(bought.expected_clicks > 0, bought.expected_clicks, np.nan)
    return list(
        map(
            Outlook,
            budgets.tolist(),
            spend.tolist(),
            about(impressions, variance(bought.impressions), periods.auctions or np.inf),
            about(expected, variance(bought.expected_clicks)),
            _estimates(clicks, np.asarray(nbinom.ppf(tails[:, None], shape, shape / (shape + clicks)))),
            about(spend / clicks, variance(costs) + rate.variance),
            modelled_share.tolist(),
        )
    )


def _estimates(means: Floats, bounds: Floats) -> list[Estimate]:
    return list(map(Estimate, means.tolist(), *bounds.tolist()))


def _for_a_new_period(count: int) -> float:
    """The variance of a new period about the mean of `count` past ones, over that of one period."""
    return 1 + min(_NEIGHBOURING_PERIODS / count, 1)
