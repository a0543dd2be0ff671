"""One file or frame to its part of a log."""

import shlex
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple, Self

import polars as pl

from bidwright.logs.ipinyou import RawTable
from bidwright.logs.log import AuctionLog
from bidwright.logs.mangling import find_damage, sample_step
from bidwright.logs.roles import Assignment
from bidwright.logs.shards import Segment, ShardedLog, Workspace
from bidwright.logs.shards.sharded import detached
from bidwright.logs.tables import Rows, Table
from bidwright.logs.tables.numbers import one_of_each_shape
from bidwright.logs.tables.table import Piece, Types
from bidwright.logs.tables.text import with_decimal_points
from bidwright.logs.tables.times import one_of_each_day
from bidwright.logs.values import IDS, TIMES, parse_role, wished_type

_EVENTS = ("click", "conversion")
_FILES_AT_ONCE = 4
"""Unpacking a file takes one core, and for bz2 most of the time."""


@dataclass(frozen=True)
class Part:
    table: Table
    log: ShardedLog
    notes: tuple[str, ...]
    mangled: tuple[str, ...]
    """For each column that a spreadsheet has ruined, a message that says so."""

    @property
    def kind(self) -> str | None:
        """Which of iPinYou's raw files this is, if any."""
        return raw_kind(self.table)


@dataclass(frozen=True)
class Wish:
    """What to read of one table."""

    roles: Mapping[str, str]
    features: Mapping[str, str]
    """Like `roles`, with the input column behind each."""
    types: Types
    timezone: str
    counts_events: bool

    @classmethod
    def of(
        cls, table: Table, assignment: Assignment, wanted: Collection[str], timezone: str, *, compact: bool
    ) -> Self:
        """The wanted roles and features, and any role needed to check them."""
        needed = _with_what_they_depend_on(wanted, assignment.roles)
        roles = {role: column for role, column in assignment.roles.items() if role in needed}
        features = {name: column for name, column in assignment.features.items() if name in needed}
        types = {column: wished_type(role, compact=compact) for role, column in roles.items()}
        types |= dict.fromkeys(features.values(), wished_type(None, compact=compact))
        # With no column at all, nothing would count the rows.
        types = types or {table.columns[0]: pl.String}
        return cls(roles, features, types, timezone, raw_kind(table) is not None)

    @property
    def ids(self) -> list[str]:
        return [self.roles[role] for role in IDS if role in self.roles]


class _Note(NamedTuple):
    """A remark that several pieces may make, with the words that follow their count of rows, if any."""

    start: str
    end: str | None = None


class _Checked(NamedTuple):
    outline: pl.DataFrame
    segment: Segment
    notes: Counter[_Note]
    sample: pl.DataFrame


def raw_kind(table: Table) -> str | None:
    return table.kind if isinstance(table, RawTable) else None


def read_parts(tables: Sequence[Table], wishes: Sequence[Wish], workspace: Workspace) -> list[Part]:
    """Cut each table into pieces, and then check each piece."""
    shares = (len(wish.types) / len(table.columns) for table, wish in zip(tables, wishes, strict=True))
    workspace.expect(sum(table.size_bytes * share for table, share in zip(tables, shares, strict=True)))
    spaces = [workspace] * len(tables)
    cut = list(workspace.map(_cut, tables, wishes, spaces, doing="Reading", threads=_FILES_AT_ONCE))
    steps = [sample_step(sum(piece.segment.rows for piece in pieces)) for pieces in cut]
    tasks = [
        (piece, wish, step, workspace)
        for pieces, wish, step in zip(cut, wishes, steps, strict=True)
        for piece in pieces
    ]
    checked = iter(list(workspace.map(_check, *zip(*tasks, strict=True), doing="Checking", threads=2)))
    return [
        _assembled(table, wish, pieces, list(islice(checked, len(pieces))), step, workspace)
        for table, wish, pieces, step in zip(tables, wishes, cut, steps, strict=True)
    ]


def _cut(table: Table, wish: Wish, workspace: Workspace) -> list[Piece]:
    """Each piece is shown cells of the others, so that a column is read by one convention throughout."""
    pieces = table.pieces(wish.types, workspace)
    if len(pieces) == 1:
        return pieces
    elsewhere = dict(_telling_cells(pieces, wish))
    return [replace(piece, outline=replace(piece.outline, elsewhere=elsewhere)) for piece in pieces]


def _telling_cells(pieces: Sequence[Piece], wish: Wish) -> Iterator[tuple[str, pl.Series]]:
    outline = pieces[0].outline
    choosers = dict.fromkeys(wish.features.values() if outline.decimal_comma else (), one_of_each_shape)
    for role, column in wish.roles.items():
        if role in TIMES or wish.types[column] == pl.Float64:
            choosers[column] = one_of_each_day if role in TIMES else one_of_each_shape
    for column, choose in choosers.items():
        dtype = outline.frame.schema[column]
        if dtype in (pl.String, pl.Categorical) or (choose is one_of_each_day and dtype.is_numeric()):
            cells = (piece.segment.select([column]).load({column: pl.String()}) for piece in pieces)
            chosen = pl.concat(detached(choose(each.to_series()).to_frame()) for each in cells)
            yield column, choose(chosen.to_series())


def _check(piece: Piece, wish: Wish, step: int, workspace: Workspace) -> _Checked:
    rows = piece.load()
    values, notes = _parsed(rows, wish)
    frame = pl.DataFrame(values) if values else pl.DataFrame(height=rows.frame.height)

    # What needed no change can stay where it is.
    unchanged = {}
    if workspace.bounded and piece.near and (workspace.spilling or piece.segment.in_memory):
        columns = {**wish.roles, **wish.features}
        unchanged = {
            column: name for name, column in columns.items() if _same(values[name], rows.frame[column])
        }
    segment = piece.segment.renamed(unchanged)
    if changed := [name for name in values if name not in unchanged.values()]:
        segment = segment.beside(workspace.keep(frame[changed]))

    sample = rows.frame.select(*wish.features.values(), *wish.ids).gather_every(step, -rows.first_row % step)
    return _Checked(frame.clear(), segment, notes, detached(sample) if workspace.spilling else sample)


def _same(values: pl.Series, cells: pl.Series) -> bool:
    return values.dtype == cells.dtype and values.equals(cells)


def _parsed(rows: Rows, wish: Wish) -> tuple[dict[str, pl.Series], Counter[_Note]]:
    values: dict[str, pl.Series] = {}
    for role, column in wish.roles.items():
        lost = ~values["won"] if role == "price" and "won" in values else None
        counts = role in _EVENTS and wish.counts_events
        values[role] = parse_role(rows, role, column, wish.timezone, counts=counts, lost=lost)
    notes = _settle_wins(values, rows, wish.roles)
    for event in _EVENTS:
        _settle_event(event, values, rows, wish.roles)

    for name, column in wish.features.items():
        values[name] = rows.frame[column]
        # A list of two tags looks like a decimal, so only its name can tell.
        if (
            rows.decimal_comma
            and not name.endswith(("tag", "tags"))
            and (points := with_decimal_points(rows, column)) is not None
        ):
            values[name] = points
            notes[_Note(f"{rows.name}: `{column}` is read as numbers with decimal commas, not as lists.")] = 1
    return values, notes


def _assembled(
    table: Table,
    wish: Wish,
    pieces: Sequence[Piece],
    checked: Sequence[_Checked],
    step: int,
    workspace: Workspace,
) -> Part:
    counts: Counter[_Note] = Counter()
    for each in checked:
        counts.update(each.notes)
    lines = [run for piece in pieces for run in piece.outline.lines]
    sample = replace(pieces[0].outline, frame=pl.concat(each.sample for each in checked), lines=lines)
    damage = find_damage(sample, step, wish.ids)
    notes = (
        *pieces[-1].outline.notes,
        *(
            start if end is None else f"{start}{count:,}{end}"
            for (start, end), count in counts.items()
            if count
        ),
        *(one.message for one in damage if not one.ruinous),
    )
    log = ShardedLog(AuctionLog(checked[0].outline), tuple(each.segment for each in checked), workspace)
    return Part(table, log, notes, tuple(one.message for one in damage if one.ruinous))


def _with_what_they_depend_on(wanted: Collection[str], roles: Collection[str]) -> set[str]:
    needed = set(wanted)
    for event in _EVENTS:
        if f"{event}_time" in needed or (event in needed and event not in roles):
            needed |= {event, f"{event}_time"}
    if needed & {"price", "won", *_EVENTS}:
        needed.add("won" if "won" in roles else "price")
    return needed


def _settle_wins(values: dict[str, pl.Series], rows: Rows, columns: Mapping[str, str]) -> Counter[_Note]:
    """Make `won` and `price` agree: a won auction has a price, and a lost one has none."""
    if "won" in values:
        rows.refuse(columns["won"], values["won"].is_null(), "but must be 0 or 1. Correct or remove the row.")
    if "price" not in values:
        return Counter()
    price = values["price"]
    if "won" not in values:
        values["won"] = price.is_not_null()
        note = _Note(f"{rows.name}: rows with no price count as lost auctions (", " of them).")
        return Counter({note: price.null_count()})

    won = values["won"]
    rows.refuse(
        columns["price"], won & price.is_null(), "but the auction was won. Give the price that was paid."
    )
    values["price"] = price.set(~won, None)
    note = _Note(
        f"{rows.name}: prices on lost auctions are left out (",
        f" of them). If they are market prices, pass --ignore {shlex.quote(columns['won'])}.",
    )
    return Counter({note: int((~won & (price > 0)).sum())})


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
