"""One file or frame to its part of a log."""

import shlex
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import polars as pl

from bidwright.logs.ipinyou import RawTable
from bidwright.logs.mangling import find_damage
from bidwright.logs.roles import Assignment
from bidwright.logs.tables import Rows, Table
from bidwright.logs.tables.text import with_decimal_points
from bidwright.logs.values import IDS, parse_role, wished_type

_EVENTS = ("click", "conversion")


@dataclass(frozen=True)
class Part:
    table: Table
    frame: pl.DataFrame
    notes: tuple[str, ...]
    mangled: tuple[str, ...]
    """For each column that a spreadsheet has ruined, a message that says so."""

    @property
    def kind(self) -> str | None:
        """Which of iPinYou's raw files this is, if any."""
        return raw_kind(self.table)


def raw_kind(table: Table) -> str | None:
    return table.kind if isinstance(table, RawTable) else None


def read_part(
    table: Table, assignment: Assignment, wanted: Collection[str], timezone: str, *, compact: bool
) -> Part:
    """The wanted roles and features, and any role needed to check them."""
    needed = _with_what_they_depend_on(wanted, assignment.roles)
    roles = {role: column for role, column in assignment.roles.items() if role in needed}
    features = {name: column for name, column in assignment.features.items() if name in needed}
    types = {column: wished_type(role, compact=compact) for role, column in roles.items()}
    types |= dict.fromkeys(features.values(), wished_type(None, compact=compact))
    # With no column at all, nothing would count the rows.
    rows = table.read(types or {table.columns[0]: pl.String})

    values: dict[str, pl.Series] = {}
    for role, column in roles.items():
        lost = ~values["won"] if role == "price" and "won" in values else None
        counts = role in _EVENTS and raw_kind(table) is not None
        values[role] = parse_role(rows, role, column, timezone, counts=counts, lost=lost)
    notes = _settle_wins(values, rows, roles)
    for event in _EVENTS:
        _settle_event(event, values, rows, roles)

    for name, column in features.items():
        values[name] = rows.frame[column]
        # A list of two tags looks like a decimal, so only its name can tell.
        if (
            rows.decimal_comma
            and not name.endswith(("tag", "tags"))
            and (points := with_decimal_points(values[name])) is not None
        ):
            values[name] = points
            notes.append(f"{rows.name}: `{column}` is read as numbers with decimal commas, not as lists.")
    damage = find_damage(rows, features.values(), [roles[role] for role in IDS if role in roles])
    notes = [*rows.notes, *notes, *(one.message for one in damage if not one.ruinous)]
    height = rows.frame.height
    del rows
    if compact:  # One column at a time. Left with uneven chunks, Polars would later copy them all at once.
        for name in values:
            values[name] = values[name].rechunk()
    frame = pl.DataFrame(values) if values else pl.DataFrame(height=height)
    return Part(table, frame, tuple(notes), tuple(one.message for one in damage if one.ruinous))


def _with_what_they_depend_on(wanted: Collection[str], roles: Collection[str]) -> set[str]:
    needed = set(wanted)
    for event in _EVENTS:
        if f"{event}_time" in needed or (event in needed and event not in roles):
            needed |= {event, f"{event}_time"}
    if needed & {"price", "won", *_EVENTS}:
        needed.add("won" if "won" in roles else "price")
    return needed


def _settle_wins(values: dict[str, pl.Series], rows: Rows, columns: Mapping[str, str]) -> list[str]:
    """Make `won` and `price` agree: a won auction has a price, and a lost one has none."""
    if "won" in values:
        rows.refuse(columns["won"], values["won"].is_null(), "but must be 0 or 1. Correct or remove the row.")
    if "price" not in values:
        return []
    price = values["price"]
    if "won" not in values:
        values["won"] = price.is_not_null()
        if price.has_nulls():
            return [
                f"{rows.name}: rows with no price count as lost auctions ({price.null_count():,} of them)."
            ]
        return []

    won = values["won"]
    rows.refuse(
        columns["price"], won & price.is_null(), "but the auction was won. Give the price that was paid."
    )
    values["price"] = price.set(~won, None)
    if priced := (~won & (price > 0)).sum():
        return [
            f"{rows.name}: prices on lost auctions are left out ({priced:,} of them). If they are "
            f"market prices, pass --ignore {shlex.quote(columns['won'])}."
        ]
    return []


def _settle_event(event: str, values: dict[str, pl.Series], rows: Rows, columns: Mapping[str, str]) -> None:
    """Make a click or conversion agree with its time, and with the auction's outcome."""
    timed = f"{event}_time"
    if event in values:
        flags, column = values[event], columns[event]
        if flags.has_nulls():
            unknown = flags.is_null() & values["won"] if "won" in values else flags.is_null()
            rows.refuse(column, unknown, "but must be 0 or 1 on a won auction. Write 0 where there was none.")
            flags = flags.fill_null(False)
        if timed in values:
            rows.refuse(
                columns[timed],
                values[timed].is_not_null() != flags,
                f"which disagrees with `{column}`. Give a time for each {event} and no other, or pass "
                f"--ignore {timed}.",
            )
    elif timed in values:
        flags, column = values[timed].is_not_null(), columns[timed]
    else:
        return
    if "won" in values:
        why = "was lost" if "won" in columns else "has no price, so was lost"
        rows.refuse(column, flags & ~values["won"], f"but the auction {why}. Correct or remove the row.")
    values[event] = flags
