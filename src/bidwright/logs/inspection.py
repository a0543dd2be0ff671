"""How a log was read, what it holds, and what is odd in it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, TypeAlias

import polars as pl

from bidwright.logs.log import AuctionLog
from bidwright.logs.oddities import find_oddities
from bidwright.logs.options import DEFAULTS, ReadOptions
from bidwright.logs.read import LogSource, read_with_details

FeatureKind: TypeAlias = Literal["number", "text", "list", "time", "empty"]


@dataclass(frozen=True)
class FileSummary:
    name: str
    format: str
    rows: int
    """Before any joining."""


@dataclass(frozen=True)
class FeatureSummary:
    name: str
    kind: FeatureKind
    """What the cells look like. A click model may still treat numbers as categories."""
    distinct: int
    """Values, or for a list the items in them."""
    missing: int


@dataclass(frozen=True)
class TimeRange:
    start: datetime
    end: datetime
    timezone: str
    in_order: bool


@dataclass(frozen=True)
class PriceSummary:
    """Of the won auctions, unweighted: prices as CPM, and their cost in plain currency."""

    min: float
    median: float
    mean: float
    max: float
    cost: float


@dataclass(frozen=True)
class Inspection:
    rows: int
    """Auctions, after joining."""
    won: int | None
    clicks: int | None
    """Clicked auctions; None, like the other counts, if the log does not say."""
    conversions: int | None
    campaigns: int | None
    roles: Mapping[str, str]
    """The input column behind each role."""
    features: Sequence[FeatureSummary]
    left_out: Mapping[str, str]
    """Why each other input column is not used."""
    files: Sequence[FileSummary]
    time: TimeRange | None
    price: PriceSummary | None
    warnings: Sequence[str]


def inspect_log(source: LogSource, options: ReadOptions = DEFAULTS) -> Inspection:
    """Read a log and describe it. No column is required, and a ruined feature is a warning, not an error."""
    reading = read_with_details(source, options)
    log = reading.log

    def total(role: str) -> int | None:
        return int(log.frame[role].sum()) if log.has(role) else None

    return Inspection(
        rows=len(log),
        won=total("won"),
        clicks=total("click"),
        conversions=total("conversion"),
        campaigns=log.frame["campaign"].drop_nulls().n_unique() if log.has("campaign") else None,
        roles=dict(log.roles),
        features=[_feature(log.frame[name]) for name in log.features],
        left_out=reading.left_out,
        files=[FileSummary(part.table.name, part.table.format, part.frame.height) for part in reading.parts],
        time=_time_range(log),
        price=_prices(log),
        warnings=[*reading.mangled, *log.notes, *find_oddities(log)],
    )


def _feature(cells: pl.Series) -> FeatureSummary:
    values = cells.drop_nulls().unique()
    kind: FeatureKind = "text"
    if values.is_empty():
        kind = "empty"
    elif cells.dtype.is_temporal():
        kind = "time"
    elif not (values := values.cast(pl.String)).cast(pl.Float64, strict=False).has_nulls():
        kind = "number"
    elif values.str.contains(",", literal=True).any() and not values.str.contains(r"\w [\w(]").any():
        kind, values = "list", values.str.split(",").explode().str.strip_chars().unique()
    return FeatureSummary(cells.name, kind, len(values), cells.null_count())


def _time_range(log: AuctionLog) -> TimeRange | None:
    if not log.has("time"):
        return None
    time = pl.col("time").dt.convert_time_zone(log.timezone)
    start, end = log.frame.select(start=time.min(), end=time.max()).row(0)
    return TimeRange(start, end, log.timezone, log.frame["time"].is_sorted())


def _prices(log: AuctionLog) -> PriceSummary | None:
    if not (log.has("price") and log.frame["won"].any()):
        return None
    price = pl.col("price")
    figures = log.frame.select(
        min=price.min(), median=price.median(), mean=price.mean(), max=price.max(), cost=price.sum() / 1000
    )
    return PriceSummary(**figures.row(0, named=True))
