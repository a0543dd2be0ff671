"""`rl` and `hybrid` beside the simpler controllers, on days that they were not trained or tuned on."""

import sys
from collections.abc import Iterator

import numpy as np
import polars as pl
from harness import data_folder, print_table
from scipy import stats

from bidwright.backtest import backtest
from bidwright.market.simulation import MarketSettings, simulate
from bidwright.rl import Hybrid, Rl, train_policy

SHARES = ["1/32", "1/8", "1/2"]
FIRST_WORLD = 200
"""The policy's design and settings were chosen on worlds below 20."""


def history_and_new_day(world: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    log = simulate(600_000, days=3, seed=world, settings=MarketSettings(world=world))
    log = log.select("time", "price", "floor", "click", pctr="true_pctr")
    is_last = pl.col("time").dt.date() == pl.col("time").dt.date().max()
    return log.filter(~is_last), log.filter(is_last)


def with_interval(samples: np.ndarray, sign: str = "") -> list[str]:
    margins = stats.t.ppf(0.975, len(samples) - 1) * stats.sem(samples)
    return [f"{mean:{sign}.4f} ± {margin:.4f}" for mean, margin in zip(samples.mean(0), margins, strict=True)]


def simulated_days(worlds: int) -> Iterator[list[str]]:
    """Each world trains its own policy, with its own seed. Differences are paired by world."""
    shares: dict[str, dict[str, list[list[float]]]] = {}
    for world in range(FIRST_WORLD, FIRST_WORLD + worlds):
        history, day = history_and_new_day(world)
        policy = train_policy(history, seed=world)
        usual = {"rl": Rl(policy), "auto": "auto", "dual": "dual"}
        for setting, strategies, terms in (
            ("A day", usual | {"hybrid": Hybrid(policy)}, {"train": history}),
            ("No history but the policy", usual, {}),
            ("Episodes of 1,000", usual, {"train": history, "episode": 1000}),
        ):
            runs = backtest(day, budget_share=SHARES, strategies=list(strategies.values()), **terms).runs
            for place, name in enumerate(strategies):
                row = [run.strategies[place].share_of_optimum for run in runs]
                shares.setdefault(setting, {}).setdefault(name, []).append(row)
    for setting, by_name in shares.items():
        for name, rows in by_name.items():
            yield [setting, f"`{name}`", *with_interval(np.array(rows))]
        for rival in ("auto", "dual"):
            yield [
                setting,
                f"`rl` less `{rival}`",
                *with_interval(np.subtract(by_name["rl"], by_name[rival]), "+"),
            ]


def campaign_1458() -> Iterator[list[str]]:
    scored, names = data_folder() / "scored", ["rl", "auto", "dual"]
    train, test = scored / "1458.train.txt", scored / "1458.test.txt"
    runs = backtest(test, train=train, budget_share=SHARES, strategies=names).runs
    for name in names:
        yield [f"`{name}`", *(f"{run[name].share_of_optimum:.4f}" for run in runs)]


if __name__ == "__main__":
    print_table(["Setting", "Strategy", *SHARES], simulated_days(int(sys.argv[1]) if sys.argv[1:] else 5))
    print_table(["Campaign 1458", *SHARES], campaign_1458())
