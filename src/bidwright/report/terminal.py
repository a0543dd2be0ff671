"""All printing for people. Names from users' files act neither as markup nor as terminal codes."""

import re
from collections.abc import Iterable

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from bidwright.report.figures import Cells

Block = str | Text | Table

# Control characters, but for the line feed; those that reverse what follows; and a file name's stray bytes.
_CODES = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def print_blocks(*blocks: Block, notes: Iterable[str] = (), stderr: bool = False) -> None:
    """Paragraphs are wrapped only on a terminal, so that in a file or a pipe each stays one line."""
    console = Console(stderr=stderr)
    for block in (*blocks, *(f"Note: {note}" for note in notes)):
        shown = plain(block) if isinstance(block, str) else block
        console.print(shown, soft_wrap=isinstance(shown, Text) and (shown.no_wrap or not console.is_terminal))


def plain(words: str, style: str = "") -> Text:
    return Text(_CODES.sub(lambda code: repr(code[0])[1:-1], words), style)


def unbroken(words: str) -> Text:
    """A line to be copied, such as a command or a credential."""
    line = plain(words)
    line.no_wrap = True
    return line


def terminal_table(cells: Cells, *, text_columns: int = 1) -> Table:
    """Columns after the first `text_columns` hold figures, and are set to the right."""
    headings, *rows = cells
    table = Table(box=box.SIMPLE_HEAD, collapse_padding=True, pad_edge=False, show_edge=False)
    for at, heading in enumerate(headings):
        table.add_column(plain(heading), justify="left" if at < text_columns else "right", overflow="fold")
    for row in rows:
        table.add_row(*(plain(cell.replace("\n", r"\n")) for cell in row))
    return table
