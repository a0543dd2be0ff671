"""What a planner adds to whole strategies over a simulated week, by the clock and with forecast traffic."""

import sys
from collections.abc import Iterator

import numpy as np
import polars as pl
from harness import mean_and_margin, print_table

from bidwright.backtest import backtest
from bidwright.market.simulation import MarketSettings, simulate

DEVELOP = "--develop" in sys.argv
WORLDS = range(4) if DEVELOP else range(300, 310)
STRATEGIES = ["auto", "dual", "linear", "max-cpc", "fixed:bid=100"]
PLANNERS = ["bayes", "bayes:follow=reference", "traffic", "equal"]
DAYS, AUCTIONS_A_DAY, SHARE = 7, 40_000, 1 / 8


def gains(world: int) -> list[np.ndarray]:
    """For each planner and strategy. Strategies are tuned on two earlier days."""
    log = simulate(
        (DAYS + 2) * AUCTIONS_A_DAY, days=DAYS + 2, seed=world, settings=MarketSettings(world=world)
    )
    log = log.select("time", "price", "floor", "click", pctr="true_pctr")
    is_past = pl.col("time").dt.date().rank("dense") <= 2
    past, week = log.filter(is_past), log.filter(~is_past)
    daily = SHARE * week["price"].sum() / 1000 / DAYS

    def values(planner: str | None) -> np.ndarray:
        result = backtest(week, train=past, daily_budget=daily, strategies=STRATEGIES, planner=planner)
        return np.array([strategy.value for strategy in result.strategies])

    unplanned = values(None)
    return [100 * (values(planner) / unplanned - 1) for planner in PLANNERS]


def rows() -> Iterator[list[str]]:
    for planner, by_strategy in zip(PLANNERS, np.transpose([*map(gains, WORLDS)], (1, 2, 0)), strict=True):
        yield [f"`{planner}`", *(mean_and_margin(each, 2) for each in by_strategy)]


if __name__ == "__main__":
    print_table(["Gain in %", *(f"`{name}`" for name in STRATEGIES)], rows())
