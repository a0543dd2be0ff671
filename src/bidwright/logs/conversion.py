"""Turning raw logs into one Parquet file, so that they are parsed and joined only once."""

from concurrent.futures import Executor
from dataclasses import dataclass
from os import PathLike

from bidwright.errors import InputError
from bidwright.logs.options import DEFAULTS, ReadOptions
from bidwright.logs.read import LogSource, open_log
from bidwright.logs.shards import Workspace, in_time_order
from bidwright.logs.writing import check_not_an_input, write_log
from bidwright.stores import locate


@dataclass(frozen=True)
class Conversion:
    path: str
    rows: int
    columns: list[str]
    notes: list[str]


def convert(
    source: LogSource,
    out: str | PathLike[str],
    *,
    sort: bool = False,
    reading: ReadOptions = DEFAULTS,
    executor: Executor | None = None,
) -> Conversion:
    """Write a row for each auction, with columns named by role and times in UTC. `sort` orders it by time."""
    if locate(out).suffix.lower() != ".parquet":
        raise InputError(
            f"The converted log is one Parquet file, and {out} is not. End its name in .parquet."
        )
    check_not_an_input(out, source)
    with Workspace(executor) as workspace:
        log = open_log(source, workspace, reading)
        if sort:
            log.require("time", "--sort")
            log = in_time_order(log)
        write_log(log, out)
        return Conversion(str(out), len(log), log.columns, list(log.outline.notes))
