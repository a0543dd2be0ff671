"""Streaming a simulated log to a file."""

from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from datetime import date, timedelta
from functools import partial
from os import PathLike
from typing import BinaryIO, Literal

import polars as pl

from bidwright.errors import InputError
from bidwright.logs.writing import Writer, write_parquet
from bidwright.market.simulation.generate import frames
from bidwright.market.simulation.settings import FIRST_DAY, MarketSettings, Run
from bidwright.money import NANOS_PER_CPM, to_currency
from bidwright.output import replacing
from bidwright.stores import Location, locate

_Compression = Literal["uncompressed", "gzip"]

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
    write = _writer_for(locate(out))
    totals: Counter[str] = Counter()

    def counted() -> Generator[pl.DataFrame]:
        for chunk in frames(run):
            totals.update(chunk.select(_TOTALS).row(0, named=True))
            yield chunk

    with replacing(out) as draft, draft.open("wb") as file, closing(counted()) as chunks:
        write(chunks, file)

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


def _writer_for(out: Location) -> Writer:
    if out.is_dir():
        raise InputError(f"{out} is a folder. Name a file, such as {out / 'auctions.parquet'}.")
    writers: dict[str, Writer] = {".parquet": write_parquet}
    compressions: dict[str, _Compression] = {"": "uncompressed", ".gz": "gzip"}
    for ending, compression in compressions.items():
        writers[f".csv{ending}"] = partial(_write_delimited, separator=",", compression=compression)
        writers[f".tsv{ending}"] = partial(_write_delimited, separator="\t", compression=compression)
        writers[f".jsonl{ending}"] = partial(_write_json_lines, compression=compression)
        writers[f".ndjson{ending}"] = writers[f".jsonl{ending}"]
    for suffix, writer in writers.items():
        if out.name.lower().endswith(suffix):
            return writer
    raise InputError(f"Cannot tell a format from the name {out}. End it in one of {', '.join(writers)}.")


def _write_delimited(
    chunks: Iterator[pl.DataFrame], file: BinaryIO, separator: str, compression: _Compression
) -> None:
    # Gzip streams laid end to end are one gzip file, so each chunk can be compressed alone.
    for number, chunk in enumerate(chunks):
        chunk.write_csv(
            file,
            include_header=number == 0,
            separator=separator,
            datetime_format="%Y-%m-%dT%H:%M:%S%.3fZ",
            compression=compression,
        )


def _write_json_lines(chunks: Iterator[pl.DataFrame], file: BinaryIO, compression: _Compression) -> None:
    for chunk in chunks:
        chunk.write_ndjson(file, compression=compression)
