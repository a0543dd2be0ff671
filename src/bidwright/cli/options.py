"""Arguments and options that several commands share."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from bidwright.errors import InputError

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from bidwright.logs import ReadOptions

T = TypeVar("T")

Logs = Annotated[list[str], typer.Argument(metavar="LOG...", help="Log files, folders or globs.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Makes the run repeatable.")]
Cluster = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Run on Ray: local, auto, or the HOST:PORT of a cluster's head."),
]

BidderConfig = Annotated[Path, typer.Argument(metavar="CONFIG", help="The bidder's TOML file.")]
Port = Annotated[int | None, typer.Option(min=1, max=65535, metavar="N", help="In place of the config's.")]
Exchange = Annotated[str | None, typer.Option(metavar="NAME", help="Default: the config's first.")]

_READING = "Reading logs"
Columns = Annotated[
    list[str] | None,
    typer.Option("--column", metavar="ROLE=NAME", help="Give a column a role.", rich_help_panel=_READING),
]
Ignore = Annotated[
    list[str] | None, typer.Option(metavar="NAME", help="Drop a column.", rich_help_panel=_READING)
]
Timezone = Annotated[
    str,
    typer.Option(
        metavar="ZONE",
        help="IANA zone of calendar days, and of times written without one.",
        rich_help_panel=_READING,
    ),
]


def read_options(columns: list[str] | None, ignore: list[str] | None, timezone: str) -> "ReadOptions":
    from bidwright.logs import ReadOptions

    named = pairs(columns, "--column", "price=cost_cpm", str)
    return ReadOptions(columns=named, ignore=tuple(ignore or ()), timezone=timezone)


@contextmanager
def workers(cluster: str | None) -> Iterator["Executor | None"]:
    if cluster is None:
        yield None
        return
    from bidwright.cluster import connect

    # Ray tells of a lost worker on standard output, which is for the result alone.
    with redirect_stdout(sys.stderr), connect(cluster) as executor:
        yield executor


def pairs(given: list[str] | None, option: str, example: str, kind: Callable[[str], T]) -> dict[Any, T]:
    """A repeatable KEY=VALUE option."""
    parsed = {}
    for pair in given or ():
        try:
            key, value = pair.split("=", 1)
            parsed[key] = kind(value)
        except ValueError:
            raise InputError(
                f"{option} {pair} is not understood. Write it as in {option} {example}."
            ) from None
    return parsed


def print_json(result: object) -> None:
    import msgspec

    print(msgspec.json.format(msgspec.json.encode(result).decode()))
