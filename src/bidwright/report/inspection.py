"""An inspection on the terminal."""

from collections.abc import Iterable, Iterator, Sequence

from rich.box import SIMPLE_HEAD
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from bidwright.logs import Inspection

MAX_FILES_SHOWN = 30


def print_inspection(inspection: Inspection) -> None:
    console = Console(highlight=False)
    for line in _summary(inspection):
        console.print(_text(line))

    files = [(file.name, file.format, f"{file.rows:,}") for file in inspection.files[:MAX_FILES_SHOWN]]
    if hidden := len(inspection.files) - len(files):
        files.append((f"and {hidden:,} more, listed by --json", "", ""))
    features = [(one.name, one.kind, f"{one.distinct:,}", f"{one.missing:,}") for one in inspection.features]
    for headings, rows in (
        (("File", "Read as", "Rows"), files),
        (("Role", "Column"), list(inspection.roles.items())),
        (("Feature", "Kind", "Distinct", "Missing"), features),
        (("Left out", "Why"), list(inspection.left_out.items())),
    ):
        if rows:
            console.print()
            console.print(_table(headings, rows))

    console.print()
    for warning in inspection.warnings:
        console.print(Text.assemble(("Warning: ", "yellow"), _text(warning)), soft_wrap=True)
    if not inspection.warnings:
        console.print("Nothing odd was found.")


def _summary(inspection: Inspection) -> Iterator[str]:
    counts = {
        "Auctions": inspection.rows,
        "won": inspection.won,
        "clicked": inspection.clicks,
        "converted": inspection.conversions,
        "campaigns": inspection.campaigns,
    }
    yield ", ".join(f"{what} {count:,}" for what, count in counts.items() if count is not None) + "."
    if time := inspection.time:
        order = "in time order" if time.in_order else "not in time order"
        yield f"From {time.start:%Y-%m-%d %H:%M:%S} to {time.end:%Y-%m-%d %H:%M:%S} {time.timezone}, {order}."
    if price := inspection.price:
        yield (
            f"Prices (CPM) from {price.min:g} to {price.max:g}, median {price.median:g}, "
            f"mean {price.mean:g}; cost {price.cost:,.3f}."
        )


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> Table:
    counts = ("Rows", "Distinct", "Missing")
    columns = [
        Column(name, justify="right" if name in counts else "left", overflow="fold") for name in headings
    ]
    table = Table(*columns, box=SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in rows:
        table.add_row(*map(_text, row))
    return table


def _text(words: str) -> Text:
    """Words from a user's file, which must act neither as markup nor as terminal codes."""
    return Text("".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in words))
