"""The `bidwright` command: argument parsing only, one file per command.

Commands import the engine inside their functions, so that `--help` does not wait for it.
"""

import io
import sys
from collections.abc import Callable
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

from bidwright.cli.assign import assign
from bidwright.cli.assign_experiment import assign_experiment
from bidwright.cli.backtest import backtest
from bidwright.cli.compete import compete
from bidwright.cli.convert import convert
from bidwright.cli.credentials import credentials
from bidwright.cli.demo import demo
from bidwright.cli.evaluate import evaluate
from bidwright.cli.experiment import experiment
from bidwright.cli.explain import explain
from bidwright.cli.forecast import forecast
from bidwright.cli.inspect import inspect
from bidwright.cli.plan import plan
from bidwright.cli.play import play
from bidwright.cli.predict import predict
from bidwright.cli.results import say
from bidwright.cli.serve import serve
from bidwright.cli.simulate import simulate
from bidwright.cli.train import train
from bidwright.cli.train_planner import train_planner
from bidwright.cli.train_policy import train_policy
from bidwright.errors import InputError
from bidwright.scratch import unwind_on_sigterm

_COMMANDS: dict[str, list[Callable[..., None]]] = {
    "Try it": [demo, simulate],
    "Read logs": [inspect, convert],
    "Learn clicks and prices": [train, predict, evaluate],
    "Spend a budget": [backtest, forecast, plan, assign],
    "Bid live": [serve, explain, play, credentials],
    "Research": [train_policy, train_planner, compete, experiment, assign_experiment],
}


class _Command(TyperCommand):
    def get_params(self, ctx: Any) -> list[Any]:
        return _with_bare_flags(super().get_params(ctx))


class _Group(TyperGroup):
    def get_params(self, ctx: Any) -> list[Any]:
        return _with_bare_flags(super().get_params(ctx))


def _with_bare_flags(params: list[Any]) -> list[Any]:
    """Typer's help would show `--json <bool>`, as if a flag took a value."""
    for param in params:
        if getattr(param, "is_flag", False):
            param.metavar = ""
    return params


app = typer.Typer(
    cls=_Group,
    help="Get the most from an advertising budget in real-time auctions.\n\n"
    "Start with `bidwright demo`. `bidwright COMMAND --help` gives examples and options.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"]},
)
for panel, commands in _COMMANDS.items():
    for command in commands:
        app.command(cls=_Command, rich_help_panel=panel)(command)


def main() -> None:
    unwind_on_sigterm()
    # A name that the terminal cannot spell must not cost the results.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app()
    except InputError as error:
        say(f"Error: {error}", stderr=True)
        sys.exit(2)
