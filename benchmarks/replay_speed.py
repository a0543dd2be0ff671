"""The speed of the replay beside plain Python, and of whole commands beside their budgets."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import polars as pl
from harness import best_seconds, data_folder, print_table, run_command

from bidwright.arrays import Floats
from bidwright.backtest import backtest
from bidwright.backtest.scored import Rules, market_of
from bidwright.bidding import Auctions, Auto, Briefing, Dual, Fixed, Linear, Progress, Strategy
from bidwright.bidding.batch import BatchFunction
from bidwright.logs import read_log
from bidwright.market.market import Market
from bidwright.market.replay import replay
from bidwright.market.simulation import simulate
from bidwright.money import NANOS_PER_CPM, Nanos, to_currency

AUCTIONS = 10_000_000


def plain_python(prices: list[int], bid: int, budget: int) -> tuple[list[int], list[bool]]:
    """The fixed rule, as lean as it can be written: inlined, over lists, at second price only."""
    bids, wins, left = [], [], budget
    for price in prices:
        placed = min(bid, left)
        won = placed >= price
        if won:
            left -= price
        bids.append(placed)
        wins.append(won)
    return bids, wins


def numpy_rule(auctions: Auctions, progress: Progress) -> Floats:
    return 50_000 * auctions.value


def one_core(scored: pl.DataFrame) -> Iterator[list[str]]:
    log = read_log(scored)
    whole, episodes = market_of(log, Rules()), market_of(log, Rules(), [*range(0, len(log), 1000), len(log)])
    budget = int(whole.price_nanos.sum()) // 8

    def run(strategy: Strategy, market: Market = whole) -> None:
        money = Nanos(budget // (len(market.period_edges) - 1))
        replay(market, strategy.start(Briefing(to_currency(money), int(market.period_edges[1]))), money)

    contenders = {
        "Plain Python, fixed bid": partial(
            plain_python, whole.price_nanos.tolist(), 40 * NANOS_PER_CPM, budget
        ),
        "`fixed`": partial(run, Fixed(40)),
        "`linear`": partial(run, Linear(40, 0.0008)),
        "`dual`": partial(run, Dual()),
        "`auto`": partial(run, Auto()),
        "`auto`, episodes of 1,000": partial(run, Auto(), episodes),
        "A user's NumPy rule": partial(run, BatchFunction(numpy_rule)),
    }
    seconds = best_seconds(*contenders.values(), repeats=3)
    for name, taken in zip(contenders, seconds, strict=True):
        yield [name, f"{len(log) / taken / 1e6:.1f}", f"{seconds[0] / taken:.1f}"]


def in_parallel(scored: pl.DataFrame) -> Iterator[list[str]]:
    log = read_log(scored)
    shares = [[f"1/{2**power}" for power in range(1, count + 1)] for count in (1, 8)]
    runs = (partial(backtest, log, budget_share=some, strategies="auto") for some in shares)
    for some, taken in zip(shares, best_seconds(*runs, repeats=2), strict=True):
        yield [str(len(some)), f"{taken:.2f}"]


def commands(week: pl.DataFrame, scored: pl.DataFrame, folder: Path) -> Iterator[list[str]]:
    data = data_folder()
    scored.write_parquet(folder / "scored.parquet")
    scored.write_csv(folder / "scored.csv")
    week.write_parquet(folder / "features.parquet")
    eighth = ["--budget-share", "1/8"]
    rlb = [data / "scored/2997.test.theta.txt", "--train", data / "campaign-totals/2997.info.json"]
    rlb += ["--budget", 7.877, "--episode", 1000]
    rlb += [f"--strategy={name}" for name in ("max-cpc", "linear:b0=20", "ss-mdp", "rlb")]
    runs = {
        "`--help`": (5, ["--help"]),
        "RLB's table at c0 = 1/8, four strategies": (5, ["backtest", *rlb]),
        "10 M auctions with `pctr`, Parquet": (2, ["backtest", folder / "scored.parquet", *eighth]),
        "10 M auctions with `pctr`, CSV": (2, ["backtest", folder / "scored.csv", *eighth]),
        "10 M auctions with features: split, train, tune and replay 8 strategies": (
            1,
            ["backtest", folder / "features.parquet", *eighth],
        ),
        "`demo`": (2, ["demo", "--out", folder / "demo"]),
    }
    for name, (repeats, arguments) in runs.items():
        best = min(run_command(*arguments) for _ in range(repeats))
        yield [name, f"{best.seconds:.2f}", f"{best.peak_gigabytes:.2f}"]
    cold = run_command("demo", "--out", folder / "demo", NUMBA_CACHE_DIR=str(folder / "empty"))
    yield ["`demo`, first run: nothing compiled yet", f"{cold.seconds:.2f}", f"{cold.peak_gigabytes:.2f}"]


def main() -> None:
    week = simulate(AUCTIONS, days=7, seed=7)
    scored = week.select("time", "price", "floor", "click", pctr="true_pctr")
    print_table(["Replay of 10 M auctions", "M auctions/s", "Times plain Python"], one_core(scored))
    print_table(["Budgets in one `backtest` of `auto`", "Seconds"], in_parallel(scored))
    with tempfile.TemporaryDirectory() as folder:
        print_table(["Command", "Seconds", "Peak GB"], commands(week, scored, Path(folder)))


if __name__ == "__main__":
    main()
