"""Printing tables and paragraphs that hold a user's text."""

from collections.abc import Iterable

from rich.console import Console
from rich.table import Table


def print_blocks(*blocks: str | Table, notes: Iterable[str] = ()) -> None:
    # Markup is off because logs, columns and campaigns are named by the user.
    console = Console(markup=False, highlight=False, emoji=False)
    for block in (*blocks, *(f"Note: {note}" for note in notes)):
        console.print(block)
