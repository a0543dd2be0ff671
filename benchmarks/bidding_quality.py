"""How much of the hindsight optimum each strategy buys. Shares are of the optimum in whole impressions."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from harness import data_folder, mean_and_margin, print_table

from bidwright.backtest import BudgetRun, backtest
from bidwright.bidding.catalog import USUAL_STRATEGIES
from bidwright.intervals import Z_95
from bidwright.logs import read_log
from bidwright.market.simulation import MarketSettings, simulate

SHARES = ["1/32", "1/8", "1/2"]
DUAL_STEPS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 1, 2, 5)


def share(run: BudgetRun, name: str) -> float:
    return run[name].value / run.optimum.whole_value


def episodes() -> Iterator[list[str]]:
    """RLB's protocol. The interval comes from resampling 192 equal stretches of the log."""
    data = data_folder()
    result = backtest(
        data / "scored/2997.test.theta.txt",
        train=data / "campaign-totals/2997.info.json",
        budget=[1.969, 3.938, 7.877],
        episode=1000,
    )
    draws = np.random.default_rng(0).integers(0, len(result.timeline) - 1, (2000, len(result.timeline) - 1))
    for name in USUAL_STRATEGIES:
        cells = []
        for run in result.runs:
            bought, best = (
                np.diff(each.curves.value)[draws].sum(axis=1) for each in (run[name], run.optimum)
            )
            cells.append(f"{share(run, name):.4f} ± {Z_95 * np.std(bought / best):.4f} ({run[name].clicks})")
        yield [f"`{name}`", *cells]


def in_tenths(log: pl.DataFrame, run: BudgetRun) -> float:
    """The share that hindsight would buy if each tenth of the log had a tenth of the money."""
    tenths = backtest(log, budget=run.budget / 10, episode=-(-len(log) // 10), strategies="fixed:bid=1")
    return tenths.optimum.value / run.optimum.whole_value


def whole_logs() -> Iterator[list[str]]:
    """`auto` gets no training log and no settings. `dual` gets the step that turns out best on each row."""
    means, by_step = [], []
    for log in ("2997.test.theta.txt", "1458.test.txt"):
        strategies = ["auto", *(f"dual:step={step}" for step in DUAL_STEPS)]
        frame = read_log(data_folder() / "scored" / log).frame.select("price", "pctr", "click")
        result = backtest(frame, budget_share=SHARES, strategies=strategies)
        for budget, run in zip(SHARES, result.runs, strict=True):
            dual = max(run.strategies[1:], key=lambda strategy: strategy.value)
            by_step.append([share(run, strategy.name) for strategy in run.strategies[1:]])
            means.append((share(run, "auto"), share(run, dual.name), in_tenths(frame, run)))
            ours, theirs, bound = (f"{figure:.4f}" for figure in means[-1])
            yield [log[:4], budget, ours, f"{theirs} ({dual.settings['step']})", bound]
    yield ["Mean", "", *(f"{mean:.4f}" for mean in np.mean(means, axis=0))]
    one_step = np.mean(by_step, axis=0)
    best = f"{one_step.max():.4f} ({DUAL_STEPS[one_step.argmax()]})"
    yield ["Mean, with one step for all", "", "", best, ""]


def simulated_days(worlds: int = 10) -> Iterator[list[str]]:
    """One day by the clock, so nobody is told how many auctions will come. Mean and 95% interval."""
    shares: dict[str, list[list[float]]] = {}
    for world in range(100, 100 + worlds):
        log = simulate(600_000, days=3, seed=world, settings=MarketSettings(world=world))
        log = log.select("time", "price", "floor", "click", pctr="true_pctr")
        last_day = pl.col("time").dt.date() == pl.col("time").dt.date().max()
        for suffix, history in (("", log.filter(~last_day)), (", no history", None)):
            result = backtest(log.filter(last_day), train=history, budget_share=SHARES)
            for strategy in result.strategies:
                row = [share(run, strategy.name) for run in result.runs]
                shares.setdefault(f"`{strategy.name}`{suffix}", []).append(row)
    for name, rows in shares.items():
        yield [name, *map(mean_and_margin, zip(*rows, strict=True))]


if __name__ == "__main__":
    print_table(["Strategy", "c0 = 1/32", "1/16", "1/8"], episodes())
    print_table(["Campaign", "Budget", "`auto`", "`dual` (best step)", "Hindsight in tenths"], whole_logs())
    print_table(["Strategy", *SHARES], simulated_days())
