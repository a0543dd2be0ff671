"""How much a system differs from the baseline on the same auctions, and how much of that could be luck."""

import math

import numpy as np

from bidwright.backtest import StrategyResult
from bidwright.experiment.results import Change, System, Trial
from bidwright.intervals import Z_95


def compare(system: StrategyResult, click_model: str, baseline: StrategyResult) -> System:
    """Impressions and spend are taken as exact: beside clicks, they hardly vary."""
    clicks = ctr = cpc = cpa = None
    spend = system.spend / baseline.spend if system.spend and baseline.spend else None
    if system.clicks and baseline.clicks:
        ratio, error = system.clicks / baseline.clicks, _click_error(system, baseline)
        clicks = _change(ratio, error)
        ctr = _change(ratio * baseline.impressions / system.impressions, error)
        cpc = _change(spend / ratio, error) if spend else None
    if spend and system.conversions and baseline.conversions:
        error = math.sqrt(1 / system.conversions + 1 / baseline.conversions)
        cpa = _change(spend * baseline.conversions / system.conversions, error)
    true_clicks = None
    if system.true_clicks is not None and baseline.true_clicks:
        true_clicks = system.true_clicks / baseline.true_clicks - 1
    return System(
        click_model=click_model,
        trial=Trial.of(system),
        clicks=clicks,
        ctr=ctr,
        cpc=cpc,
        cpa=cpa,
        true_clicks=true_clicks,
    )


def _click_error(system: StrategyResult, baseline: StrategyResult) -> float:
    """The standard error of the log of the ratio of clicks.

    A click that both bought is no evidence either way, so the two are paired in each short stretch of the day
    (the delta method over blocks). That counts a real difference in timing as noise too, so it is capped at
    the error of two unrelated Poisson counts, which shared clicks can only lower. It is at least one click.
    """
    ours, theirs = (np.diff(result.curves.clicks) / result.clicks for result in (system, baseline))
    paired = float(np.linalg.norm(ours - theirs))
    unrelated = math.sqrt(1 / system.clicks + 1 / baseline.clicks)
    return min(max(paired, 1 / min(system.clicks, baseline.clicks)), unrelated)


def _change(ratio: float, log_error: float) -> Change:
    spread = math.exp(Z_95 * log_error)
    return Change(ratio - 1, (ratio / spread - 1, ratio * spread - 1))
