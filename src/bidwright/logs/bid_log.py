"""The live bidder's log: a folder of bids and of the notices about them, which `bid_table` joins.

A worker appends rows to a spool of JSON lines, and later turns that into a Parquet file of the same name.
"""

from contextlib import suppress
from pathlib import Path

import msgspec
import polars as pl
import pyarrow as pa
import pyarrow.json
import pyarrow.parquet

from bidwright.errors import InputError
from bidwright.output import replacing

VERSION = 1
MARKER = "bid-log.json"

_NUMBERS = {"bids": ("time", "floor", "bid", "pctr"), "notices": ("time", "price", "min_to_win")}


class _Marker(msgspec.Struct):
    version: int


def is_bid_log(path: Path) -> bool:
    return (path / MARKER).is_file()


def open_bid_log(folder: Path) -> None:
    """Make the folder a bid log, unless it is one."""
    if not is_bid_log(folder):
        with replacing(folder / MARKER) as draft:
            draft.write_bytes(msgspec.json.encode(_Marker(VERSION)))
    _check_version(folder)


def compact(spool: Path) -> None:
    """Works in the caller's thread alone, whose priority the caller can lower."""
    if (rows := _read_spool(spool)) is not None:
        with replacing(spool.with_suffix(".parquet")) as draft:
            pyarrow.parquet.write_table(rows, draft, compression="zstd", compression_level=1)
    spool.unlink()


def scan_files(folder: Path, kind: str) -> list[pl.LazyFrame]:
    """Each file of `bids` or `notices`, in order.

    Spools go first, so one that is compacted meanwhile is read once: as a spool, or as Parquet.
    """
    _check_version(folder)
    parts: dict[str, pl.LazyFrame] = {}
    for spool in list(folder.glob(f"{kind}-*.jsonl")):
        with suppress(FileNotFoundError):
            if (rows := _read_spool(spool)) is not None:
                parts[spool.stem] = pl.DataFrame(rows).lazy()
    parts |= {file.stem: pl.scan_parquet(file, glob=False) for file in folder.glob(f"{kind}-*.parquet")}
    text = pl.exclude(_NUMBERS[kind]).cast(pl.String).replace("", None)
    return [parts[name].with_columns(text) for name in sorted(parts)]


def _read_spool(spool: Path) -> pa.Table | None:
    """Leaves out a last line that is still being written, or that a crash cut short."""
    written = spool.read_bytes()
    if not (lines := written[: written.rfind(b"\n") + 1]):
        return None
    numbers, first = _NUMBERS[spool.name.partition("-")[0]], msgspec.json.decode(lines[: lines.index(b"\n")])
    schema = pa.schema(
        (name, pa.float64() if name in numbers else pa.int64() if isinstance(value, int) else pa.string())
        for name, value in first.items()
    )
    reading = pyarrow.json.ReadOptions(use_threads=False)
    return pyarrow.json.read_json(pa.BufferReader(lines), reading, pyarrow.json.ParseOptions(schema))


def _check_version(folder: Path) -> None:
    try:
        version = msgspec.json.decode((folder / MARKER).read_bytes(), type=_Marker).version
    except msgspec.DecodeError:
        raise InputError(f'{folder / MARKER} is damaged. It should hold {{"version": {VERSION}}}.') from None
    if version > VERSION:
        raise InputError(
            f"{folder} is a bid log of format {version}, and this is {VERSION}. Upgrade Bidwright."
        )
