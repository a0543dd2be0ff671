"""Files and frames to a validated auction log."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from os import PathLike
from pathlib import Path

from bidwright.errors import InputError
from bidwright.logs.bid_log import MARKER
from bidwright.logs.bid_table import BidTable
from bidwright.logs.events import EVENT_ROLES, JOIN_ROLES, join_raw_files
from bidwright.logs.ipinyou import recognise
from bidwright.logs.log import AuctionLog
from bidwright.logs.merge import merge
from bidwright.logs.options import DEFAULTS, ReadOptions
from bidwright.logs.part import Part, Wish, raw_kind, read_parts
from bidwright.logs.roles import ROLE_NAMES, ROLES, Assignment, assign, role_named
from bidwright.logs.shards import ShardedLog, Workspace, sharded
from bidwright.logs.tables import Table, TableSource, name_key, open_tables
from bidwright.logs.tables.files import files_of
from bidwright.logs.tables.opening import open_file
from bidwright.stores import Location, locate

type LogSource = TableSource | AuctionLog | ShardedLog
type Keep = Callable[[Collection[str]], Collection[str]]

COMPACT_FROM_BYTES = 512 << 20
"""From this much text, a log in memory holds features as categories: a quarter of the size, read slower."""


@dataclass(frozen=True)
class Reading:
    """A log, and how it came about."""

    log: ShardedLog
    parts: Sequence[Part] = ()
    left_out: Mapping[str, str] = field(default_factory=dict)

    @property
    def mangled(self) -> list[str]:
        return [message for part in self.parts for message in part.mangled]


def read_log(
    source: LogSource,
    options: ReadOptions = DEFAULTS,
    *,
    keep: Keep | None = None,
    alongside: LogSource | None = None,
) -> AuctionLog:
    """Read files, URLs, folders, globs or a frame into memory. An AuctionLog is returned as it is.

    `keep` is given the roles and features on offer and returns those to load; no others are parsed, checked
    or held. `won` comes along with `price`, `click` or `conversion`, which mean little without it.

    `options` may name a column that only the log `alongside` has, so that two logs can share them.
    """
    if isinstance(source, AuctionLog):
        return source
    return open_log(source, Workspace(), options, keep=keep, alongside=alongside).load()


def open_log(
    source: LogSource,
    workspace: Workspace,
    options: ReadOptions = DEFAULTS,
    *,
    keep: Keep | None = None,
    alongside: LogSource | None = None,
) -> ShardedLog:
    """As `read_log`, for a log of any length. Every row is checked now, and loaded when it is needed."""
    reading = read_with_details(source, workspace, options, keep, alongside)
    if reading.mangled:
        raise InputError("\n".join(reading.mangled))
    return reading.log


def read_with_details(
    source: LogSource,
    workspace: Workspace,
    options: ReadOptions,
    keep: Keep | None = None,
    alongside: LogSource | None = None,
) -> Reading:
    if isinstance(source, AuctionLog | ShardedLog):
        return Reading(sharded(source, workspace))
    known = (*ROLE_NAMES, *options.columns.values())
    tables = _open(source, known)
    try:
        _check_named_columns(tables, options)
    except InputError:
        if alongside is None or isinstance(alongside, AuctionLog | ShardedLog):
            raise
        _check_named_columns([*tables, *_open(alongside, known)], options)
    assignments = [assign(table.columns, options.columns, options.ignore, table.name) for table in tables]
    _check_files_belong_together(tables, assignments)
    roles = _roles(tables, assignments, options)
    features = list(dict.fromkeys(name for assignment in assignments for name in assignment.features))
    offered = [*roles, *features]
    wanted = set(offered if keep is None else keep(offered))
    if wanted & {"price", "click", "conversion"}:
        wanted.add("won")

    parts = _read_parts(tables, assignments, wanted, options.timezone, workspace)
    auctions, join_notes = join_raw_files(parts, options.timezone)
    name = _given_name(source) or _common_name(tables)
    if not (auctions := [part for part in auctions if len(part.log)]):
        raise InputError(f"{name} has column names but no rows. Export it again.")
    log, merge_notes = merge(auctions, [column for column in offered if column in wanted])

    loaded = set(log.columns)
    notes = [note for part in parts for note in part.notes]
    log = log.described(
        features=tuple(feature for feature in features if feature in loaded),
        roles={role: column for role, column in roles.items() if role in loaded and column},
        name=name,
        timezone=options.timezone,
        notes=(*notes, *join_notes, *merge_notes),
    )
    left_out = {column: why for assignment in assignments for column, why in assignment.left_out.items()}
    return Reading(log, parts, left_out)


def _open(source: TableSource, known: Collection[str]) -> list[Table]:
    """A table for each file, but one for all the files of a live bidder's folder."""
    if not (files := files_of(source)):
        return open_tables(source, known, recognise)
    bid_logs = {file.parent for file in files if file.name == MARKER}
    tables = []
    for file in files:
        if file.name == MARKER:
            tables.append(_open_bid_log(file.parent))
        elif file.parent not in bid_logs:
            tables.append(open_file(file, known, recognise))
    return tables


def _open_bid_log(folder: Location) -> Table:
    if not isinstance(folder, Path):
        raise InputError(
            f"{folder} is a bid log, which is read from disk. Download it, or `convert` it first."
        )
    return BidTable(folder)


def _check_named_columns(tables: Sequence[Table], options: ReadOptions) -> None:
    """A misspelt name must not pass: the column that it meant would quietly stay a feature."""
    columns = list(dict.fromkeys(column for table in tables for column in table.columns))
    keys = {name_key(column) for column in columns}
    roles = [*map(role_named, columns), *options.columns, *_joined_roles(tables)]
    ignorable = keys | {name_key(role) for role in roles if role}
    unknown = [("--column", name) for name in options.columns.values() if name_key(name) not in keys]
    unknown += [("--ignore", name) for name in options.ignore if name_key(name) not in ignorable]
    if unknown:
        option, name = unknown[0]
        close = get_close_matches(name, columns, n=1)
        hint = f"Did you mean `{close[0]}`?" if close else f"Its columns are {', '.join(columns[:60])}."
        raise InputError(f"{option} names `{name}`, which is no column of {_common_name(tables)}. {hint}")


def _check_files_belong_together(tables: Sequence[Table], assignments: Sequence[Assignment]) -> None:
    names = [{*assignment.roles, *assignment.features} for assignment in assignments]
    for table, own in zip(tables[1:], names[1:], strict=True):
        if own.isdisjoint(names[0]):
            raise InputError(
                f"{tables[0].name} and {table.name} have no column in common, so one is not part of the log. "
                "Name the log's files alone, or use a glob."
            )


def _joined_roles(tables: Sequence[Table]) -> dict[str, str]:
    """The roles that come from click and conversion files, and their source."""
    kinds = {raw_kind(table) for table in tables}
    events = [(kind, event) for kind, event in EVENT_ROLES.items() if kind in kinds]
    if events and "imp" not in kinds:
        raise InputError(
            f"{_common_name(tables)} has clicks or conversions but no impressions to join them to. "
            "Add the imp files, or name their folder."
        )
    return {role: f"{kind} files" for kind, event in events for role in (event, f"{event}_time")}


def _roles(
    tables: Sequence[Table], assignments: Sequence[Assignment], options: ReadOptions
) -> dict[str, str]:
    """Every role on offer and its input column, which is empty for a role that is only implied."""
    ignored = set(map(role_named, options.ignore))
    found = {role: source for role, source in _joined_roles(tables).items() if role not in ignored}
    for assignment in assignments:
        for role in assignment.offered_roles:
            found[role] = found.get(role) or assignment.roles.get(role, "")
    return {role: found[role] for role in ROLES if role in found}


def _read_parts(
    tables: Sequence[Table],
    assignments: Sequence[Assignment],
    wanted: Collection[str],
    timezone: str,
    workspace: Workspace,
) -> list[Part]:
    kinds = {raw_kind(table) for table in tables}
    keys = JOIN_ROLES if "imp" in kinds and kinds & {*EVENT_ROLES, "bid"} else ()
    # Polars keeps every category for as long as it holds any, and a log of any length has no bound on them.
    compact = not workspace.bounded and sum(table.size_bytes for table in tables) >= COMPACT_FROM_BYTES
    wishes = []
    for table, assignment in zip(tables, assignments, strict=True):
        columns = keys if raw_kind(table) in EVENT_ROLES else {*wanted, *keys}
        wishes.append(Wish.of(table, assignment, columns, timezone, compact=compact))
    return read_parts(tables, wishes, workspace)


def _given_name(source: TableSource) -> str | None:
    """A folder or a glob says more than the first of its files."""
    only = source[0] if isinstance(source, list | tuple) and len(source) == 1 else source
    return str(locate(only)) if isinstance(only, str | PathLike) else None


def _common_name(tables: Sequence[Table]) -> str:
    others = len(tables) - 1
    return tables[0].name + f" and {others} more file{'s' * (others > 1)}" * bool(others)
