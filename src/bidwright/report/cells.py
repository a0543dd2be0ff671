"""Tables of ready-made text, which `cells.html` draws in pages and `terminal_table` in the terminal."""

from rich import box
from rich.table import Table

Cells = list[list[str]]
"""Rows, from the headings down."""


def terminal_table(cells: Cells) -> Table:
    (first, *others), *rows = cells
    table = Table(box=box.SIMPLE_HEAD, collapse_padding=True, pad_edge=False, show_edge=False)
    table.add_column(first, overflow="fold")
    for heading in others:
        table.add_column(heading, justify="right", overflow="fold")
    for row in rows:
        table.add_row(*row)
    return table
