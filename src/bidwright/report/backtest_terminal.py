"""A backtest as terminal tables, each narrow enough for 80 columns."""

from rich import box
from rich.console import Console
from rich.table import Table

from bidwright.backtest import Backtest, BudgetRun
from bidwright.report import backtest as words
from bidwright.report.backtest import Column


def print_backtest(result: Backtest, console: Console | None = None) -> None:
    # Markup is off because logs and strategies are named by the user.
    console = console or Console(markup=False, highlight=False, emoji=False)
    console.print(f"{result.log}: {words.overview(result)}")
    for run in result.runs:
        console.print(f"\n{words.budget_title(result, run)}\n", style="bold")
        results = words.result_columns(result, run)
        table = _table("Strategy", run, results)
        table.add_row("optimum", *(column.optimum for column in results), style="dim")
        console.print(table, "", _table("Delivery", run, words.detail_columns(result, run)), "")
        if lost := words.lost_click_columns(run):
            console.print(_table("Lost clicks", run, lost), "")
        for strategy in words.ranked(run):
            if strategy.settings:
                console.print(f"{strategy.name}:{words.settings(strategy)}", style="dim")
        console.print(f"\n{words.verdict(result, run)}", style="bold")
    for note in result.notes:
        console.print(f"Note: {note}")


def _table(title: str, run: BudgetRun, columns: list[Column]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, collapse_padding=True, pad_edge=False, show_edge=False)
    table.add_column(title, overflow="fold")
    for column in columns:
        table.add_column(column.title, justify="right", overflow="fold")
    for strategy in words.ranked(run):
        table.add_row(strategy.name, *(column.cell(strategy) for column in columns))
    return table
