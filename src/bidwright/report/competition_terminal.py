"""A competition as terminal tables."""

from rich.console import Console

from bidwright.arena import Competition
from bidwright.report import competition as words
from bidwright.report.cells import terminal_table


def print_competition(result: Competition, console: Console | None = None) -> None:
    # Markup is off because advertisers and strategies are named by the user.
    console = console or Console(markup=False, highlight=False, emoji=False)
    console.print(words.overview(result), end="\n\n")
    for cells in (words.advertiser_table(result), words.strategy_table(result)):
        console.print(terminal_table(cells), "")
    for title, finding in words.findings(result).items():
        console.print(title, style="bold")
        console.print(finding)
    for note in result.notes:
        console.print(f"Note: {note}")
