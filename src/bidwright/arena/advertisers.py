"""Who competes: advertisers that are generated, read from a table, or given as objects."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import NamedTuple, cast

import numpy as np
import polars as pl

from bidwright.arguments import require_whole
from bidwright.bidding import StrategyLike
from bidwright.bidding.catalog import NamedStrategy, find_strategy
from bidwright.budget.amount import budget_nanos
from bidwright.errors import InputError
from bidwright.logs.tables import (
    Rows,
    TableSource,
    find_column,
    open_tables,
    require_column,
    to_ids,
    to_numbers,
)
from bidwright.money import MAX_AMOUNT, NANOS_PER_UNIT, Nanos

MAX_ADVERTISERS = 1000
_BUDGET_SPREAD = 0.6
"""The standard deviation of the logarithm of generated budgets."""
_COLUMNS = {"name": ("name", "advertiser", "campaign"), "budget": ("budget",), "strategy": ("strategy",)}
_BUILT_IN = re.compile(r"[^:]*(:\s*\w+\s*=[^:]*)?")
"""A name and perhaps settings. Only a path to Python code has any other colon."""


@dataclass(frozen=True)
class Advertiser:
    name: str
    budget: float
    """Currency, for the day."""
    strategy: StrategyLike | None = None
    """Without one, it is dealt the next of the competition's `strategies`."""


type AdvertiserSource = int | Sequence[Advertiser] | TableSource


class Competitor(NamedTuple):
    name: str
    budget: Nanos
    strategy: NamedStrategy


def competitors(
    source: AdvertiserSource, strategies: Sequence[StrategyLike], money: float, rng: np.random.Generator
) -> tuple[list[Competitor], list[str]]:
    """With the reader's notes on their table. `money` is what generated advertisers have between them."""
    advertisers: Sequence[Advertiser]
    notes: list[str] = []
    if isinstance(source, int | np.integer):
        advertisers = _generated(source, money, rng)
    elif isinstance(source, Sequence) and source and all(isinstance(each, Advertiser) for each in source):
        advertisers = cast(Sequence[Advertiser], source)
    else:
        advertisers, notes = _read(cast(TableSource, source))
    _require_count(len(advertisers))
    names = pl.Series([str(advertiser.name) for advertiser in advertisers])
    if len(repeated := names.filter(names.is_duplicated())):
        raise InputError(f"More than one advertiser is named {repeated[0]!r}. Give each its own name.")
    dealt = cycle([find_strategy(strategy) for strategy in strategies or ["auto"]])
    return [_competitor(advertiser, dealt) for advertiser in advertisers], notes


def _competitor(advertiser: Advertiser, dealt: Iterator[NamedStrategy]) -> Competitor:
    try:
        budget = budget_nanos(advertiser.budget)
        strategy = next(dealt) if advertiser.strategy is None else find_strategy(advertiser.strategy)
    except InputError as error:
        raise InputError(f"Advertiser {advertiser.name}: {error}") from error
    return Competitor(str(advertiser.name), budget, strategy)


def _require_count(count: int) -> None:
    require_whole("advertisers", count, 2, MAX_ADVERTISERS)


def _generated(count: int, money: float, rng: np.random.Generator) -> list[Advertiser]:
    _require_count(count)
    shares = np.sort(rng.lognormal(0, _BUDGET_SPREAD, count))[::-1]
    budgets = (money * shares / shares.sum()).tolist()
    return [Advertiser(f"a{rank:0{len(str(count))}}", budget) for rank, budget in enumerate(budgets, 1)]


def _read(source: TableSource) -> tuple[list[Advertiser], list[str]]:
    advertisers: list[Advertiser] = []
    notes: list[str] = []
    for table in open_tables(source, [name for names in _COLUMNS.values() for name in names]):
        remedy = "It needs name, budget and perhaps strategy"
        found = {role: require_column(table, _COLUMNS[role], remedy) for role in ("name", "budget")}
        if strategy := find_column(table, _COLUMNS["strategy"]):
            found["strategy"] = strategy
        rows = table.read(dict.fromkeys(found.values(), pl.String))
        if not rows.frame.height:
            raise InputError(f"{table.name} has column names but no rows. List at least two advertisers.")
        require_whole("advertisers", rows.frame.height, 1, MAX_ADVERTISERS)
        advertisers += _from_rows(rows, found)
        notes += rows.notes
    return advertisers, notes


def _from_rows(rows: Rows, columns: dict[str, str]) -> list[Advertiser]:
    names, budgets = to_ids(rows, columns["name"]), to_numbers(rows, columns["budget"])
    rows.refuse(columns["name"], names.is_null(), "but every advertiser needs a name.")
    rows.refuse(
        columns["budget"],
        ~budgets.is_between(1 / NANOS_PER_UNIT, MAX_AMOUNT).fill_null(False),
        f"but must be an amount above 0 and up to {MAX_AMOUNT:,.0f}.",
    )
    strategies: list[str | None] = [None] * len(names)
    if "strategy" in columns:
        cells = rows.frame[columns["strategy"]].cast(pl.String).str.strip_chars()
        strategies = [cell or None for cell in cells]
        rows.refuse(
            columns["strategy"],
            pl.Series([not _BUILT_IN.fullmatch(cell or "") for cell in strategies]),
            "but a table may name only built-in strategies, as in auto or fixed:bid=80, so that opening one "
            "never runs code. For your own, leave the cell empty and pass --strategy FILE.py:NAME.",
        )
    return [Advertiser(*row) for row in zip(names, budgets, strategies, strict=True)]
