"""From what past periods would have bought, to intervals for the coming one.

Spreads are standard deviations of a logarithm. That between periods is measured, and where periods are few
it leans on a prior. The others cannot be measured from the log.
"""

import numpy as np
from scipy.special import nbdtrik, stdtrit

from bidwright.arrays import Floats
from bidwright.forecast.click_rate import USUAL_DRIFT
from bidwright.forecast.periods import PRIOR_PERIODS, Periods
from bidwright.forecast.results import Estimate, Outlook
from bidwright.forecast.supply import Bought

_USUAL_SPREAD = 0.03
"""Between two working days, or two days of a weekend."""
_WEEKEND_SPREAD = 0.06
"""Between one of each, for a log that has only one kind."""
_PACING_SPREAD = 0.01
"""A live bidder learns its multiplier as it goes, and so buys a little differently."""
_PRICE_MODEL_SPREAD = 0.05


def outlooks(
    budgets: Floats, periods: Periods, bought: Bought, confidence: float, *, fixed_model: bool
) -> list[Outlook]:
    """pCTR that is not from a `fixed_model` may follow the click rate as that drifts."""
    mean = Bought._make(periods.likeness @ figure for figure in bought)
    tails = np.array([[1 - confidence], [1 + confidence]]) / 2
    widths: Floats = stdtrit(_freedom(periods), tails)
    modelled_share = _ratio(mean.modelled_spend, mean.spend)
    unmeasured = _PACING_SPREAD**2 + (_PRICE_MODEL_SPREAD * modelled_share) ** 2
    # A period with fewer auctions than the past ones has more noise than their spread shows, and so has one
    # whose few predecessors happened to agree.
    unshown = max(1 - periods.weights.mean(), PRIOR_PERIODS / _freedom(periods))
    few_impressions = unshown / (1 + mean.impressions)
    few_clicks = unshown * _ratio(mean.squared_pctr, mean.expected_clicks**2).clip(max=1)

    def about(means: Floats, variances: Floats, most: float = np.inf) -> list[Estimate]:
        return _estimates(means, (means * np.exp(widths * np.sqrt(variances))).clip(max=most))

    of_impressions = _between(periods, bought.impressions, _USUAL_SPREAD) + unmeasured + few_impressions
    usual = _USUAL_SPREAD if fixed_model else USUAL_DRIFT
    of_expected = _between(periods, bought.expected_clicks, usual) + unmeasured + few_clicks
    of_rate = unmeasured + few_clicks + _ratio(mean.click_variance, mean.clicks)
    shape = 1 / (_between(periods, bought.clicks, _USUAL_SPREAD) + of_rate)
    of_cpc = _between(periods, _ratio(bought.clicks, bought.spend), _USUAL_SPREAD) + of_rate
    # A negative binomial's quantiles, without the half second that `scipy.stats` takes to import.
    click_bounds = np.ceil(nbdtrik(tails, shape, shape / (shape + mean.clicks))) * (mean.clicks > 1e-9)
    return list(
        map(
            Outlook,
            budgets.tolist(),
            mean.spend.tolist(),
            about(mean.impressions, of_impressions, periods.auctions or np.inf),
            about(mean.expected_clicks, of_expected),
            _estimates(mean.clicks, click_bounds),
            about(_ratio(mean.spend, mean.clicks), of_cpc),
            modelled_share.tolist(),
            strict=True,
        )
    )


def _between(periods: Periods, figure: Floats, usual_spread: float) -> Floats:
    """The variance of the coming period about the forecast.

    Weekends differ from working days in a way that repeats, so that is no surprise once the day is known.
    """
    relative = _ratio(figure, figure.mean(axis=0))
    forecast = periods.likeness @ relative
    scatter, apart = np.full_like(forecast, PRIOR_PERIODS * usual_spread**2), np.zeros_like(forecast)
    for weekend, chance in enumerate((1 - periods.weekend_chance, periods.weekend_chance)):
        if len(alike := relative[periods.weekends == weekend]):
            scatter += len(alike) * alike.var(axis=0)
            apart += chance * (alike.mean(axis=0) - forecast) ** 2
        else:
            apart += chance * _WEEKEND_SPREAD**2
    return scatter / _freedom(periods) * periods.novelty + apart


def _freedom(periods: Periods) -> int:
    return periods.number - len(set(periods.weekends)) + PRIOR_PERIODS


def _ratio(above: Floats, below: Floats) -> Floats:
    return np.asarray(np.divide(above, below, out=np.zeros_like(above), where=below > 0))


def _estimates(means: Floats, bounds: Floats) -> list[Estimate]:
    return list(map(Estimate, means.tolist(), *bounds.tolist(), strict=True))
