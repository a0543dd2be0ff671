"""Writing a log, or what was worked out for its rows, a shard at a time."""

from collections.abc import Callable, Iterator
from os import PathLike
from typing import BinaryIO

import polars as pl

from bidwright.errors import InputError
from bidwright.logs.shards import ShardedLog
from bidwright.logs.tables.files import files_of
from bidwright.logs.tables.formulas import defused
from bidwright.output import replacing
from bidwright.progress import track
from bidwright.stores import locate

_ROW_GROUP = 1 << 17

Writer = Callable[[Iterator[pl.DataFrame], BinaryIO], None]
"""Writes one or more frames that have the same columns to a file."""


def write_parquet(frames: Iterator[pl.DataFrame], file: BinaryIO) -> None:
    from pyarrow.parquet import ParquetWriter

    first = next(frames).to_arrow()
    with ParquetWriter(file, first.schema, compression="zstd") as writer:
        writer.write_table(first, _ROW_GROUP)
        for frame in frames:
            writer.write_table(frame.to_arrow(), _ROW_GROUP)


def write_csv(frames: Iterator[pl.DataFrame], file: BinaryIO) -> None:
    """Text that a spreadsheet would run as a formula goes behind an apostrophe."""
    for number, frame in enumerate(frames):
        text = frame.select(pl.col(pl.String, pl.Categorical).cast(pl.String))
        frame.with_columns(map(defused, text)).write_csv(file, include_header=number == 0)


_WRITERS: dict[str, Writer] = {".csv": write_csv, ".parquet": write_parquet}


def write_frames(frames: Iterator[pl.DataFrame], out: str | PathLike[str]) -> None:
    """As CSV or Parquet, whichever its name says."""
    with replacing(out) as draft, draft.open("wb") as file:
        _WRITERS[draft.suffix.lower()](frames, file)


def write_log(log: ShardedLog, out: str | PathLike[str]) -> None:
    write_frames((shard.load().frame for shard in track(log.shards(), "Writing")), out)


def check_table_name(out: str | PathLike[str], *sources: object) -> None:
    """Refuse, before any work is done, a name that `write_frames` cannot or should not write."""
    if locate(out).suffix.lower() not in _WRITERS:
        raise InputError(f"Cannot tell a format from the name {out}. End it in {' or '.join(_WRITERS)}.")
    check_not_an_input(out, *sources)


def check_not_an_input(out: str | PathLike[str], *sources: object) -> None:
    if locate(out).resolve() in (file.resolve() for source in sources for file in files_of(source)):
        raise InputError(f"{out} is one of the inputs, and would be lost. Choose another file to write.")
