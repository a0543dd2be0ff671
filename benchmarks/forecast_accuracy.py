"""Forecasts against what `auto` then buys: on new simulated days, and on campaign 1458.

Optional arguments give the first simulated world and how many to use.
"""

import sys
from collections.abc import Iterator
from datetime import timedelta

import numpy as np
import polars as pl
from harness import data_folder, print_table

from bidwright.backtest import backtest
from bidwright.forecast import Estimate, Forecast, forecast
from bidwright.intervals import Z_95
from bidwright.logs import LogSource, read_log
from bidwright.market.simulation import FIRST_DAY, MarketSettings, simulate
from bidwright.models import Models, train
from bidwright.prices import censor

PAST_DAYS, NEW_DAYS, AUCTIONS_A_DAY = 7, 7, 10_000
SHARES = np.array([1 / 32, 1 / 8, 1 / 2])
MEASURES = ("Impressions", "Expected clicks", "Clicks")
CASES = {
    "Second price": ("second", True),
    "Second price, most prices hidden": ("second", True),
    "First price": ("first", True),
    "Second price, no `--day`": ("second", False),
}
"""The auction, and whether the day is named."""

Pair = tuple[Estimate, float]


def compare(result: Forecast, new: LogSource, models: Models) -> Iterator[tuple[Pair, Pair, Pair]]:
    """For each budget, the forecast and the actual figure of each measure."""
    budgets = [outlook.budget for outlook in result.budgets]
    replayed = backtest(new, model=models, budget=budgets, auction=result.auction, strategies="auto")
    for outlook, run in zip(result.budgets, replayed.runs, strict=True):
        bought = run["auto"]
        yield (
            (outlook.impressions, bought.impressions),
            (outlook.expected_clicks, bought.value),
            (outlook.clicks, bought.clicks),
        )


def world(number: int) -> Iterator[tuple[str, tuple[Pair, Pair, Pair]]]:
    """The models and the forecast see one week. The next is replayed day by day."""
    days = PAST_DAYS + NEW_DAYS
    log = simulate(days * AUCTIONS_A_DAY, days, seed=number, settings=MarketSettings(world=number, ctr=0.01))
    date = pl.col("time").dt.date()
    past = log.filter(date < FIRST_DAY + timedelta(PAST_DAYS))
    budgets = SHARES * past["price"].sum() / 1000 / PAST_DAYS
    hidden = censor(read_log(past), seed=number).frame
    trained = [(seen, train(seen, click_model="logistic")) for seen in (past, hidden)]
    for case, (auction, named) in CASES.items():
        seen, models = trained["hidden" in case]
        for day in (FIRST_DAY + timedelta(later) for later in range(PAST_DAYS, days)):
            result = forecast(seen, models, budget=budgets, auction=auction, day=day if named else None)
            for pairs in compare(result, log.filter(date == day), models):
                yield case, pairs


def simulated(first: int, count: int) -> Iterator[list[str]]:
    results = [result for number in range(first, first + count) for result in world(number)]
    for case in CASES:
        for place, measure in enumerate(MEASURES):
            pairs = [pairs[place] for name, pairs in results if name == case]
            mean, low, high, actual = np.array([(x.mean, x.low, x.high, actual) for x, actual in pairs]).T
            errors = mean / np.maximum(actual, 1) - 1
            held = ((low <= actual) & (actual <= high)).reshape(count, -1).mean(axis=1)
            yield [
                case,
                measure,
                f"{mean.sum() / actual.sum() - 1:+.1%}",
                f"{np.median(np.abs(errors)):.1%}",
                f"{np.mean(np.abs(errors) <= 0.1):.0%}",
                f"{held.mean():.0%} ± {Z_95 * held.std() / max(count - 1, 1) ** 0.5:.0%}",
                f"{np.median((high - low) / mean) / 2:.0%}",
            ]


def real() -> Iterator[list[str]]:
    past, new = (data_folder() / f"scored/1458.{part}.txt" for part in ("train", "test"))
    prices, models = read_log(new).frame["price"], train(past, click_model="none")
    for auction in ("second", "first"):
        budgets = SHARES * prices.sum() / 1000
        result = forecast(past, models, budget=budgets, auctions=len(prices), auction=auction)
        for share, pairs in zip(SHARES, compare(result, new, models), strict=True):
            cells = (
                f"{x.mean:,.{digits}f} ({x.low:,.{digits}f}-{x.high:,.{digits}f}) / {actual:,.{digits}f}"
                + f", {x.mean / actual - 1:+.1%}" * (measure != "Clicks")
                for (x, actual), measure, digits in zip(pairs, MEASURES, (0, 1, 0), strict=True)
            )
            yield [auction, f"1/{1 / share:.0f}", *cells]


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:] or (700, 8))
    header = [
        "Market",
        "Measure",
        "Bias",
        "Median error",
        "Within 10%",
        "90% interval holds",
        "Its half-width",
    ]
    print_table(header, simulated(first, count))
    print_table(["Auction", "Budget", *(f"{measure}: forecast / replayed" for measure in MEASURES)], real())
