"""Every strategy over one day by the clock, on ordinary days and under stress.

A day is real scored auctions, in their order, laid over a real traffic curve. Strategies are tuned on the
three days before it. `--develop` draws other days, from training files only: designs are chosen on those.
"""

import functools
import sys
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import numpy as np
import polars as pl
from harness import data_folder, mean_and_margin, print_table

from bidwright.arrays import Floats
from bidwright.backtest import Backtest, backtest
from bidwright.bidding import StrategyLike
from bidwright.bidding.catalog import USUAL_STRATEGIES
from bidwright.logs import read_log
from bidwright.market.stress import STRESSES, Stress, lay_over
from bidwright.rl import Hybrid, Rl, train_policy

DEVELOP = "--develop" in sys.argv
DAYS, ROWS_A_DAY, SHARE = 12, 30_000, 1 / 8
MONDAY = datetime(2025, 1, 6, tzinfo=UTC)
SLOTTED = ["nba", "ua", "uaa", "taa", "oaa", "uaa:rule=dual", "taa:rule=dual", "oaa:rule=dual"]


@functools.cache
def every_strategy() -> list[StrategyLike]:
    """The policy is trained once, on campaign 1458's earliest rows, which no reported day holds."""
    policy = train_policy(scored("1458.train.txt")[: -3 * ROWS_A_DAY])
    return ["auto", "dual", "pid", "lyapunov", Rl(policy), Hybrid(policy), *SLOTTED, *USUAL_STRATEGIES[2:]]


class Day(NamedTuple):
    history: pl.DataFrame
    log: pl.DataFrame


def scored(name: str) -> pl.DataFrame:
    return read_log(data_folder() / "scored" / name).frame.select("price", "pctr", "click")


def avito_curves(rng: np.random.Generator) -> Iterator[tuple[Floats, datetime, float]]:
    """Four days in a row of one region's week, by the hour."""
    table = pl.read_csv(data_folder() / "traffic/avito-hour-of-week.csv").sort("region_id", "dow", "hour")
    weeks = [
        region["traffic_share"].to_numpy() for region in table.partition_by("region_id") if len(region) == 168
    ]
    for week in rng.permutation(weeks[DEVELOP::2])[:DAYS]:
        first = int(rng.integers(7))
        yield np.roll(week, -24 * first)[:96], MONDAY + timedelta(days=first), 3600


def ipinyou_curves(_: np.random.Generator) -> Iterator[tuple[Floats, datetime, float]]:
    """Every run of four days that a campaign covers for at least half of each. They have gaps and spikes."""
    files = data_folder().glob("traffic/ipinyou-5min-*.csv")
    table = pl.concat(pl.read_csv(file, try_parse_dates=True) for file in sorted(files))
    for campaign in table.sort("campaign").partition_by("campaign"):
        midnight = campaign["datetime"].dt.truncate("1d").min()
        slot = ((campaign["datetime"] - midnight).dt.total_minutes() // 5).to_numpy()
        days = np.bincount(slot, campaign["total_bids_cur"], (slot.max() // 288 + 1) * 288).reshape(-1, 288)
        for first in range(len(days) - 3):
            if (np.count_nonzero(days[first : first + 4], axis=1) >= 144).all():
                yield (
                    days[first : first + 4].ravel(),
                    midnight.replace(tzinfo=UTC) + timedelta(days=first),
                    300,
                )


def days(curves: Iterator[tuple[Floats, datetime, float]], rng: np.random.Generator) -> Iterator[Day]:
    train = scored("1458.train.txt")
    pools = (
        [train]
        if DEVELOP
        else [pl.concat([train[-3 * ROWS_A_DAY :], scored("1458.test.txt")]), scored("2997.test.theta.txt")]
    )
    for number, (traffic, start, slot_s) in enumerate(curves):
        pool = pools[number % len(pools)]
        auctions = pool.slice(int(rng.integers(len(pool) - 4 * ROWS_A_DAY)), 4 * ROWS_A_DAY)
        log = lay_over(auctions, traffic, start, slot_s, seed=number)
        last = pl.col("time") >= start + timedelta(days=3)
        yield Day(log.filter(~last), log.filter(last))


def run(
    day: Day, stress: Stress, strategies: Sequence[StrategyLike], share: float = SHARE, **terms: object
) -> Backtest:
    budget = day.log["price"].mean() / 1000 * (stress.impressions or share * len(day.log))
    log, delay = stress.change(day.log), stress.notice_delay
    return backtest(log, train=day.history, budget=budget, strategies=strategies, notice_delay=delay, **terms)


def shares(some: list[Day], stresses: dict[str, Stress]) -> Iterator[list[str]]:
    results = [
        [run(day, stress, every_strategy()).strategies for day in some] for stress in stresses.values()
    ]
    for place, first in enumerate(results[0][0]):
        cells = (mean_and_margin([day[place].share_of_optimum for day in column]) for column in results)
        yield [f"`{first.name}`", *cells]
    yield [
        "`auto`'s budget used",
        *(mean_and_margin([day[0].budget_used for day in column]) for column in results),
    ]
    yield [
        "Most budget used by any",
        *(f"{max(s.budget_used for day in column for s in day):.6f}" for column in results),
    ]


def largest_gap(result: Backtest, name: str) -> float:
    return np.abs(
        np.divide(result[name].curves.spend, result.budget) - np.linspace(0, 1, len(result.timeline))
    ).max()


def terms(some: list[Day]) -> Iterator[list[str]]:
    for share in (1 / 32, SHARE):
        even = [run(day, Stress(), ["auto", "fixed:bid=1e6"], share, pacing="even") for day in some]
        gaps = (max(largest_gap(result, name) for result in even) for name in ("auto", "fixed"))
        title = f"Even pacing at 1/{1 / share:.0f} of the cost"
        yield [
            f"{title}: largest gap from the plan on any day",
            "{:.2%} (bidding without limit: {:.2%})".format(*gaps),
        ]
        yield ["The same: share of the optimum", mean_and_margin([r["auto"].share_of_optimum for r in even])]
    caps = [0.7 * (free := run(day, Stress(), ["auto"])["auto"]).spend / free.value for day in some]
    capped = [run(day, Stress(), ["auto"], max_cpc=cap)["auto"] for day, cap in zip(some, caps, strict=True)]
    held = [result.spend / result.value / cap for result, cap in zip(capped, caps, strict=True)]
    yield [
        "A CPC cap at 70% of the free CPC: expected CPC over the cap",
        f"{min(held):.4f} to {max(held):.4f}",
    ]
    yield ["The same: share of the capped optimum", mean_and_margin([r.share_of_optimum for r in capped])]


def foreknowing_value(log: pl.DataFrame, budget: float, steps: int = 2000) -> float:
    """What the best bidder buys if it knows the day's auctions and their number, but not their order.

    By dynamic programming over the money left, in whole CPM. It treats what is to come as drawn with
    replacement from the 400 best buys, and is even shown each price before it decides.
    """
    money = np.arange(int(1000 * budget) + 1)
    best = (
        log.with_columns(
            step=pl.int_range(pl.len()) * steps // pl.len(), price=pl.col("price").cast(pl.Int64)
        )
        .filter(pl.col("price") <= money[-1])
        .top_k(400, by=pl.col("pctr") / pl.col("price"))
        .sort("time")
    )
    after = money - best["price"].to_numpy()[:, None]
    gain = np.where(after >= 0, best["pctr"].to_numpy()[:, None], -np.inf)
    worth = np.zeros((steps + 1, len(money)))
    for step in reversed(range(steps)):
        later = worth[step + 1]
        worth[step] = later + np.maximum(gain + later[after.clip(0)] - later, 0).sum(axis=0) / steps
    left, bought = money[-1], 0.0
    for step, price, pctr in best.select("step", "price", "pctr").iter_rows():
        if price <= left and pctr + worth[step + 1, left - price] >= worth[step + 1, left]:
            left, bought = left - price, bought + pctr
    return bought


def few_impressions(some: list[Day]) -> Iterator[list[str]]:
    """How much of the hindsight optimum is within anyone's reach."""
    results = [run(day, STRESSES["a budget of 5 impressions"], ["auto"]) for day in some]
    ours = np.array([result["auto"].share_of_optimum for result in results])
    told = [
        foreknowing_value(day.log, r.budget) / r.optimum.value for day, r in zip(some, results, strict=True)
    ]
    yield ["`auto`", mean_and_margin(ours)]
    yield ["A dynamic program that knows the day's auctions, but not their order", mean_and_margin(told)]
    yield ["The same, less `auto`", mean_and_margin(told - ours)]


if __name__ == "__main__":
    rng = np.random.default_rng(DEVELOP)
    regular, ragged = (list(days(curves(rng), rng)) for curves in (avito_curves, ipinyou_curves))
    print_table([f"Avito's curves, {len(regular)} days", *STRESSES], shares(regular, STRESSES))
    print_table(
        [f"iPinYou's curves, {len(ragged)} days", "Share of the optimum"], shares(ragged, {"": Stress()})
    )
    print_table(["`auto` on Avito's curves", ""], terms(regular))
    print_table(["A budget of 5 impressions", "Share of the optimum"], few_impressions(regular))
