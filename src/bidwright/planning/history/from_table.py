"""A table with a row for each round and stage."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from bidwright.errors import InputError
from bidwright.logs import ReadOptions
from bidwright.logs.roles import role_named
from bidwright.logs.tables import Rows, Table, find_column, name_key, to_ids, to_numbers, to_times
from bidwright.planning.history.budgets import as_followed
from bidwright.planning.history.labels import in_order, spelled_alike, stage_names
from bidwright.planning.history.past import History, check_campaign, clock_names
from bidwright.planning.rounds import HOURS, MEMORY, Rounds

_NAMES = {
    "round": ("round", "day", "date"),
    "stage": ("stage", "hour", "slot"),
    "budget": ("budget",),
    "cost": ("cost", "spend"),
    "value": ("value",),
    "auctions": ("auctions",),
    "campaign": ("campaign", "advertiser"),
}
COLUMN_NAMES = tuple(name for names in _NAMES.values() for name in names)
_REQUIRED = ("round", "stage", "budget", "cost", "value")
_LARGEST = 1e18
_DATE = r"(?i)(\d+[-/. ]+\w+|\b(jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)[a-z]*\.? \d+)[-/., ]+\d+"


def is_history(table: Table) -> bool:
    keys = set(map(name_key, table.columns))
    is_priced = "price" in map(role_named, table.columns)
    return keys >= {"round", "stage"} or (not is_priced and bool(keys & {"round", "stage", "budget"}))


def history_of_tables(
    tables: Sequence[Table], stages: int | None, campaign: str | None, reading: ReadOptions
) -> History:
    name = tables[0].name + f" and {len(tables) - 1} more" * (len(tables) > 1)
    read = [_read(table, reading) for table in tables]
    frame = pl.concat(part for part, _ in read)
    if frame.is_empty():
        return History(Rounds.blank(0, stages or HOURS), clock_names(stages or HOURS), name)
    check_campaign(campaign, frame["campaign"].unique().to_list(), name)
    frame = frame if campaign is None else frame.filter(campaign=campaign)
    frame = frame.with_columns(spelled_alike(frame["stage"]))
    if frame["campaign"].null_count() == len(frame) and "campaign" in map(name_key, reading.ignore):
        amounts = pl.col(*Rounds._fields)
        summed = pl.when(amounts.count() > 0).then(amounts.sum()).name.keep()
        frame = frame.group_by("round", "stage", maintain_order=True).agg(summed)
    if len(repeats := frame.filter(pl.struct("round", "stage").is_duplicated())):
        raise InputError(
            f"{name} has round {repeats['round'][0]}, stage {repeats['stage'][0]} more than once. "
            "Keep one row for each round and stage."
        )

    rounds = in_order(frame["round"])[-MEMORY:]
    names = stage_names(frame, stages, name)
    frame = frame.filter(pl.col("round").is_in(rounds))
    # Half a result is no result.
    known = pl.col("cost").is_not_null() & pl.col("value").is_not_null()
    amounts_read = frame.with_columns(pl.when(known).then(pl.col("cost", "value")).name.keep())
    cells = np.full((4, 1, len(rounds), len(names)), np.nan)
    row = frame["round"].replace_strict(rounds, range(len(rounds)))
    column = frame["stage"].replace_strict(names, range(len(names)))
    cells[:, 0, row, column] = amounts_read.select(Rounds._fields).to_numpy().T
    past, remarks = as_followed(Rounds._make(cells))
    return History(past, names, name, notes=(*(note for _, notes in read for note in notes), *remarks))


def _read(table: Table, reading: ReadOptions) -> tuple[pl.DataFrame, tuple[str, ...]]:
    columns = _find_columns(table, reading)
    rows = table.read(dict.fromkeys(columns.values(), pl.String))
    cells = {role: _labels(rows, columns[role], reading.timezone) for role in ("round", "stage")}
    for role in Rounds._fields:
        cells[role] = _amounts(rows, columns[role]) if role in columns else _empty(rows, pl.Float64)
    has_campaign = "campaign" in columns
    cells["campaign"] = (
        to_ids(rows, columns["campaign"]).cast(pl.String) if has_campaign else _empty(rows, pl.String)
    )
    return pl.DataFrame(cells), rows.notes


def _find_columns(table: Table, reading: ReadOptions) -> dict[str, str]:
    ignored = set(map(name_key, reading.ignore))
    found = {}
    for role, usual in _NAMES.items():
        names = [reading.columns[role]] if role in reading.columns else usual
        if column := find_column(table, [name for name in names if name_key(name) not in ignored]):
            found[role] = column
        elif role in _REQUIRED:
            hint = " Its cells may be empty where a stage had none." * (role == "budget")
            raise InputError(
                f"{table.name} has no `{names[0]}` column. A history needs {', '.join(_REQUIRED)}, and "
                f"this has {', '.join(table.columns[:20])}.{hint}"
            )
    return found


def _labels(rows: Rows, column: str, timezone: str) -> pl.Series:
    """As text that is the same however a number or date was spelled."""
    text = to_ids(rows, column).cast(pl.String).str.strip_chars()
    rows.refuse(column, text.fill_null("") == "", "but every row needs one. Fill it in, or remove the row.")
    if len(text) and text.str.contains(_DATE).all():
        local = to_times(rows, column, timezone).dt.convert_time_zone(timezone)
        return local.dt.to_string("%F %T").str.strip_suffix(" 00:00:00")
    numeric = text.str.contains(r"^[-+]?\d[\d.,]*$")
    if numeric.sum() > len(text) / 2:
        return to_numbers(rows, column).cast(pl.String).str.strip_suffix(".0")
    return text


def _amounts(rows: Rows, column: str) -> pl.Series:
    numbers = to_numbers(rows, column).fill_nan(None)
    rows.refuse(column, ~numbers.is_between(0, _LARGEST), f"but must lie between 0 and {_LARGEST:g}.")
    return numbers


def _empty(rows: Rows, kind: type[pl.DataType]) -> pl.Series:
    return pl.Series(dtype=kind).clear(rows.frame.height)
