"""An inspection on the terminal."""

from collections.abc import Iterator

from bidwright.logs import Inspection
from bidwright.report.terminal import plain, print_blocks, terminal_table

MAX_FILES_SHOWN = 30


def print_inspection(inspection: Inspection) -> None:
    print_blocks(*_summary(inspection), "")

    files = [[file.name, file.format, f"{file.rows:,}"] for file in inspection.files[:MAX_FILES_SHOWN]]
    if hidden := len(inspection.files) - len(files):
        files.append([f"and {hidden:,} more, listed by --json", "", ""])
    features = [[one.name, one.kind, f"{one.distinct:,}", f"{one.missing:,}"] for one in inspection.features]
    for headings, rows in (
        (["File", "Read as", "Rows"], files),
        (["Role", "Column"], [[role, column] for role, column in inspection.roles.items()]),
        (["Feature", "Kind", "Distinct", "Missing"], features),
        (["Left out", "Why"], [[column, why] for column, why in inspection.left_out.items()]),
    ):
        if rows:
            print_blocks(terminal_table([headings, *rows], text_columns=2), "")

    warnings = [plain(f"Warning: {warning}", "yellow") for warning in inspection.warnings]
    print_blocks(*warnings or [plain("Nothing odd was found.")])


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
