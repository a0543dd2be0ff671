"""A backtest as terminal tables, each narrow enough for 80 columns."""

from collections.abc import Iterator

from bidwright.backtest import Backtest, BudgetRun
from bidwright.report import backtest as words
from bidwright.report.terminal import Block, plain, print_blocks, terminal_table


def print_backtest(result: Backtest) -> None:
    runs = (block for run in result.runs for block in _blocks(result, run))
    print_blocks(f"{result.log}: {words.overview(result)}", *runs, notes=result.notes)


def _blocks(result: Backtest, run: BudgetRun) -> Iterator[Block]:
    yield plain(f"\n{words.budget_title(result, run)}\n", "bold")
    for title, columns in (
        ("Strategy", words.result_columns(result, run)),
        ("Delivery", words.detail_columns(result, run)),
        ("Lost clicks", words.lost_click_columns(run)),
    ):
        if columns:
            yield terminal_table(words.table(run, columns, title))
            yield ""
    for strategy in words.ranked(run):
        if strategy.settings:
            yield plain(f"{strategy.name}:{words.settings(strategy)}", "dim")
    yield plain(f"\n{words.verdict(result, run)}", "bold")
