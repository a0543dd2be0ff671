"""Streaming a simulated log to a file."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from functools import partial
from itertools import chain
from os import PathLike
from pathlib import Path

import polars as pl
from polars.io.plugins import register_io_source

from bidwright.errors import InputError
from bidwright.market.simulation.generate import frames
from bidwright.market.simulation.settings import FIRST_DAY, MarketSettings, Run
from bidwright.money import NANOS_PER_CPM, to_currency
from bidwright.output import replacing

_Sink = Callable[..., object]
"""Takes a lazy frame and a path."""

_CSV = partial(pl.LazyFrame.sink_csv, datetime_format="%Y-%m-%dT%H:%M:%S%.3fZ")
_TEXT_SINKS: dict[str, _Sink] = {
    ".csv": _CSV,
    ".tsv": partial(_CSV, separator="\t"),
    ".jsonl": pl.LazyFrame.sink_ndjson,
    ".ndjson": pl.LazyFrame.sink_ndjson,
}
_SINKS: dict[str, _Sink] = {
    ".parquet": pl.LazyFrame.sink_parquet,
    **_TEXT_SINKS,
    **{f"{suffix}.gz": partial(sink, compression="gzip") for suffix, sink in _TEXT_SINKS.items()},
}
_TOTALS = (
    pl.count("price").alias("impressions"),
    pl.col("click", "conversion", "price").cast(pl.Int64).sum(),
)


@dataclass(frozen=True)
class SimulationSummary:
    path: str
    first_day: date
    last_day: date
    auctions: int
    impressions: int
    clicks: int
    conversions: int
    cost: float
    """What the impressions cost, in currency."""


def write_simulation(
    out: str | PathLike[str],
    auctions: int,
    days: int,
    *,
    seed: int = 0,
    start: date = FIRST_DAY,
    settings: MarketSettings = MarketSettings(),  # noqa: B008 (frozen)
) -> SimulationSummary:
    """Write the rows that `simulate` returns, in bounded memory and in the format that `out` ends in."""
    run = Run(auctions, days, seed, start, settings)
    sink = _sink_for(Path(out))
    totals: Counter[str] = Counter()

    with replacing(out) as draft:
        chunks = frames(run)
        first = next(chunks)

        # The sinks ask for every row and column, so the source can ignore its arguments, which narrow those.
        def source(*_: object) -> Iterator[pl.DataFrame]:
            for chunk in chain([first], chunks):
                totals.update(chunk.select(_TOTALS).row(0, named=True))
                yield chunk

        sink(register_io_source(source, schema=first.schema), draft)

    return SimulationSummary(
        path=str(out),
        first_day=start,
        last_day=start + timedelta(days=int(days) - 1),
        auctions=int(auctions),
        impressions=totals["impressions"],
        clicks=totals["click"],
        conversions=totals["conversion"],
        cost=to_currency(totals["price"] * NANOS_PER_CPM),
    )


def _sink_for(out: Path) -> _Sink:
    if out.is_dir():
        raise InputError(f"{out} is a folder. Name a file, such as {out / 'auctions.parquet'}.")
    for suffix, sink in _SINKS.items():
        if out.name.endswith(suffix):
            return sink
    raise InputError(f"Cannot tell a format from the name {out}. End it in one of {', '.join(_SINKS)}.")
