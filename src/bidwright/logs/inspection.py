"""How a log was read, what it holds, and what is odd in it."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

import numpy as np
import polars as pl

from bidwright.logs.log import AuctionLog
from bidwright.logs.oddities import find_oddities
from bidwright.logs.options import DEFAULTS, ReadOptions
from bidwright.logs.read import LogSource, read_with_details
from bidwright.logs.shards import ShardedLog, Workspace, distinct, median, ranked

type FeatureKind = Literal["number", "text", "list", "time", "empty"]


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


def inspect_log(
    source: LogSource, options: ReadOptions = DEFAULTS, *, executor: Executor | None = None
) -> Inspection:
    """Read a log and describe it. No column is required, and a ruined feature is a warning, not an error."""
    with Workspace(executor) as workspace:
        reading = read_with_details(source, workspace, options)
        log = reading.log
        prices = ranked(log, "price", pl.col("price").is_not_null()) if log.has("price") else None

        def total(role: str) -> int | None:
            return log.count(pl.col(role)) if log.has(role) else None

        return Inspection(
            rows=len(log),
            won=total("won"),
            clicks=total("click"),
            conversions=total("conversion"),
            campaigns=len(distinct(log.select("campaign"), "campaign")) if log.has("campaign") else None,
            roles=dict(log.outline.roles),
            features=[_feature(log.select(name), name) for name in log.outline.features],
            left_out=reading.left_out,
            files=[FileSummary(part.table.name, part.table.format, len(part.log)) for part in reading.parts],
            time=_time_range(log),
            price=_prices(prices) if prices else None,
            warnings=[*reading.mangled, *log.outline.notes, *find_oddities(log, prices)],
        )


def _feature(cells: ShardedLog, name: str) -> FeatureSummary:
    values, text = distinct(cells, name), pl.col(name).cast(pl.String)
    kind: FeatureKind = "text"
    if not len(values):
        kind = "empty"
    elif cells.outline.frame[name].dtype.is_temporal():
        kind = "time"
    elif not values.count(text.cast(pl.Float64, strict=False).is_null()):
        kind = "number"
    elif values.count(text.str.contains(",", literal=True)) and not values.count(
        text.str.contains(r"\w [\w(]")
    ):
        kind, values = "list", distinct(values.derive(_items), name)
    return FeatureSummary(name, kind, len(values), cells.count(pl.col(name).is_null()))


def _items(lists: AuctionLog) -> pl.DataFrame:
    text = lists.frame.to_series().cast(pl.String)
    return text.str.split(",").explode().str.strip_chars().unique().to_frame()


def _time_range(log: ShardedLog) -> TimeRange | None:
    if not log.has("time"):
        return None
    time = pl.col("time").dt.convert_time_zone(log.outline.timezone)
    shards = log.summary(start=time.min(), end=time.max(), in_order=(time >= time.shift()).all())
    start, end = pl.col("start"), pl.col("end")
    whole = shards.select(start.min(), end.max(), pl.col("in_order").all() & (start >= end.shift()).all())
    first, last, in_order = whole.row(0)
    return TimeRange(first, last, log.outline.timezone, in_order)


def _prices(rising: ShardedLog) -> PriceSummary:
    count, total = len(rising), rising.summary(total=pl.col("price").sum())["total"].sum()
    low, high = rising.take(np.array([0, count - 1])).frame["price"]
    return PriceSummary(low, median(rising), float(total) / count, high, float(total) / 1000)
