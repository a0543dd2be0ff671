"""A sweep of backtests as terminal tables."""

from collections import defaultdict
from collections.abc import Iterator

from rich.table import Table

from bidwright.backtest import Sweep
from bidwright.backtest.sweeps import SweptBudget
from bidwright.report.figures import Cells, number, percent
from bidwright.report.terminal import print_blocks, terminal_table


def print_sweep(result: Sweep) -> None:
    print_blocks(*_blocks(result), notes=_notes(result))


def _blocks(result: Sweep) -> Iterator[str | Table]:
    campaigns, seeds = {case.campaign for case in result.cases}, {case.seed for case in result.cases}
    simulated = " of simulated auctions" * result.cases[0].backtest.simulated
    how = [f"summed over {len(campaigns):,} campaigns"] * (len(campaigns) > 1)
    how += [f"averaged over {len(seeds):,} seeds"] * (len(seeds) > 1)
    yield f"Backtests{simulated}{', ' * bool(how)}{' and '.join(how)}."
    for place, budget in enumerate(result.budgets):
        yield f"\nBudget {number(budget.budget)}\n"
        yield terminal_table(_standings(result, budget, ranges=len(seeds) > 1))
        yield ""
        yield terminal_table(_cases(result, place))


def _standings(result: Sweep, budget: SweptBudget, *, ranges: bool) -> Cells:
    unit = result.cases[0].backtest.value_unit.capitalize()
    cells = [["Strategy", unit, *["Range of seeds"] * ranges, "Of optimum", "Clicks", "Spend"]]
    for each in sorted(budget.strategies, key=lambda each: -each.value):
        span = ["\N{EN DASH}".join(map(number, each.value_range))] * ranges
        clicks = number(None if result.cases[0].backtest.clicks is None else round(each.clicks))
        cells.append(
            [each.name, number(each.value), *span, percent(each.share_of_optimum), clicks, number(each.spend)]
        )
    return cells


def _cases(result: Sweep, place: int) -> Cells:
    cells = [["Campaign", "Seed", "Auctions", "Budget", "Best strategy", "Of optimum"]]
    for case in result.cases:
        run = case.backtest.runs[place]
        sizes = number(case.backtest.auctions), number(run.budget)
        cells.append(
            [
                case.campaign or "all",
                str(case.seed),
                *sizes,
                run.best.name,
                percent(run.best.share_of_optimum),
            ]
        )
    return cells


def _notes(result: Sweep) -> Iterator[str]:
    """Those of the backtests once each, with their campaigns unless they hold for all."""
    yield from result.notes
    for campaign, reason in result.left_out.items():
        yield f"Campaign {campaign} is left out. {reason}"
    holders: defaultdict[str, dict[str | None, None]] = defaultdict(dict)
    for case in result.cases:
        for note in case.backtest.notes:
            holders[note][case.campaign] = None
    everyone = {case.campaign for case in result.cases}
    for note, campaigns in holders.items():
        yield note if campaigns.keys() == everyone else f"{', '.join(map(str, campaigns))}: {note}"
