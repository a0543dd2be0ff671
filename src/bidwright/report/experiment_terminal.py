"""The experiments as terminal tables."""

from rich.console import Console

from bidwright.experiment import Experiment
from bidwright.report import experiment as words
from bidwright.report.cells import terminal_table


def print_experiment(result: Experiment, console: Console | None = None) -> None:
    # Markup is off because logs and campaigns are named by the user.
    console = console or Console(markup=False, highlight=False, emoji=False)
    console.print(words.title(result), style="bold")
    console.print(words.overview(result))
    console.print(words.provenance(result))
    for warning in result.warnings:
        console.print(f"Warning: {warning}", style="bold")
    for section in words.sections(result):
        console.print(f"\n{section.title}", style="bold")
        console.print(section.text, end="\n\n")
        console.print(terminal_table(section.cells))
    console.print()
    for note in result.notes:
        console.print(f"Note: {note}")
