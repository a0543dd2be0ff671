"""Arguments and options that several commands share."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bidwright.arguments import require_seed
from bidwright.cli import names
from bidwright.errors import InputError

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from bidwright.logs import ReadOptions


OUTPUT, RUNNING = "Output", "Running"


def _page(path: str | None) -> str | None:
    """Checked before the work starts. It also keeps a slip from writing over a log."""
    if path and Path(path).suffix.lower() not in ("", ".html", ".htm"):
        raise InputError(f"--report {path} would get an HTML page. Give it a name that ends in .html.")
    return path


def local(path: str | Path) -> Path:
    """For what cannot be kept in an object store. `Path` would take its URL for a local folder."""
    if "://" in str(path):
        raise typer.BadParameter(f"{path} is a URL, and this must be a folder on this machine.")
    return Path(path)


def seeds(given: Any) -> Any:
    """Typer's own check would print its range in the help, where it crowds out the words."""
    for seed in given if isinstance(given, list) else [given or 0]:
        require_seed(seed)
    return given


Logs = Annotated[list[str], typer.Argument(metavar="LOG", help="Log files, folders, globs or URLs.")]
Models = Annotated[str, typer.Argument(metavar="DIR", help="Models saved by `train`.")]
Json = Annotated[
    bool, typer.Option("--json", help="Print one JSON object and nothing else.", rich_help_panel=OUTPUT)
]
Report = Annotated[
    str | None,
    typer.Option(
        metavar="FILE", help="Also write an HTML page with plots.", callback=_page, rich_help_panel=OUTPUT
    ),
]
Seed = Annotated[
    int, typer.Option(metavar="N", callback=seeds, help="Makes the run repeatable.", rich_help_panel=RUNNING)
]
Cluster = Annotated[
    str | None,
    typer.Option(
        metavar="ADDRESS",
        help="Run on Ray: local, auto, or the HOST:PORT of a cluster's head.",
        rich_help_panel=RUNNING,
    ),
]
ClickModel = Annotated[str, names.one_of(names.CLICK_MODELS, "The click model to fit, if one is needed")]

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
        autocompletion=names.timezones,
        rich_help_panel=_READING,
    ),
]


def read_options(columns: list[str] | None, ignore: list[str] | None, timezone: str) -> ReadOptions:
    from bidwright.logs import ReadOptions

    named = pairs(columns, "--column", "price=cost_cpm", str)
    return ReadOptions(columns=named, ignore=tuple(ignore or ()), timezone=timezone)


@contextmanager
def workers(cluster: str | None) -> Iterator[Executor | None]:
    if cluster is None:
        yield None
        return
    from bidwright.cluster import connect

    # Ray tells of a lost worker on standard output, which is for the result alone.
    with redirect_stdout(sys.stderr), connect(cluster) as executor:
        yield executor


def pairs[T](given: list[str] | None, option: str, example: str, kind: Callable[[str], T]) -> dict[Any, T]:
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
