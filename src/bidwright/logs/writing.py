"""Writing a log, or what was worked out for its rows, a shard at a time."""

from collections.abc import Callable, Iterator
from os import PathLike
from typing import BinaryIO

import polars as pl

from bidwright.errors import InputError
from bidwright.logs.shards import ShardedLog
from bidwright.logs.tables.files import files_of
from bidwright.output import replacing
from bidwright.progress import track
from bidwright.stores import locate

__all__ = ["Writer", "check_not_read", "files_of", "write_csv", "write_log", "write_parquet"]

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
    for number, frame in enumerate(frames):
        frame.write_csv(file, include_header=number == 0)


def write_log(log: ShardedLog, out: str | PathLike[str], write: Writer) -> None:
    with replacing(out) as draft, draft.open("wb") as file:
        write((shard.load().frame for shard in track(log.shards(), "Writing")), file)


def check_not_read(out: str | PathLike[str], source: object) -> None:
    """Refuse to write over a file of the log."""
    if locate(out).resolve() in (file.resolve() for file in files_of(source)):
        raise InputError(f"{out} is the log itself, and would be lost. Choose another file.")
